#include "engine/training/label_choice.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

std::string word_for(TargetKind kind) {
  if (kind == TargetKind::numbers) return "numbers";
  return kind == TargetKind::several_labels ? "several" : "one";
}

const char* reason_for(TargetKind kind) {
  if (kind == TargetKind::numbers) return "since they look like a quantity; --set labels=one takes them as classes";
  if (kind == TargetKind::one_label) return "since all of the audio has exactly one";
  return "since the data has sounds together, or unmarked time to learn as background";
}

/// A graph need not have a variant for every kind.
bool has_variant(const std::string& name, const std::string& assignment) {
  try {
    load_document(name, {assignment});
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

bool LabelChoice::is_inherited() const {
  if (start_ == nullptr) return false;
  return start_->graph.takes_several_labels() || start_->graph.target_kind() == TargetKind::numbers;
}

Graph LabelChoice::settled(Graph graph, const std::string& name, const std::vector<std::string>& assignments) {
  if (!graph.has_auto_labels || graph.target_kind() != TargetKind::one_label) return graph;
  if (!suited_)
    suited_ = is_inherited() ? start_->graph.target_kind() : suited_targets(data_, Reader(graph.nodes[0]), options_);
  const TargetKind kind = *suited_;
  if (kind != TargetKind::one_label) {
    std::vector<std::string> extended = assignments;
    extended.push_back("labels=" + word_for(kind));
    if (!has_variant(name, extended.back())) return graph;
    Graph variant = load_model(name, extended, *registry_).graph;
    if (variant.target_kind() != kind) return graph;  // a --set has fixed the loss
    check_graph(variant, Use::training);
    graph = std::move(variant);
  }
  if (!std::exchange(has_said_, true)) {
    notify::note(fmt::format("labels = {}, {}", word_for(kind),
                             is_inherited() ? "as in the model of --init" : reason_for(kind)));
  }
  return graph;
}

}  // namespace sonoflow
