// Calling a prepared node on a batch: whole, or clip by clip in parallel, as the node asks.
#pragma once

#include "engine/plugins/node_instance.hpp"
#include "engine/runtime/batch.hpp"

namespace sonoflow {

/// Uninitialised values from a host's memory.
Buffer allocate(const sono_host& host, Index count);

/// One node's work on one batch. It holds what `backward` needs from `forward`.
struct NodeCall {
  const NodeInstance* instance = nullptr;
  const PreparedNode* prepared = nullptr;
  std::vector<Batch> inputs{};
  std::vector<float*> weights{};
  const void* bound = nullptr;  // what the node made of those weights, if they are final
  Batch targets{};
  bool training = false;
  std::uint64_t random_key = 0;
  int calibration_batch = 0;
  const sono_host* host = host_services();  // all memory that the node may write comes from its `allocate`

  std::vector<Batch> outputs{};
  boost::container::small_vector<Buffer, 1> kept{};  // for each clip, or one for the whole batch
  /// For each clip, what a node with state carries along time. `forward` starts from zeros if there are none.
  std::vector<Buffer> states{};
  Batch output_targets{};  // the caller makes it if it wants them

  /// `length` is that of the outputs' axis of any length, if they have one.
  void forward(Index length);
  /// Fills the `input_gradients` that are not empty, and adds to `weight_gradients` unless there are none.
  void backward(const std::vector<Batch>& output_gradients, const std::vector<Batch>& input_gradients,
                const std::vector<float*>& weight_gradients);
  /// For a batch of one clip.
  void observe(double* sums);
  /// Asks a node that drops clips about a batch of one, before `forward`.
  bool keeps_clip();
};

}  // namespace sonoflow
