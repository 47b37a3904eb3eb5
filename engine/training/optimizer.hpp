#pragma once

#include "engine/runtime/network.hpp"

namespace sonoflow {

/// Adam (0.9, 0.999, 1e-8), with decoupled weight decay if asked, or RMSProp as TensorFlow 1 has it (0.9, 1e-10 under
/// the root, starting from 1).
class Optimizer {
 public:
  /// Changes `weights` of the `learning` nodes in place.
  Optimizer(const Network& network, const NetworkWeights& weights, const NodeSet& learning, const Stage& stage);

  /// For a backward pass to add to.
  const NetworkWeights& gradients() const { return gradients_; }

  /// Clips the gradients, takes a step and clears them. If they are not finite, it only returns false.
  bool step(double rate);

  /// What a checkpoint keeps: the running means and squares, and the steps taken.
  const Buffer& moments() const { return moments_; }
  Index moment_count() const { return 2 * size_; }
  Index steps = 0;

 private:
  struct Chunk {
    float *weight, *gradient;
    Index first_moment;
    Index count;
    float decay, rate_scale;
  };

  const Network* network_;
  bool adam_;
  double clip_norm_;
  NetworkWeights weights_, gradients_;
  std::vector<Chunk> chunks_;
  Index size_ = 0;  // of all chunks, each rounded up to a cache line
  Buffer moments_;
};

}  // namespace sonoflow
