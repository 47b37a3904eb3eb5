// What a batch's clips should give. Targets travel along the graph's edges beside the tensors.
#pragma once

#include <functional>

#include "engine/graph/graph.hpp"
#include "engine/runtime/node_call.hpp"

namespace sonoflow {

/// How the targets of several stretches of time become those of a frame that they overlap.
enum class FrameRule : std::uint8_t {
  highest,  // for sounds that may overlap, so that a short one is not lost in a long frame
  mean      // by their shares of the frame
};

/// NaN stands for what is unknown. Copies share their memory, which nothing changes.
struct Targets {
  /// [class]. Empty outside training, and for a graph that needs no targets.
  Batch clip{};
  /// Gives [time, class] for any time axis. Empty unless a node asks for frames.
  std::function<Batch(const Axis& time)> frames{};
  FrameRule rule = FrameRule::mean;
};

/// The targets that hold from `start` to `end`, in seconds from the start of a clip.
struct TimedTargets {
  double start, end;
  const float* values;  // one for each class
};

/// Fills one clip's [time, class]. A frame that no stretch overlaps is unknown. So is, by the rule `highest`, a class
/// that is unknown in one stretch and present in no other, and by the rule `mean`, a frame that is mostly unknown.
void fit_to_frames(const std::vector<TimedTargets>& stretches, FrameRule rule, const Axis& time, Tensor frames);

/// Hands the targets of a node's first input to its call, and collects those of its outputs.
class TargetExchange {
 public:
  /// Before `forward`. `input` describes the call's first input.
  TargetExchange(Targets incoming, const Spec& input, NodeCall& call);

  /// After `forward`. The node must outlast the result.
  Targets outgoing(const NodeCall& call, const GraphNode& node) const;

 private:
  Targets incoming_;
  bool gets_frames_ = false;
  bool gets_copy_ = false;
};

}  // namespace sonoflow
