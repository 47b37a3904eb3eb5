// Writes a folder of class folders of synthetic scenes.
#include <iostream>
#include <string>

#include "examples/scenes.hpp"

int main(int argc, char** argv) try {
  if (argc != 6 && argc != 7) sonoflow::fail("usage: make_scenes FOLDER FILES_PER_CLASS SECONDS RATE CHANNELS [SEED]");
  sonoflow::synthetic::write_scenes(argv[1], std::stoi(argv[2]),
                                    {std::stoi(argv[4]), std::stoi(argv[5]), std::stod(argv[3])},
                                    argc > 6 ? std::stoi(argv[6]) : 0);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
