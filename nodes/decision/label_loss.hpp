// What the losses for labels share: their input, and whether a target is for the clip or for each frame.
#pragma once

#include <algorithm>
#include <cmath>
#include <sonoflow/node.hpp>
#include <span>

#include "nodes/decision/logits.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {

struct LabelLoss {
  std::string target = "clip";

  void parameters(Parameters& p) {
    p.add("target", target,
          "clip: every frame has its clip's labels. frame: each frame of [time, class] has the labels that the data "
          "gives for its time.")
        .words("clip frame");
  }

 protected:
  void prepare_labels(Setup& setup, bool several) {
    const Spec& scores = setup.input();
    require_scores(scores, several);
    source_ = Logits::source_of(scores);
    if (scores.axes.back().size != setup.class_count()) fail("got ", scores, " for ", setup.class_count(), " labels");
    setup.use_targets(SONO_SKIPS_UNKNOWN);
    if (target == "frame") {
      require_last_axes(scores, "time class",
                        "give it scores from before the node that removes time, or set target = \"clip\"");
      if (scores.axis("time").step <= 0 || scores.find("segment") >= 0)
        fail("a target for each frame needs frames that follow one another through the clip, but got ", scores);
      setup.use_targets(SONO_SKIPS_UNKNOWN | SONO_FRAME_TARGETS);
    }
    setup.add_output({{}, "loss", scores.sample_rate});
  }

  static void require_scores(const Spec& scores, bool several) {
    require_classes(scores);
    if (!holds_probabilities(scores) || (scores.quantity == presence) == several) return;
    fail("needs the scores from before the softmax or sigmoid, or ",
         several ? "presences, as from a sigmoid" : "probabilities, as from a softmax", ", but got ", scores.quantity,
         " values of ", scores);
  }

  Logits logits_of(const Call& call) const { return {call, call.input(), source_}; }

  /// The targets for one row of scores: its frame's, or else the clip's.
  static std::span<const float> targets_of(const Call& call, Index row) {
    const Extents rows = call.targets().around(-1);
    return {&call.targets()[row % rows.outer * rows.size], static_cast<std::size_t>(rows.size)};
  }

  static bool has_unknown(std::span<const float> targets) {
    return std::ranges::any_of(targets, [](float each) { return std::isnan(each); });
  }

 private:
  Logits::Source source_ = Logits::Source::logits;
};

}  // namespace sonoflow::nodes
