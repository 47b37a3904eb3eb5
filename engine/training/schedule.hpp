// The learning rate over one stage, and when to stop early.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "engine/graph/stages.hpp"

namespace sonoflow {

class Schedule {
 public:
  explicit Schedule(const Stage& stage) : stage_(&stage), rate_(stage.starting_rate()) {}

  /// `progress` is the share of the stage's steps that are done.
  double rate(double progress) const {
    return stage_->schedule == "cosine" ? rate_ * (1 + std::cos(std::numbers::pi * progress)) / 2 : rate_;
  }

  /// Takes a validation loss; true if it is the best so far.
  bool record(double loss) {
    const bool better = loss < best_;
    best_ = better ? loss : best_;
    stalled_epochs_ = better ? 0 : stalled_epochs_ + 1;
    if (!better && stage_->schedule == "plateau" && stalled_epochs_ % stage_->plateau_patience == 0) rate_ /= 2;
    return better;
  }

  bool has_stalled() const { return stalled_epochs_ >= stage_->patience; }

 private:
  const Stage* stage_;
  double rate_;
  double best_ = std::numeric_limits<double>::infinity();
  Index stalled_epochs_ = 0;
};

}  // namespace sonoflow
