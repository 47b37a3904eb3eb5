// A small network with every kind of layer, and seeded weights for it.
#pragma once

#include "engine/storage/safetensors.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {

/// For images of 50 x 50. Its maps are large enough for both sizes of Winograd tile, and fit neither evenly.
inline constexpr const char* small_network = R"(mean = [0.4, 0.5, 0.6]
deviation = [0.2, 0.3, 0.4]
bgr = true
output = "fc"
layers = [
  { name = "first", tensor = "first", norm = "first_norm", channels = 16 },
  { name = "wide", tensor = ["absent", "wide"], channels = 64 },
  { name = "halved", type = "max_pool", kernel = 2, stride = 2 },
  { name = "lrn", type = "lrn" },
  { name = "grouped", tensor = "grouped_*_0", channels = 16, kernel = 5, stride = 2, padding = 1, groups = 2 },
  { name = "rounded", type = "max_pool", stride = 2, round_up = true },
  { name = "skip", tensor = "skip", channels = 64, kernel = 1, relu = false },
  { name = "block", tensor = "block", norm = "block_norm", channels = 64, input = "rounded", add = "skip" },
  { name = "joined", tensor = "joined", channels = 64, kernel = 1, add = "skip" },
  { name = "padded", type = "max_pool", stride = 2, padding = 1 },
  { name = "fc", type = "dense", tensor = "fc", channels = 260 },
  { name = "mean", type = "mean", input = "padded" },
  { name = "five", tensor = "five", channels = 64, kernel = 5, padding = 2, input = "grouped" },
]
)";

TensorFile small_network_weights(std::uint64_t seed);

/// Writes small.toml and small.safetensors.
void write_small_network(const Workspace& space, std::uint64_t seed = 1);

}  // namespace sonoflow::testing
