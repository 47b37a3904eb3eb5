#include "engine/run/input_tally.hpp"

#include "common/posterior.hpp"

namespace sonoflow {

bool InputTally::has_scores(const Spec& spec, const std::vector<std::string>& labels) {
  return holds_probabilities(spec) && spec.axes.back().size == std::ssize(labels);
}

void InputTally::add(const ClipResult& result) {
  if (!result.value) return;
  seconds_ += result.recording->seconds(result.end_sample - std::max(result.first_sample, covered_until_));
  covered_until_ = result.end_sample;
  if (result.is_dropped || !has_scores(*result.spec, *labels_)) return;

  const bool takes_several = result.spec->quantity == presence;
  const double least_score = threshold_.value_or(takes_several ? present_from : -HUGE_VAL);
  const Tensor values = result.value.all();
  for (Index start = 0; start < values.size(); start += std::ssize(*labels_)) {
    const std::span<const float> scores(&values[start], labels_->size());
    const Index best = std::ranges::max_element(scores) - scores.begin();
    for (Index label = 0; label < std::ssize(scores); ++label) {
      if ((takes_several || label == best) && scores[label] >= least_score) counts_[label].add(result.clip);
    }
  }
}

void InputTally::count_if_dropped(const ClipResult& result) {
  if (result.is_dropped) dropped_.add(result.clip);
}

void InputTally::Count::add(Index clip) {
  if (last_clip != clip) ++clips;
  last_clip = clip;
}

void InputTally::add_to(RunResult& summary) const {
  constexpr double seconds_per_hour = 3600;
  summary.audio_hours += seconds_ / seconds_per_hour;
  summary.dropped_clips += dropped_.clips;
  for (const auto& [label, count] : counts_) summary.clips_by_label[(*labels_)[label]] += count.clips;
}

}  // namespace sonoflow
