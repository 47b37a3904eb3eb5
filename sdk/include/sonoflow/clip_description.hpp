// What a reader's `describe` receives.
#pragma once

#include <sonoflow/extensions/reader.h>

#include <sonoflow/spec.hpp>

namespace sonoflow {

/// It starts as a description of the audio that `plan` laid out, in clips that follow one another.
class ClipDescription {
 public:
  explicit ClipDescription(sono_clips& raw) : raw_(&raw) {}

  /// Unless a clip is a single step, its steps must lie along a "time" axis of the layout's `clip_length`.
  void set_spec(const Spec& spec) {
    const SpecView view(spec);
    const sono_spec raw = view.raw();
    raw_->set_spec(raw_->context, &raw);
  }
  void set_step_seconds(double seconds) { raw_->steps_per_second = 1 / seconds; }
  /// From one clip's start to the next one's.
  void set_hop(Index steps) { raw_->hop = steps; }
  void set_fill(sono_fill fill) { raw_->fill = fill; }

 private:
  sono_clips* raw_;
};

}  // namespace sonoflow
