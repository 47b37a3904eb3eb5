// Passes three tones from memory, each on a thread of its own, through a model and through log-mel.
#include <cmath>
#include <future>
#include <iostream>
#include <numbers>
#include <sonoflow/pipeline.hpp>

namespace {

constexpr int rate = 16000;

std::vector<float> tone(double hertz) {
  std::vector<float> samples(rate);
  for (int i = 0; i < rate; ++i)
    samples[i] = static_cast<float>(0.3 * std::sin(2 * std::numbers::pi * hertz * i / rate));
  return samples;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) sonoflow::fail("usage: classify_tones MODEL");
  const sonoflow::Pipeline model(argv[1]);
  const sonoflow::Pipeline features("log-mel", {.settings = {"mel.bands=40"}});

  std::vector<std::future<std::string>> lines;
  for (const double hertz : {70, 800, 2500}) {
    lines.push_back(std::async(std::launch::async, [&, hertz] {
      const std::vector<float> samples = tone(hertz);
      const sonoflow::Decision decision = model.classify({samples, rate});
      const sonoflow::Output mel = features.run({samples, rate}).at(0);
      return sonoflow::message(hertz, " Hz: ", decision.label, ", ", decision.score, "; log-mel of ", mel.spec);
    }));
  }
  for (std::future<std::string>& line : lines) std::cout << line.get() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
