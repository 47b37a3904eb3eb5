#include "engine/training/fine_tuning.hpp"

#include "engine/runtime/graph_check.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

/// The node is about to take these files from the model, which must not hide a change to its own.
void require_same_texts(const GraphNode& node, const UsedFiles& trained) {
  for (const auto& [name, text] : trained.texts) {
    const std::vector<fs::path> paths = node.files.find(name);
    if (!paths.empty() && read_file(paths[0], max_graph_bytes) != text)
      throw UsageError(
          fmt::format("--init: {} has changed since the model's {} was trained", paths[0].string(), node.title()));
  }
}

}  // namespace

void adopt_front(Graph& graph, const Model& model) {
  for (GraphNode& node : graph.nodes) {
    const auto namesake = std::ranges::find(model.graph.nodes, node.name, &GraphNode::name);
    if (node.is_of_model || namesake == model.graph.nodes.end() || namesake->files.trained.weights_sha256.empty())
      continue;
    if (!graph.is_stored) require_same_texts(node, namesake->files.trained);
    node.files.trained = namesake->files.trained;
    node.files.is_pinned = true;
  }
  GraphNode trained = model.graph.nodes[0];
  for (const char* parameter : {"rate", "channels", "clip"}) {
    Setting *own = graph.nodes[0].setting(parameter), *theirs = trained.setting(parameter);
    if (own != nullptr && theirs != nullptr && own->text == "auto") *own = *theirs;
  }
  warn_of_other_features(graph, model);
}

NodeSet adopt_weights(const Network& network, const std::vector<std::string>& labels, const Model& model,
                      NetworkWeights& weights) {
  NodeSet adopted(network.size());
  std::vector<std::string> fresh;
  for (int node = 0; node < network.size(); ++node) {
    const GraphNode& described = network.graph().nodes[node];
    const std::vector<WeightInfo>& infos = network[node].weights;
    if (infos.empty()) continue;
    const auto name_of = [&](const WeightInfo& info) { return described.name + '.' + info.name; };
    const bool scores_classes =
        std::ranges::any_of(network[node].outputs, [](const Spec& spec) { return spec.find("class") >= 0; });
    const bool measures_targets = network[node].is_fitted() && network[node].target_use != 0;
    adopted[node] = !measures_targets && (!scores_classes || labels == model.labels) &&
                    std::ranges::all_of(infos, [&](const auto& info) { return model.tensors.contains(name_of(info)); });
    if (!adopted[node] && !described.given) fresh.push_back(described.name);
    for (std::size_t i = 0; adopted[node] && i < infos.size(); ++i) {
      const StoredTensor& stored = model.tensors.at(name_of(infos[i]));
      if (stored.shape != infos[i].shape) {
        throw UsageError(fmt::format("--init: {} needs {} of shape {}, but the model has {}", described.title(),
                                     infos[i].name, infos[i].shape, stored.shape));
      }
      weights[node][i] = stored.values;
    }
  }
  if (!contains(adopted, true)) throw UsageError("--init: the model has weights for none of this graph's nodes");
  notify::note(fmt::format("starting from the model's weights{}{}", fresh.empty() ? "" : ", but afresh in ",
                           fmt::join(fresh, ", ")));
  return adopted;
}

}  // namespace sonoflow
