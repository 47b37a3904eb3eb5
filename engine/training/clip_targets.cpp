// The targets that a clip set gives its clips.
#include <cmath>

#include "engine/training/clip_set.hpp"

namespace sonoflow {
namespace {

/// One value for each class: the weight of each of `labels`, and `otherwise` for the rest.
std::vector<float> label_row(const Dataset& dataset, const std::vector<int>& labels, float otherwise,
                             std::span<const float> class_weights) {
  std::vector<float> row(dataset.labels.size(), otherwise);
  for (const int label : labels) row[label] = class_weights.empty() ? 1 : class_weights[label];
  return row;
}

std::vector<float> clip_row(const Dataset& dataset, const Example& example, std::span<const float> class_weights) {
  if (example.number) return {static_cast<float>(*example.number)};
  return label_row(dataset, example.labels, example.is_unknown ? NAN : 0, class_weights);
}

FrameRule frame_rule(const Dataset& dataset) { return dataset.several_labels() ? FrameRule::highest : FrameRule::mean; }

/// What fills a clip after the end of a short recording is unknown.
void fill_frames(const ClipSet& clip_set, const Clip& clip, std::span<const float> class_weights, const Axis& time,
                 Tensor frames) {
  const Dataset& dataset = clip_set.dataset;
  const Example& example = dataset.examples[clip.row];
  const Recording& recording = clip_set.recordings[clip.row];
  const double start = recording.seconds(recording.offset + recording.clip_start(clip.index));
  const double end = recording.seconds(recording.offset + recording.clip_end(clip.index));

  std::vector<std::vector<float>> rows;
  rows.reserve(example.events.size() + 1);
  std::vector<TimedTargets> stretches;
  const auto add = [&](double from, double to, std::vector<float> row) {
    stretches.push_back(
        {std::max(from, start) - start, std::min(to, end) - start, rows.emplace_back(std::move(row)).data()});
  };
  if (example.events.empty()) {
    add(start, end, clip_row(dataset, example, class_weights));
  } else if (dataset.several_labels()) {
    add(start, end, label_row(dataset, {}, 0, class_weights));  // the background
  }
  for (const Event& event : example.events) {
    const bool is_point = event.start == event.end;
    const bool is_inside = event.start < end && (event.end > start || (is_point && event.end == start));
    if (is_inside)
      add(event.start, event.end, label_row(dataset, event.labels, event.is_unknown ? NAN : 0, class_weights));
  }
  fit_to_frames(stretches, frame_rule(dataset), time, frames);
}

/// Models compute in single precision, whose seven digits must leave some for the differences.
void require_spread(const Dataset& dataset) {
  constexpr double least_relative_spread = 1e-5;
  std::vector<double> numbers;
  for (const int row : dataset.development_rows()) numbers.push_back(dataset.examples[row].number.value_or(0));
  const auto [lowest, highest] = std::ranges::minmax(numbers);
  if (lowest == highest)
    throw Error(fmt::format("all of the data's numbers are {}; training needs two or more that differ", lowest));
  if (highest - lowest >= least_relative_spread * std::abs(highest)) return;
  throw Error(fmt::format(
      "the data's numbers, from {0} to {1}, differ too little for their size to be learnt; subtract {0} from each",
      lowest, highest));
}

/// Nodes that change targets only carry frames on to those that use them.
bool asks_for_frames(const Network& network) {
  for (int node = 0; node < network.size(); ++node) {
    const std::uint32_t use = network[node].target_use;
    if ((use & SONO_FRAME_TARGETS) != 0 && (use & SONO_CHANGES_TARGETS) == 0) return true;
  }
  return false;
}

}  // namespace

void ClipSet::check_targets() const {
  const bool balances = std::ranges::count(graph.stages, "balanced", &Stage::class_weights) > 0;
  if (dataset.targets != TargetKind::one_label && balances) {
    throw UsageError(fmt::format("train.class_weights needs one label for each clip, but this graph takes {}",
                                 describe(dataset.targets)));
  }
  if (dataset.targets == TargetKind::one_label && dataset.labels.size() < 2)
    throw Error(fmt::format("the data has only one class, \"{}\"; training needs two or more", dataset.labels[0]));
  if (dataset.targets == TargetKind::numbers) require_spread(dataset);

  if (std::ranges::none_of(dataset.examples, &Example::is_unknown)) return;
  for (const int loss : graph.losses()) {
    const GraphNode& node = graph.nodes[loss];
    if (node.target_kind() == TargetKind::none || (network[loss].target_use & SONO_SKIPS_UNKNOWN) != 0) continue;
    throw UsageError(fmt::format("{}: {} cannot skip unknown targets, but the data has stretches with no label",
                                 node.origin, node.title()));
  }
}

Targets ClipSet::targets(std::span<const int> chosen, std::span<const float> class_weights) const {
  if (dataset.targets == TargetKind::none) return {};
  const Axis classes{"class", std::ssize(dataset.labels)};
  Targets given{.clip = Batch({{classes}}, 0, std::ssize(chosen)), .rule = frame_rule(dataset)};
  for (Index i = 0; i < std::ssize(chosen); ++i) {
    const Example& example = dataset.examples[clips[chosen[i]].row];
    std::ranges::copy(clip_row(dataset, example, class_weights), given.clip.view(i, 1).data);
  }
  if (!asks_for_frames(network)) return given;

  given.frames = [this, classes, members = std::vector(chosen.begin(), chosen.end()),
                  weights = std::vector(class_weights.begin(), class_weights.end())](const Axis& time) {
    const Batch frames({{time, classes}}, 0, std::ssize(members));
    parallel_for(frames.clips(),
                 [&](Index i) { fill_frames(*this, clips[members[i]], weights, time, frames.view(i, 1)); });
    return frames;
  };
  return given;
}

}  // namespace sonoflow
