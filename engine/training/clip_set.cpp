#include "engine/training/clip_set.hpp"

#include <cmath>

#include "engine/runtime/graph_check.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {
namespace {

/// Ties go to the larger value, which loses nothing.
double commonest(const std::vector<Recording>& recordings, Index sono_layout::* field) {
  std::map<Index, Index, std::greater<>> counts;
  for (const Recording& recording : recordings) ++counts[recording.layout.*field];
  return static_cast<double>(
      std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first);
}

/// Holds nine files in ten whole, up to 10 s. Files of "10 s" are often a few samples longer.
double usual_seconds(const std::vector<Recording>& recordings, double rate) {
  std::vector<double> seconds;
  seconds.reserve(recordings.size());
  for (const Recording& each : recordings)
    seconds.push_back(static_cast<double>(each.layout.length) / static_cast<double>(each.layout.rate));
  std::ranges::sort(seconds);
  const double usual = seconds[ceil_div(std::ssize(seconds) * 9, 10) - 1];
  return usual > 10.1 ? 10 : std::max(std::ceil(usual * rate - 1e-6) / rate, 0.001);
}

Graph settle(Graph graph, std::vector<Recording> recordings, int test_count) {
  const Reader reader(graph.nodes[0]);
  recordings.resize(recordings.size() - test_count);
  for (Recording& recording : recordings) recording = reader.replan(recording);
  const auto replace_auto = [&](const char* parameter, double value) {
    Setting* setting = graph.nodes[0].setting(parameter);
    if (setting == nullptr || setting->text != "auto") return;
    setting->text.reset();
    setting->number = value;
  };
  const double rate = commonest(recordings, &sono_layout::rate);
  replace_auto("rate", rate);
  replace_auto("channels", commonest(recordings, &sono_layout::channels));
  replace_auto("clip", usual_seconds(recordings, rate));
  return graph;
}

}  // namespace

ClipSet::ClipSet(Graph unsettled, Dataset data, std::vector<Recording> probed)
    : dataset(std::move(data)),
      recordings(std::move(probed)),
      graph(settle(std::move(unsettled), recordings, dataset.test_count)),
      reader(graph.nodes[0]),
      network(graph, replan(), std::ssize(dataset.labels), NodeSet(graph.size(), true)) {
  check_graph(network, Use::training);
  const bool balances = std::ranges::count(graph.stages, "balanced", &Stage::class_weights) > 0;
  if (dataset.several_labels && balances)
    throw UsageError("train.class_weights needs one label for each clip, but this graph takes several");
  if (dataset.labels.size() < 2 && !dataset.several_labels)
    throw Error("the data has only one class, \"{}\"; training needs two or more", dataset.labels[0]);
  first_clips_.push_back(0);
  for (int row = 0; row < std::ssize(recordings); ++row) {
    for (Index index = 0; index < recordings[row].clip_count(); ++index) clips.push_back({row, index});
    first_clips_.push_back(static_cast<int>(clips.size()));
  }
  file_versions.resize(recordings.size());
  parallel_for(std::ssize(recordings), [&](Index row) {
    const Recording& each = recordings[row];
    file_versions[row] = file_version(each.path) + (each.stretch ? fmt::format("\n{}", *each.stretch) : "");
  });
}

std::string ClipSet::summary() const {
  const sono_layout& layout = recordings[0].layout;
  const double seconds = static_cast<double>(layout.clip_length) / static_cast<double>(layout.rate);
  return fmt::format("{} clips of {}, at {} Hz with {} channel(s)", clips.size(),
                     recordings[0].is_whole() ? "a whole file" : fmt::format("{:.4g} s", seconds), layout.rate,
                     std::max<Index>(layout.channels, 1));
}

/// Lays the recordings out again for the settled reader; all must then give the same kind of audio.
Spec ClipSet::replan() {
  Index slower = 0;
  for (Recording& recording : recordings) {
    recording = reader.replan(recording);
    slower += recording.media.rate < recording.layout.rate ? 1 : 0;
    if (audio_spec(recording.layout) != audio_spec(recordings[0].layout)) {
      throw Error("{} gives {}, but {} gives {}; set the reader's channels to a number", recordings[0].path,
                  message(audio_spec(recordings[0].layout)), recording.path, message(audio_spec(recording.layout)));
    }
  }
  if (slower > 0) {
    console::warn(fmt::format("{} files have a sample rate below the {} Hz of training, so they lack the highest bands",
                              slower, recordings[0].layout.rate));
  }
  return audio_spec(recordings[0].layout);
}

std::vector<int> ClipSet::clips_of(const Rows& rows) const {
  std::vector<int> chosen;
  for (const int row : rows) {
    for (int clip = first_clips_[row]; clip < first_clips_[row + 1]; ++clip) chosen.push_back(clip);
  }
  return chosen;
}

Batch ClipSet::targets(std::span<const int> chosen, std::span<const float> class_weights) const {
  Batch batch({{{"class", std::ssize(dataset.labels)}}}, 0, std::ssize(chosen));
  std::fill_n(batch.all().data, batch.size(), 0.0F);
  for (Index i = 0; i < batch.clips(); ++i) {
    for (const int label : dataset.examples[clips[chosen[i]].row].labels)
      batch.view(i, 1)[label] = class_weights.empty() ? 1 : class_weights[label];
  }
  return batch;
}

std::vector<float> ClipSet::balancing_weights(const std::vector<int>& chosen) const {
  std::vector<Index> counts(dataset.labels.size());
  for (const int clip : chosen) ++counts[dataset.examples[clips[clip].row].first_label()];
  const Index present = std::ssize(counts) - std::ranges::count(counts, 0);
  std::vector<float> weights;
  for (const Index count : counts)
    weights.push_back(count == 0 ? 1 : static_cast<float>(chosen.size()) / static_cast<float>(present * count));
  return weights;
}

}  // namespace sonoflow
