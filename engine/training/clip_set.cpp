#include "engine/training/clip_set.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/runtime/reader_settings.hpp"

namespace sonoflow {
namespace {

Graph settle(Graph graph, const std::vector<Recording>& recordings, const Dataset& dataset) {
  settle_reader(graph.nodes[0], {recordings.begin(), recordings.end() - dataset.test_count});
  if (!graph.labels.empty() && dataset.targets != TargetKind::none) graph.order_labels(dataset.labels, "the data");
  return graph;
}

}  // namespace

ClipSet::ClipSet(Graph unsettled, Dataset data, std::vector<Recording> probed)
    : dataset(std::move(data)),
      recordings(std::move(probed)),
      graph(settle(std::move(unsettled), recordings, dataset)),
      reader(graph.nodes[0]),
      network(graph, replan_alike(reader, recordings), std::ssize(labels()), NodeSet(graph.size(), true)) {
  check_graph(network, Use::training);
  check_targets();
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
  return fmt::format("{} clips of {}", clips.size(), clip_summary(recordings[0]));
}

std::vector<int> ClipSet::clips_of(const Rows& rows) const {
  std::vector<int> chosen;
  for (const int row : rows) {
    for (int clip = first_clips_[row]; clip < first_clips_[row + 1]; ++clip) chosen.push_back(clip);
  }
  return chosen;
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
