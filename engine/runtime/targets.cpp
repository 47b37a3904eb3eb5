#include "engine/runtime/targets.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sonoflow {
namespace {

/// What one frame has gathered of one class. Shares are of the frame's length.
struct FrameTally {
  double known_share = 0, unknown_share = 0;
  double sum = 0;  // of each value times its share
  float highest = 0;

  void add(float value, double share) {
    if (std::isnan(value)) {
      unknown_share += share;
      return;
    }
    known_share += share;
    sum += share * value;
    highest = std::max(highest, value);
  }

  float value(FrameRule rule) const {
    if (known_share == 0) return NAN;
    if (rule == FrameRule::highest) return unknown_share > 0 && highest < 1 ? NAN : highest;
    return unknown_share > known_share ? NAN : static_cast<float>(sum / known_share);
  }
};

Batch frame_batch(const Axis& time, Index columns, Index clips) { return {{{time, {"class", columns}}}, 0, clips}; }

/// Each row holds its frame's targets and then its clip's, so one call of a node moves or blends both.
Batch with_clip_columns(const Batch& frames, const Batch& clip, const Axis& time) {
  const Index classes = clip.all().dim(-1), rows = clip.clips() * time.size;
  const Batch joined = frame_batch(time, 2 * classes, clip.clips());
  const float *frame_values = frames.all().data, *clip_values = clip.all().data;
  float* out = joined.all().data;
  for (Index row = 0; row < rows; ++row) {
    out = std::copy_n(&frame_values[row * classes], classes, out);
    out = std::copy_n(&clip_values[row / time.size * classes], classes, out);
  }
  return joined;
}

/// The reverse of `with_clip_columns`.
Targets split_columns(const Batch& joined, const Axis& own_time, FrameRule rule) {
  const Index classes = joined.all().dim(-1) / 2, clips = joined.clips();
  const Batch clip({{{"class", classes}}}, 0, clips);
  for (Index i = 0; i < clips; ++i) std::copy_n(&joined.view(i, 1)[classes], classes, clip.view(i, 1).data);
  const auto frames = [=](const Axis& time) {
    const Batch fitted = frame_batch(time, classes, clips);
    parallel_for(clips, [&](Index i) {
      const float* rows = joined.view(i, 1).data;
      std::vector<TimedTargets> steps;
      steps.reserve(own_time.size);
      for (Index step = 0; step < own_time.size; ++step) {
        const double start = own_time.origin + static_cast<double>(step) * own_time.step;
        steps.push_back({start, start + own_time.step, &rows[step * 2 * classes]});
      }
      fit_to_frames(steps, rule, time, fitted.view(i, 1));
    });
    return fitted;
  };
  return {.clip = clip, .frames = frames, .rule = rule};
}

bool has_same_bits(const Batch& a, const Batch& b) {
  return std::memcmp(a.all().data, b.all().data, a.size() * sizeof(float)) == 0;
}

}  // namespace

void fit_to_frames(const std::vector<TimedTargets>& stretches, FrameRule rule, const Axis& time, Tensor frames) {
  constexpr double rounding = 1e-6;  // of a frame; a stretch that ends on a border does not reach the next frame
  const Index classes = frames.dim(-1);
  const auto steps = static_cast<double>(time.size);
  std::vector<FrameTally> tallies(frames.size());
  for (const TimedTargets& stretch : stretches) {
    const double from = (stretch.start - time.origin) / time.step, to = (stretch.end - time.origin) / time.step;
    const double first = std::floor(from + rounding);
    const double end = std::max(std::ceil(to - rounding), first + 1);  // a point in time marks its frame
    const auto last = static_cast<Index>(std::clamp(end, 0.0, steps));
    for (auto frame = static_cast<Index>(std::clamp(first, 0.0, steps)); frame < last; ++frame) {
      const auto border = static_cast<double>(frame);
      const double share = std::max(std::min(to, border + 1) - std::max(from, border), rounding);
      for (Index i = 0; i < classes; ++i) tallies[frame * classes + i].add(stretch.values[i], share);
    }
  }
  std::ranges::transform(tallies, frames.data, [&](const FrameTally& tally) { return tally.value(rule); });
}

TargetExchange::TargetExchange(Targets incoming, const Spec& input, NodeCall& call) : incoming_(std::move(incoming)) {
  const Batch& clip = incoming_.clip;
  const std::uint32_t use = call.prepared->target_use;
  const bool declares_change = (use & SONO_CHANGES_TARGETS) != 0;
  const bool changes = declares_change && call.training;
  const bool has_frames = incoming_.frames && input.find("time") >= 0 && input.axis("time").step > 0;
  const Spec& output = call.prepared->outputs[0];
  const bool can_move_frames = changes && output.find("time") >= 0;
  gets_frames_ = has_frames && (use & SONO_FRAME_TARGETS) != 0 && (can_move_frames || !declares_change);

  call.targets = gets_frames_ ? incoming_.frames(input.axis("time")) : clip;
  if (changes && gets_frames_) {
    call.targets = with_clip_columns(call.targets, clip, input.axis("time"));
    call.output_targets = frame_batch(output.axis("time"), call.targets.all().dim(-1), clip.clips());
  } else if (changes) {
    call.output_targets = clip.similar();
  } else if (call.training && !gets_frames_) {
    // Before version 3 of the plugin interface, such a node changed the targets in place.
    const NodeType& type = call.instance->type();
    gets_copy_ = type.has(SONO_WHOLE_BATCH) && type.has(SONO_RANDOM);
  }
  if (gets_copy_) {
    call.targets = clip.similar();
    std::copy_n(clip.all().data, clip.size(), call.targets.all().data);
  }
}

Targets TargetExchange::outgoing(const NodeCall& call, const GraphNode& node) const {
  if (call.output_targets && gets_frames_)
    return split_columns(call.output_targets, call.prepared->outputs[0].axis("time"), incoming_.rule);
  const bool changed_copy = gets_copy_ && !has_same_bits(call.targets, incoming_.clip);
  if (!call.output_targets && !changed_copy) return incoming_;

  Targets changed{.clip = changed_copy ? call.targets : call.output_targets, .rule = incoming_.rule};
  if (incoming_.frames) {
    changed.frames = [&node](const Axis& /*time*/) -> Batch {
      throw Error(fmt::format("needs targets for each frame, but {} changes only those of whole clips", node.title()));
    };
  }
  return changed;
}

}  // namespace sonoflow
