// Prints the median seconds that the library takes for one call on mono noise in memory.
#include <iostream>
#include <sonoflow/error.hpp>
#include <sonoflow/pipeline.hpp>
#include <sonoflow/random.hpp>

#include "benchmarks/median_seconds.hpp"

int main(int argc, char** argv) try {
  using namespace sonoflow;
  if (argc != 5) fail("usage: time_pipeline GRAPH|MODEL RATE SAMPLES REPEATS");
  const Pipeline pipeline(argv[1]);
  std::vector<float> noise(std::stoul(argv[3]));
  Random(0).fill(noise.data(), std::ssize(noise), 0.5);
  const Samples samples{noise, std::stoi(argv[2])};
  std::cout << median_seconds(std::stoi(argv[4]), [&] {
    pipeline.labels().empty() ? void(pipeline.run(samples)) : void(pipeline.classify(samples));
  }) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
