#include "engine/report/node_table.hpp"

#include "engine/runtime/reader.hpp"

namespace sonoflow {

Cells node_table(const Network& network) {
  const auto count_text = [](Index count) { return count == 0 ? "" : fmt::format("{}", fmt::group_digits(count)); };
  const std::vector<GraphNode>& nodes = network.graph().nodes;
  Cells rows{{"node", "type", "input", "output", "weights", "MACs"}};
  Index all_weights = 0, all_macs = 0;
  for (int i = 0; i < network.size(); ++i) {
    Index weights = 0;
    for (const WeightInfo& weight : network[i].weights) weights += weight.kind == SONO_STATE ? 0 : weight.size;
    std::string inputs, shapes;
    for (const Link& input : nodes[i].inputs) inputs += (inputs.empty() ? "" : ", ") + nodes[input.node].name;
    for (const Spec& spec : network[i].outputs) shapes += message(shapes.empty() ? "" : " ", spec);
    rows.push_back(
        {nodes[i].name, nodes[i].type->name, inputs, shapes, count_text(weights), count_text(network[i].macs)});
    all_weights += weights;
    all_macs += network[i].macs;
  }
  rows.push_back({"total", "", "", "", count_text(all_weights), count_text(all_macs)});
  return rows;
}

Network assumed_network(const Model& model) {
  const Graph& graph = model.graph;
  Recording recording;
  try {
    recording = Reader(graph.nodes[0]).plan("", assumed_media);
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}: a stereo file, which check assumes, {}", graph.nodes[0].origin, error.what()));
  }
  Index classes = graph.target_kind() == TargetKind::numbers ? 1 : assumed_classes;
  if (model.is_trained()) classes = std::ssize(model.labels);
  return {graph, recording.sized_spec(), classes, NodeSet(graph.size(), true)};
}

}  // namespace sonoflow
