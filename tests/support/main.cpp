#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "engine/support/threads.hpp"

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=50", 0);  // RapidCheck would otherwise pick a seed of its own
  setenv("HF_HUB_OFFLINE", "1", 1);                 // no test may need the network
  sonoflow::limit_instruction_set();
  return doctest::Context(argc, argv).run();
}
