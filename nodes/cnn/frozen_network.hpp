// A pretrained network, ready to run.
#pragma once

#include "nodes/cnn/operations.hpp"

namespace sonoflow::nodes {

/// Any number of threads may use one at once.
class FrozenNetwork {
 public:
  FrozenNetwork(const Setup& setup, Architecture architecture, kernels::Precision precision);

  /// From [image][colour][row][column] to the last layer's [image][channel][row][column].
  void operator()(Host host, Index count, const float* images, float* features) const;

 private:
  /// A layer, or a convolution together with the pooling after it. The numbers are those of layers.
  struct Step {
    int layer;
    int input, residual;  // the residual is -1 if there is none
    int output;           // `layer`, or the pooling
    Operation operation{};
  };

  void plan_steps();
  std::size_t find_first_batched() const;

  /// From [colour][row][column], with colours from 0 to 1, to the map that the first layer takes.
  void standardize(const float* image, float* out) const;
  /// Steps [first, end), which read nothing from before them but the first one's input.
  void run(Host host, std::size_t first, std::size_t end, Index count, const float* input, float* output) const;
  /// From an image to the input of the first batched step.
  void run_unbatched(Host host, const float* image, float* output) const;
  /// As operator(), for images that pass the batched steps together.
  void run_group(Host host, Index count, const float* images, float* features) const;
  Index size_of(int layer) const { return architecture_.layers[layer].shape.size(); }

  Architecture architecture_;
  std::vector<Step> steps_;
  std::vector<int> last_readers_;  // for each layer, the last layer that reads its output
  /// Steps before this one take an image at a time, so that its large maps stay in cache.
  std::size_t first_batched_ = 0;
};

}  // namespace sonoflow::nodes
