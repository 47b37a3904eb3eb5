#include "engine/training/corpus.hpp"

#include <cmath>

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

Graph settle(Graph graph, const std::vector<Recording>& recordings) {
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

Corpus::Corpus(Graph unsettled, Dataset data)
    : dataset(std::move(data)),
      recordings(probe_all(dataset, Reader(unsettled.nodes[0]))),
      graph(settle(std::move(unsettled), recordings)),
      reader(graph.nodes[0]),
      network(graph, replan(), std::ssize(dataset.labels), NodeSet(graph.size(), true)) {
  if (dataset.labels.size() < 2)
    throw Error("the data has only one class, \"{}\"; training needs two or more", dataset.labels[0]);
  network.load();
  first_clips_.push_back(0);
  for (int row = 0; row < std::ssize(recordings); ++row) {
    for (Index index = 0; index < recordings[row].clip_count(); ++index) clips.push_back({row, index});
    first_clips_.push_back(static_cast<int>(clips.size()));
  }
  const sono_layout& layout = recordings[0].layout;
  const double seconds = static_cast<double>(layout.clip_length) / static_cast<double>(layout.rate);
  console::note(fmt::format("{} clips of {}, at {} Hz with {} channel(s)", clips.size(),
                            recordings[0].is_whole() ? "a whole file" : fmt::format("{:.4g} s", seconds), layout.rate,
                            std::max<Index>(layout.channels, 1)));
}

/// Lays the recordings out again for the settled reader; all must then give the same kind of audio.
Spec Corpus::replan() {
  Index slower = 0;
  for (Recording& recording : recordings) {
    recording = reader.plan(recording.path, recording.media);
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

std::vector<int> Corpus::clips_of(const Rows& rows) const {
  std::vector<int> chosen;
  for (const int row : rows) {
    for (int clip = first_clips_[row]; clip < first_clips_[row + 1]; ++clip) chosen.push_back(clip);
  }
  return chosen;
}

Batch Corpus::targets(std::span<const int> chosen) const {
  Batch batch({{{"class", std::ssize(dataset.labels)}}}, 0, std::ssize(chosen));
  std::fill_n(batch.all().data, batch.size(), 0.0F);
  for (Index i = 0; i < batch.clips(); ++i) batch.view(i, 1)[dataset.examples[clips[chosen[i]].row].label] = 1;
  return batch;
}

}  // namespace sonoflow
