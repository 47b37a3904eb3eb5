// The learning rate over one stage, and when to stop early.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "engine/graph/stages.hpp"

namespace sonoflow {

class Schedule {
 public:
  /// What a checkpoint keeps.
  struct Position {
    double rate;
    double best_loss = std::numeric_limits<double>::max();
    Index stalled_epochs = 0;
  };

  explicit Schedule(const Stage& stage) : position{stage.starting_rate()}, stage_(&stage) {}

  Position position;

  /// `progress` is the share of the stage's steps that are done.
  double rate(double progress) const {
    if (progress < stage_->warmup) return position.rate * progress / stage_->warmup;
    progress = (progress - stage_->warmup) / (1 - stage_->warmup);
    return stage_->schedule == "cosine" ? position.rate * (1 + std::cos(std::numbers::pi * progress)) / 2
                                        : position.rate;
  }

  /// Takes a validation loss; true if it is the best so far.
  bool record(double loss) {
    const bool better = loss < position.best_loss;
    position.best_loss = better ? loss : position.best_loss;
    position.stalled_epochs = better ? 0 : position.stalled_epochs + 1;
    if (!better && stage_->schedule == "plateau" && position.stalled_epochs % stage_->plateau_patience == 0)
      position.rate /= 2;
    return better;
  }

  bool has_stalled() const { return position.stalled_epochs >= stage_->patience; }

 private:
  const Stage* stage_;
};

}  // namespace sonoflow
