// A graph as TOML and as Graphviz text.
#include <algorithm>

#include "engine/graph/graph.hpp"

namespace sonoflow {

std::string Graph::to_toml() const {
  const auto name_of = [&](const Link& link) {
    return toml_string(nodes[link.node].name + (link.port.empty() ? "" : ':' + link.port));
  };
  std::string text;
  if (output && (!output->port.empty() || outputs() != std::vector{output->node}))
    text += fmt::format("output = {}\n\n", name_of(*output));
  if (!named_outputs.empty()) text += "[outputs]\n";
  for (const auto& [name, link] : named_outputs) text += fmt::format("{} = {}\n", toml_string(name), name_of(link));
  for (const GraphNode& node : nodes) {
    text += fmt::format("[nodes.{}]\ntype = {}\n", toml_string(node.name), toml_string(node.type->name));
    std::vector<std::string> inputs;
    for (const Link& input : node.inputs) inputs.push_back(name_of(input));
    if (!inputs.empty()) text += fmt::format("input = [{}]\n", fmt::join(inputs, ", "));
    if (node.loss_weight != 1) text += fmt::format("weight = {}\n", node.loss_weight);
    if (node.is_frozen && !node.declares("frozen")) text += "frozen = true\n";
    if (node.learning_rate_scale != 1 && !node.declares("learning_rate_scale"))
      text += fmt::format("learning_rate_scale = {}\n", node.learning_rate_scale);
    text += sonoflow::to_toml(node.type->declared(), node.settings) + '\n';
  }
  for (const Stage& stage : stages) {
    std::vector<std::string> names(stage.frozen.size());
    std::ranges::transform(stage.frozen, names.begin(), toml_string);
    text += fmt::format("[train.stages.{}]\nfrozen = [{}]\n{}\n", toml_string(stage.name), fmt::join(names, ", "),
                        sonoflow::to_toml(stage_parameters(), stage.settings));
  }
  return text;
}

std::string Graph::to_dot() const {
  std::string text = "digraph sonoflow {\n  node [shape=box];\n";
  for (int i = 0; i < size(); ++i) {
    text += fmt::format("  {} [label={}];\n", i, toml_string(nodes[i].name + '\n' + nodes[i].type->name));
    for (const Link& input : nodes[i].inputs) text += fmt::format("  {} -> {};\n", input.node, i);
  }
  return text + "}\n";
}

}  // namespace sonoflow
