// Runs second-order sections in double precision, many steps at a time.
#pragma once

#include <array>

#include "nodes/signal/sections.hpp"

namespace sonoflow::kernels {

/// A few sections in block state-space form: one matrix takes a block's inputs and the state before it to the block's
/// outputs and the state after it. So no output waits for the one before, and vectors are full with one channel.
struct CascadeStage {
  static constexpr Index section_count = 4, state_size = 2 * section_count;
  static constexpr Index block = 16;  // steps; a longer one takes more products, and a shorter one waits for its state
  static constexpr Index size = block + state_size;

  alignas(64) std::array<std::array<double, size>, size> columns{};
  std::array<Section, section_count> sections{};
};

class Cascade {
 public:
  Cascade() = default;
  explicit Cascade(const Sections& sections);

  /// How many values it remembers of the steps before: those of transposed direct form II.
  Index state_size() const { return std::ssize(stages_) * CascadeStage::state_size; }

  /// Filters `count` values that lie `stride` apart, and updates the state.
  void filter(double* state, const float* in, float* out, Index count, Index stride) const;

 private:
  std::vector<CascadeStage> stages_;
};

}  // namespace sonoflow::kernels
