#include <ranges>

#include "engine/cli/commands.hpp"
#include "engine/runtime/writer.hpp"
#include "engine/support/console.hpp"

namespace sonoflow::cli {
namespace {

constexpr std::string_view writer_prefix = "write_";

Link choose_output(const Options& options, const Model& model) {
  const Graph& graph = model.graph;
  if (!options.tap.empty()) {
    const Link link = graph.find(options.tap, "--tap");
    if (graph.nodes[link.node].type->role == SONO_LOSS)
      throw UsageError("--tap: a loss needs labels; use `sonoflow evaluate`");
    return link;
  }
  if (graph.sink) return graph.sink->inputs[0];
  std::vector<std::string> names;
  for (const int node : graph.outputs()) names.push_back(graph.nodes[node].name);
  if (names.size() > 1 && !model.is_trained()) {
    throw UsageError("{} has several outputs; choose one with --tap: {}", options.graph, fmt::join(names, ", "));
  }
  return model.graph.decision();
}

GraphNode choose_sink(const Options& options, const Model& model, const Registry& registry) {
  if (options.format.empty() && model.graph.sink) return *model.graph.sink;
  std::map<std::string, const NodeType*> formats;
  std::string format = lower_case(options.format);
  for (const auto& [name, type] : registry.types()) {
    if (type.role != SONO_SINK || !name.starts_with(writer_prefix)) continue;
    formats[name.substr(writer_prefix.size())] = &type;
    const bool named = lower_case(options.output).ends_with('.' + words_of(type.extensions)[0]);
    if (format.empty() && named) format = name.substr(writer_prefix.size());
  }
  if (format.empty()) format = options.output.empty() || (model.is_trained() && options.tap.empty()) ? "csv" : "npy";
  if (!formats.contains(format)) {
    throw UsageError("--format is {}, but must be one of {}", format, fmt::join(std::views::keys(formats), ", "));
  }
  const NodeType* type = formats[format];
  return {"output", "--format", type, check_settings(type->declared(), {.origin = "--format"}, type->name)};
}

}  // namespace

ExitCode run(const Options& options, const Registry& registry) {
  const Model model = load_model(options.graph, options.assignments, registry);
  const Link output = choose_output(options, model);
  const GraphNode sink = choose_sink(options, model, registry);
  const Inputs inputs(options.inputs, Reader(model.graph.nodes[0]));
  refuse_to_overwrite({options.output}, {options.graph});
  Writer writer(sink, inputs, model.labels, options.output);

  const Index total = std::ssize(inputs.paths);
  Index failures = 0, last_failure = -1;
  {
    console::Progress progress("run", total, "files");
    stream(model, output, inputs.paths, [&](const ClipResult& result) {
      const std::string cause = writer.write(result);
      if (!cause.empty() && std::exchange(last_failure, result.file) != result.file) {
        ++failures;
        console::error(fmt::format("{}: {}", result.recording->path, cause));
      }
      progress.advance(result.ends_file ? 1 : 0);
    });
  }
  writer.finish();
  console::note(
      fmt::format("files: {} done, {} failed, {} skipped as not audio", total - failures, failures, inputs.skipped));
  return failures == 0 ? all_done : failures < total ? some_inputs_failed : failed;
}

}  // namespace sonoflow::cli
