// `run` and `merge`.
#include "engine/cli/run.hpp"

#include <ranges>

#include "engine/run/estimate.hpp"
#include "engine/run/merge.hpp"
#include "engine/support/console.hpp"
#include "engine/support/print_table.hpp"

namespace sonoflow::cli {
namespace {

const NodeType* choose_writer(const Options& options, const Model& model, const Registry& registry) {
  std::map<std::string, const NodeType*> formats;
  std::string format = lower_case(options.format);
  for (const auto& [name, type] : registry.types()) {
    if (format_of(type).empty()) continue;
    formats[format_of(type)] = &type;
    const std::string extension = words_of(type.extensions)[0];
    const bool named =
        !extension.ends_with("txt") && lower_case(options.output).ends_with('.' + extension);  // txt says too little
    if (format.empty() && named) format = format_of(type);
  }
  const bool table = options.output.empty() || (model.is_trained() && options.tap.empty());
  if (format.empty()) format = table ? "csv" : "npy";
  if (!formats.contains(format)) {
    throw UsageError("--format is {}, but must be one of {}", format, fmt::join(std::views::keys(formats), ", "));
  }
  return formats[format];
}

GraphNode choose_writer_node(const Options& options, const Model& model, const Registry& registry) {
  GraphNode writer =
      options.format.empty() && model.graph.writer ? *model.graph.writer : GraphNode{"output", "--format"};
  if (writer.type == nullptr) {
    writer.type = choose_writer(options, model, registry);
    writer.settings = check_settings(writer.type->declared(), {.origin = "--format"}, writer.type->name);
  }
  for (const Assignment& assignment : std::views::values(model.graph.assignments)) {
    if (!options.format.empty() && assignment.changes_writer && assignment.nodes.empty())
      throw UsageError("--set {} would have no effect: --format replaces the graph's writer", assignment.text);
  }
  for (const std::string& assignment : options.writer_settings) {
    Value table = parse_assignment(assignment);
    Value& change = table.items[0];
    change.origin = "--" + change.key;
    std::ranges::replace(change.origin, '_', '-');
    Setting* setting = writer.setting(change.key);
    if (setting == nullptr) throw UsageError("{} does not apply to the writer {}", change.origin, writer.type->name);
    *setting = check_settings(writer.type->declared().subspan(setting - writer.settings.data(), 1), table,
                              writer.type->name)[0];
  }
  return writer;
}

ExitCode exit_code_of(const RunSummary& summary) {
  if (summary.failed == 0) return all_done;
  return summary.done > 0 || summary.has_rows ? some_inputs_failed : failed;
}

ExitCode report(const RunSummary& summary, const std::string& more = "") {
  console::note(fmt::format("files: {} done, {} failed{}", summary.done, summary.failed, more));
  if (summary.carried > 0)
    console::note(fmt::format("the output also keeps an earlier run's results for {} file(s)", summary.carried));
  if (!summary.failure_list.empty())
    console::note("failures and warnings are listed in " + summary.failure_list.string());
  return exit_code_of(summary);
}

ExitCode run_on_standard_input(const Options& options, const RunSetup& setup) {
  if (options.inputs != std::vector<std::string>{"-"} || options.pcm.empty())
    throw UsageError("raw samples need - as the only input, and their format, such as --pcm s16le:44100:2");
  if (options.estimate || !options.shard.is_whole() || !options.output.empty())
    throw UsageError(
        "results of raw samples go to standard output as they arrive; -o, --estimate and --shard need files");
  const PcmFormat format = PcmFormat::parse(options.pcm);
  return exit_code_of(run_live(setup.compiled_models(), setup.writer, STDIN_FILENO, format));
}

void print_estimate(const Estimate& estimate, const Inputs& inputs) {
  const auto shown = [](double value, const char* unit) {
    return fmt::format("{:.{}f} {}", value,
                       std::clamp(2 - static_cast<int>(std::floor(std::log10(value + 1e-9))), 0, 6), unit);
  };
  print_table({{"input", fmt::format("{} files, {}", inputs.paths.size(), shown(estimate.input_bytes / 1e9, "GB"))},
               {"sample", fmt::format("{} files, of which {} failed", estimate.sampled, estimate.failed)},
               {"audio", shown(estimate.audio_hours, "hours")},
               {"time", shown(estimate.core_hours, "core-hours")},
               {"output", shown(estimate.output_bytes / 1e9, "GB")}});
}

}  // namespace

std::string format_of(const NodeType& type) {
  const std::string name = type.name, prefix = "write_";
  return type.role == SONO_WRITER && name.starts_with(prefix) ? name.substr(prefix.size()) : "";
}

RunSetup::RunSetup(const Options& options)
    : pipeline(options.graph, {options.assignments, options.call.plugins, options.tap}),
      model(pipeline.engine().model),
      writer(choose_writer_node(options, model, pipeline.engine().registry)) {}

std::unique_ptr<RunOutput> RunSetup::open_output(CallContext& context, const Inputs& inputs,
                                                 const OutputPaths& paths) const {
  const CompiledModels& loaded = compiled_models(inputs.paths);
  try_writer(loaded, writer);
  context.guard.claim(paths.output);
  context.guard.protect_paths(model.files_read());
  context.guard.protect_paths(loaded.files_read());
  context.guard.protect(inputs.files_read());
  return sonoflow::open_output(loaded, writer, inputs, paths, context.guard);
}

ExitCode run(const Options& options, CallContext& context) {
  const RunSetup setup(options);
  if (contains(options.inputs, "-") || !options.pcm.empty()) return run_on_standard_input(options, setup);
  const Reader reader(setup.model.graph.nodes[0]);
  const Inputs inputs(options.inputs, reader);
  if (options.estimate) {
    print_estimate({setup.compiled_models(inputs.paths), setup.writer, inputs}, inputs);
    return all_done;
  }
  const OutputPaths paths = output_paths(setup.writer, inputs, options.output, options.shard);
  const std::unique_ptr<RunOutput> output = setup.open_output(context, inputs, paths);
  return report(run_files(setup.compiled_models(), setup.writer, *output),
                fmt::format(", {} skipped as not {}", inputs.skipped, reader.file_kind()));
}

ExitCode merge(const Options& options, CallContext& context) {
  if (options.output.empty()) throw UsageError("-o must name the output");
  context.guard.claim(options.output);
  return report(merge_shards(options.inputs, options.output, context.guard));
}

}  // namespace sonoflow::cli
