#include "engine/run/chosen_outputs.hpp"

#include <ranges>

#include "engine/runtime/compiled_model.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

/// One empty name stands for the graph's only output.
std::vector<std::string> names_to_write(const RunOptions& options, const Model& model) {
  const Graph& graph = model.graph;
  std::vector<std::string> names = options.taps;
  if (names.empty()) std::ranges::transform(graph.writers, std::back_inserter(names), &GraphNode::name);
  const bool has_decision = model.is_trained() || graph.output;
  if (names.empty() && !has_decision)
    std::ranges::copy(std::views::keys(graph.named_outputs), std::back_inserter(names));
  if (names.empty()) return {""};

  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end())
    throw UsageError(fmt::format("--tap names {} twice", *twice));
  for (const std::string& name : names) {
    if (names.size() > 1 && (name.empty() || name.starts_with('.') || name.find('/') != std::string::npos))
      throw UsageError(
          fmt::format("several outputs are written under their names, but \"{}\" cannot name a file", name));
  }
  return names;
}

/// Empty if the name's ending is that of no format.
std::string format_of_file(const std::string& name, const Registry& registry) {
  for (const NodeType& type : std::views::values(registry.types())) {
    if (format_of(type).empty()) continue;
    const std::string extension = words_of(type.extensions)[0];
    const bool says_too_little = extension.ends_with("txt");
    if (!says_too_little && lower_case(name).ends_with('.' + extension)) return format_of(type);
  }
  return "";
}

std::string usual_format(const RunOptions& options, const Model& model, const Registry& registry, const Link& link,
                         bool is_alone) {
  if (!is_alone) return model.is_trained() && link == model.graph.decision() ? "csv" : "npy";
  if (std::string named = format_of_file(options.output, registry); !named.empty()) return named;
  const bool is_decision = model.is_trained() && options.taps.empty();
  const std::string format = is_decision || options.output.empty() ? "csv" : "npy";
  const std::string extension = lower_case(fs::path(options.output).extension().string());
  if (contains(words_of(".tsv .json .xls .xlsx .ods .parquet .h5 .npz .mat"), extension))
    notify::warn(
        fmt::format("there is no writer for {}, so {} gets {}; see --format", extension, options.output, format));
  return format;
}

GraphNode writer_of_format(const std::string& format, const Registry& registry) {
  std::map<std::string, const NodeType*> formats;
  for (const NodeType& type : std::views::values(registry.types())) {
    if (!format_of(type).empty()) formats[format_of(type)] = &type;
  }
  if (!formats.contains(format))
    throw UsageError(
        fmt::format("--format is {}, but must be one of {}", format, fmt::join(std::views::keys(formats), ", ")));
  const NodeType* type = formats[format];
  return {.name = "output",
          .origin = "--format",
          .type = type,
          .settings = check_settings(type->declared(), {.origin = "--format"}, type->name)};
}

/// `assignment` is KEY=VALUE, from an option such as --top.
void change_writers(std::vector<ChosenOutput>& outputs, const std::string& assignment) {
  Value table = parse_assignment(assignment);
  Value& change = table.items[0];
  change.origin = "--" + change.key;
  std::ranges::replace(change.origin, '_', '-');

  std::vector<std::string> without_key;
  for (ChosenOutput& output : outputs) {
    GraphNode& writer = output.writer;
    if (Setting* setting = writer.setting(change.key)) {
      const auto declared = writer.type->declared().subspan(setting - writer.settings.data(), 1);
      *setting = check_settings(declared, table, writer.type->name)[0];
    } else {
      without_key.emplace_back(writer.type->name);
    }
  }
  if (without_key.size() == outputs.size())
    throw UsageError(fmt::format("{} does not apply to the writer {}", change.origin, fmt::join(without_key, " or ")));
}

void require_writers_in_use(const RunOptions& options, const Graph& graph, const std::vector<ChosenOutput>& outputs) {
  for (const Assignment& assignment : std::views::values(graph.assignments)) {
    const auto is_changed = [&](const ChosenOutput& output) {
      return output.is_graphs_writer && contains(assignment.writers, output.writer.name);
    };
    if (assignment.writers.empty() || !assignment.nodes.empty() || std::ranges::any_of(outputs, is_changed)) continue;
    throw UsageError(
        fmt::format("--set {} would have no effect: {}", assignment.text,
                    options.format.empty() ? "--tap leaves that writer out" : "--format replaces the graph's writer"));
  }
}

}  // namespace

std::vector<ChosenOutput> choose_outputs(const RunOptions& options, const Model& model, const Registry& registry) {
  const Graph& graph = model.graph;
  const std::vector<std::string> names = names_to_write(options, model);
  const bool is_alone = names.size() == 1;
  std::vector<ChosenOutput> outputs;
  for (const std::string& name : names) {
    const Link link = choose_output(options.model, name, model);
    // A graph's only writer also writes a node that is tapped in place of its input.
    const GraphNode* own = is_alone && graph.writers.size() == 1 ? graph.writers.data() : graph.find_writer(name);
    if (own != nullptr && options.format.empty()) {
      outputs.push_back({.name = name, .link = link, .writer = *own, .is_graphs_writer = true});
    } else {
      const std::string format =
          options.format.empty() ? usual_format(options, model, registry, link, is_alone) : lower_case(options.format);
      outputs.push_back({.name = name, .link = link, .writer = writer_of_format(format, registry)});
    }
  }
  require_writers_in_use(options, graph, outputs);
  for (const std::string& assignment : options.writer_settings) change_writers(outputs, assignment);
  return outputs;
}

std::string format_of(const NodeType& type) {
  const std::string name = type.name, prefix = "write_";
  return type.role == SONO_WRITER && name.starts_with(prefix) ? name.substr(prefix.size()) : "";
}

}  // namespace sonoflow
