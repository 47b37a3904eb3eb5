#include "engine/run/run_setup.hpp"

#include "engine/run/input_identity.hpp"
#include "engine/runtime/graph_check.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

std::string extension_of(const NodeType& writer) { return '.' + words_of(writer.extensions).at(0); }

/// `output` is a file or, for a writer of a file for each input, a folder; empty means standard output.
OutputPaths paths_for_writer(const GraphNode& writer, const Inputs& inputs, const fs::path& output, Shard shard) {
  const std::string extension = extension_of(*writer.type);
  if (writer.type->has(SONO_FILE_PER_INPUT)) {
    if (output.empty())
      throw UsageError(fmt::format("{} output is a file for each input; name a folder with -o", extension));
    std::error_code error;
    const bool is_one_file = inputs.paths.size() == 1 && shard.is_whole() && !fs::is_directory(output, error) &&
                             output.extension() == fs::path("a" + extension).extension();
    if (!is_one_file && fs::exists(output, error) && !fs::is_directory(output, error))
      throw UsageError(
          fmt::format("{} is not a folder, but {} output is a file for each input", output.string(), extension));
    return {output, !is_one_file, shard};
  }
  if (fs::is_directory(output) || (!output.empty() && !output.has_filename()))
    throw UsageError(fmt::format("{} is a folder, but {} output is one file", output.string(), extension));
  if (!shard.is_whole() && !writer.type->has(SONO_STREAMS))
    throw UsageError(
        fmt::format("shards of {} could not be merged, since it does not declare SONO_STREAMS", writer.type->name));
  return {output == "/dev/stdout" ? "" : output, false, shard};
}

/// Throws if a bundled writer's settings do not suit its input, which would otherwise fail every file.
void try_writer(const GraphNode& writer, const Spec& spec, const Model& model) {
  // Nothing tells other people's writers that a record may be made up.
  if (!writer.type->is_bundled || !writer.type->has(SONO_STREAMS)) return;
  const Batch value(spec, 1, 1);
  std::fill_n(value.all().data, value.size(), 0.0F);
  const sono_layout layout{.rate = 1, .channels = 0, .length = 1, .clip_length = 1};
  WriterNode node(writer, model.labels);
  const Piece piece = InputWriter(node).write(
      {.recording = std::make_shared<Recording>(Recording::of_audio("trial", layout)), .spec = &spec, .value = value});
  if (piece.error) throw UsageError(piece.error->what());
}

/// `model_digest` is that of the output which the writer gets.
OutputRequest request_for(const std::string& model_digest, const GraphNode& writer, const Inputs& inputs,
                          const OutputPaths& paths) {
  const NodeType& type = *writer.type;
  const bool per_input = type.has(SONO_FILE_PER_INPUT);
  const std::string task =
      digest(fmt::format("{}{} {} {}", model_digest, type.name, to_toml(type.declared(), writer.settings),
                         type.is_bundled ? "" : type.build()));
  const std::vector<fs::path> names = paths.is_folder ? inputs.mirrored(extension_of(type)) : std::vector<fs::path>();

  OutputRequest request{
      .paths = paths, .pieces_stand_alone = per_input || type.has(SONO_STREAMS), .all_inputs = inputs.paths};
  const std::vector<Index> share = paths.shard.share(inputs);
  request.entries.reserve(share.size());
  for (const Index position : share) {
    JournalEntry& entry = request.entries.emplace_back(position, inputs.paths[position]);
    entry.task = task;
    if (per_input) entry.output = paths.is_folder ? names[position] : paths.output.filename();
  }
  if (!paths.is_pipe()) stamp_inputs(request.entries);
  request.head = {.task = task,
                  .inputs = digest(fmt::format("{}", fmt::join(inputs.paths, std::string_view("\0", 1)))),
                  .total = std::ssize(inputs.paths),
                  .own = std::ssize(request.entries),
                  .shard = paths.shard.index,
                  .shards = paths.shard.count,
                  .per_input = per_input};
  return request;
}

}  // namespace

RunSetup::RunSetup(const RunOptions& options, const Registry& registry)
    : model(load_model(options.model, options.settings, registry)),
      outputs(choose_outputs(options, model, registry)),
      options_(options) {
  check_graph(model.graph, Use::inference);
  if (model.as_trained) warn_of_other_features(model.graph, model);
}

CompiledModels& RunSetup::compiled_models(std::span<const std::string> paths) {
  if (compiled_models_) return *compiled_models_;
  std::vector<Link> links;
  std::ranges::transform(outputs, std::back_inserter(links), &ChosenOutput::link);
  return compiled_models_.emplace(model, links, paths);
}

Inputs RunSetup::find_inputs() const {
  const Reader reader(model.graph.nodes[0]);
  const bool could_read_results = std::ranges::any_of(outputs, [&](const ChosenOutput& output) {
    return reader.knows_extension("result" + extension_of(*output.writer.type));
  });
  return {options_.inputs, reader, could_read_results ? options_.output : ""};
}

bool RunSetup::writes_blocks() const {
  return std::ranges::all_of(outputs, [](const ChosenOutput& output) { return output.writer.type->has(SONO_STREAMS); });
}

std::vector<OutputPaths> RunSetup::output_paths(const Inputs& inputs, Shard shard) const {
  if (outputs.size() == 1) return {paths_for_writer(outputs[0].writer, inputs, options_.output, shard)};

  const fs::path folder = options_.output;
  if (std::error_code error; folder.empty() || (fs::exists(folder, error) && !fs::is_directory(folder, error))) {
    std::vector<std::string> names;
    std::ranges::transform(outputs, std::back_inserter(names), &ChosenOutput::name);
    throw UsageError(
        fmt::format("-o must name a folder for the outputs {}; or choose one with --tap", fmt::join(names, ", ")));
  }
  std::vector<OutputPaths> paths;
  for (const ChosenOutput& output : outputs) {
    const NodeType& type = *output.writer.type;
    const std::string name = type.has(SONO_FILE_PER_INPUT) ? output.name : output.name + extension_of(type);
    paths.push_back(paths_for_writer(output.writer, inputs, folder / name, shard));
  }
  return paths;
}

std::vector<std::unique_ptr<RunOutput>> RunSetup::open_outputs(const Inputs& inputs,
                                                               const std::vector<OutputPaths>& paths,
                                                               OutputGuard& guard) {
  const CompiledModels& loaded = compiled_models(inputs.paths);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    try_writer(outputs[i].writer, loaded.usual_output(i), model);
    guard.claim(paths[i].output);
  }
  guard.protect_paths(model.files_read());
  guard.protect_paths(loaded.files_read());
  guard.protect(inputs.files_read());

  std::vector<std::unique_ptr<RunOutput>> opened;
  opened.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i)
    opened.push_back(RunOutput::open(request_for(loaded.digest(i), outputs[i].writer, inputs, paths[i]), guard));
  return opened;
}

}  // namespace sonoflow
