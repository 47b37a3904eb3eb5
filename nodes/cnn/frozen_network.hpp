// A pretrained network, ready to run.
#pragma once

#include "nodes/cnn/operations.hpp"

namespace sonoflow::nodes {

/// Any number of threads may use one at once.
class FrozenNetwork {
 public:
  FrozenNetwork(const Setup& setup, Architecture architecture, bool bf16);

  /// From [image][colour][row][column] to the last layer's [image][channel][row][column].
  void operator()(Host host, Index count, const float* images, float* features) const;

 private:
  struct Step {
    Operation operation;
    int input, residual, output;  // layers
  };

  void standardize(const float* image, float* out) const;
  /// Steps [first, end), which read nothing from before them but the first one's input.
  void run(Host host, std::size_t first, std::size_t end, Index count, const float* input, float* output) const;
  Index size_of(int layer) const { return architecture_.layers[layer].shape.size(); }

  Architecture architecture_;
  std::vector<Step> steps_;
  std::vector<int> last_readers_;  // for each layer
  /// Steps before this one take an image at a time, so that its large maps stay in cache.
  std::size_t first_batched_ = 0;
};

}  // namespace sonoflow::nodes
