// `check`, `nodes` and `graphs`.
#include <ranges>
#include <set>

#include "engine/cli/commands.hpp"
#include "engine/report/node_table.hpp"
#include "engine/runtime/graph_check.hpp"
#include "engine/runtime/reader_settings.hpp"
#include "engine/support/print_table.hpp"
#include "engine/training/plan.hpp"

namespace sonoflow::cli {
namespace {

void print_type(const NodeType& type) {
  fmt::print("{}: {}\n", type.name, type.summary);
  for (const sono_parameter& parameter : type.declared()) {
    fmt::print("\n  {} = {}\n      {}\n      Accepts {}.\n", parameter.name, default_of(parameter),
               parameter.description, accepted_values(parameter));
  }
}

/// Each line starts with a name that commands accept. `folder` lies among the bundled graphs.
void print_graphs(const fs::path& folder) {
  Cells rows;
  std::error_code error;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(bundled_graphs_folder() / folder, error), {})) {
    if (path.extension() != ".toml") continue;
    rows.push_back(
        {(folder / path.stem()).string(), parse_toml(read_text(path, max_graph_bytes), path)["description"].text});
  }
  print_table(rows);
}

}  // namespace

ExitCode check(const Options& options, CallContext& context) {
  if (!options.plugin.empty()) return check_plugin(options, context);
  if (options.graph.empty()) throw UsageError("name a graph or model to check, or a plugin with --plugin");
  const Model model = load_model(options.graph, options.assignments, context.registry);
  const Graph& graph = model.graph;
  const Network network = assumed_network(model);
  check_graph(network, Use::either);
  const bool trains = !graph.losses().empty();
  if (graph.is_stored) model.weights_for(network);
  network.given_weights(false);
  if (model.as_trained) warn_of_other_features(graph, model);
  if (trains && graph.omitted_losses.empty()) const TrainingPlan plan(network);

  if (options.dot) {
    fmt::print("{}", graph.to_dot());
    return all_done;
  }
  const Spec& input = network.spec({});
  if (model.is_trained()) {
    const std::string kind = is_from_audio(input) ? fmt::format("at {} Hz", input.sample_rate) : message("of ", input);
    fmt::print("For one clip {}. Labels: {}\n\n", kind,
               model.labels.empty() ? "none" : fmt::to_string(fmt::join(model.labels, ", ")));
  } else {
    const Index classes = graph.labels.empty() ? assumed_classes : std::ssize(graph.labels);
    fmt::print("For one clip, assuming a file of {}{}{}.\n\n",
               is_from_audio(input) ? "10 s in stereo at 44.1 kHz" : message(input),
               trains && has_classes(graph.target_kind()) ? fmt::format(", and {} classes", classes) : "",
               graph.has_auto_labels ? ", with one label for each clip" : "");
  }
  print_table(node_table(network), first_count_column);
  return all_done;
}

ExitCode nodes(const Options& options, CallContext& context) {
  if (options.markdown) {
    print_node_reference(context.registry);
    return all_done;
  }
  if (const NodeType* type = context.registry.find(options.graph)) {
    print_type(*type);
    return all_done;
  }
  if (!options.graph.empty()) {
    throw UsageError(fmt::format("there is no node type \"{}\"; there are {}", options.graph,
                                 fmt::join(std::views::keys(context.registry.types()), ", ")));
  }
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, type] : context.registry.types()) {
    const std::string summary = type.summary;
    rows.push_back(
        {name, type.library.stem().string(), summary.substr(0, std::min(summary.find(". "), summary.size() - 1) + 1)});
  }
  print_table(rows);
  return all_done;
}

ExitCode graphs(const Options& /*options*/, CallContext& /*context*/) {
  print_graphs("");
  print_graphs(recipes_folder);
  return all_done;
}

}  // namespace sonoflow::cli
