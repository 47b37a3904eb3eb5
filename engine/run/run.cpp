#include "engine/run/run.hpp"

#include "engine/run/input_identity.hpp"
#include "engine/run/notes.hpp"
#include "engine/runtime/live.hpp"
#include "engine/support/console.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

/// A kill loses at most this much finished work.
constexpr auto flush_interval = std::chrono::milliseconds(10);

std::string extension_of(const NodeType& writer) { return '.' + words_of(writer.extensions).at(0); }

/// Such an error is one input's own. Any other, such as a full disk, would meet the next input too.
bool is_about_name(const WriteError& error) {
  using enum std::errc;
  return contains(std::array{filename_too_long, not_a_directory, is_a_directory, file_exists, invalid_argument,
                             illegal_byte_sequence, permission_denied, too_many_symbolic_link_levels},
                  error.cause);
}

class Run {
 public:
  Run(const Model& model, const GraphNode& writer, RunOutput& output)
      : reader_name_(model.graph.nodes[0].name),
        writer_(writer, model.labels),
        output_(&output),
        inputs_(output.pending().size()) {
    output.begin();
  }

  /// Takes each input's results in order, but several inputs' at once. Gives what must wait for the earlier inputs.
  Delivery prepare(const ClipResult& result) {
    if (writer_.needs_order()) return [&] { deliver(result, write(result)); };
    return [&, written = write(result)] { deliver(result, written); };
  }

 private:
  /// An input whose results are being written.
  struct OpenInput {
    InputWriter writer;
    bool is_abandoned = false;  // its file cannot be written
  };

  struct Written {
    Piece piece{};
    std::string refusal{};  // why the whole input's result cannot be written
    std::string sample{};   // of the input, with its last result
  };

  Written write(const ClipResult& result) {
    const JournalEntry& entry = *output_->pending()[result.file];
    std::unique_ptr<OpenInput>& input = inputs_[result.file];
    if (result.starts_file) {
      InputWriter::FileOpener open_file;
      if (writer_.has(SONO_FILE_PER_INPUT)) open_file = [&] { return output_->open_file(entry); };
      input = std::make_unique<OpenInput>(InputWriter(writer_, open_file));
    }
    Written written;
    try {
      if (!input->is_abandoned) written.piece = input->writer.write(result);
      if (written.piece.file) output_->inspect(entry, written.piece);
    } catch (const WriteError& error) {
      if (!is_about_name(error)) throw;
      input->is_abandoned = true;
      written = {.refusal = error.what()};
    }
    if (result.ends_file) {
      input.reset();
      if (!entry.path.empty()) written.sample = sample_of(entry.file);  // now, while the file is in the page cache
    }
    return written;
  }

  void deliver(const ClipResult& result, const Written& written) {
    JournalEntry& entry = *output_->pending()[result.file];
    if (result.starts_file) header_differs_ = false;
    if (!header_differs_ && !output_->add(entry, written.piece)) {
      header_differs_ = true;
      refuse(entry, "gives other columns than earlier files gave; fix the reader's rate, channels and clip");
    }
    for (const std::string& remark : result.remarks) note_warning(entry, reader_name_, remark);
    if (written.piece.error) note_failure(entry, *written.piece.error, &result);
    if (!written.refusal.empty()) refuse(entry, written.refusal);

    if (result.ends_file) {
      entry.sample = written.sample;
      try {
        output_->end(entry, written.piece);
      } catch (const WriteError& error) {
        if (!is_about_name(error)) throw;
        refuse(entry, error.what());
        output_->end(entry, {});
      }
    }
    if (const auto now = std::chrono::steady_clock::now(); now - flushed_ > flush_interval) {
      flushed_ = now;
      output_->flush();
    }
  }

  void refuse(JournalEntry& entry, const std::string& cause) const {
    note_failure(entry, {writer_.node().name, cause, writer_.node().type->name}, nullptr);
  }

  std::string reader_name_;
  WriterNode writer_;
  RunOutput* output_;
  std::vector<std::unique_ptr<OpenInput>> inputs_;  // for each pending one

  // Only `deliver` uses these.
  bool header_differs_ = false;  // of the current input
  std::chrono::steady_clock::time_point flushed_{};
};

}  // namespace

OutputPaths output_paths(const GraphNode& writer, const Inputs& inputs, const fs::path& output, Shard shard) {
  const std::string extension = extension_of(*writer.type);
  if (writer.type->has(SONO_FILE_PER_INPUT)) {
    if (output.empty()) throw UsageError("{} output is a file for each input; name a folder with -o", extension);
    std::error_code error;
    const bool is_one_file = inputs.paths.size() == 1 && shard.is_whole() && !fs::is_directory(output, error) &&
                             output.extension() == fs::path("a" + extension).extension();
    if (!is_one_file && fs::exists(output, error) && !fs::is_directory(output, error))
      throw UsageError("{} is not a folder, but {} output is a file for each input", output.string(), extension);
    return {output, !is_one_file, shard};
  }
  if (fs::is_directory(output) || (!output.empty() && !output.has_filename()))
    throw UsageError("{} is a folder, but {} output is one file", output.string(), extension);
  if (!shard.is_whole() && !writer.type->has(SONO_STREAMS))
    throw UsageError("shards of {} could not be merged, since it does not declare SONO_STREAMS", writer.type->name);
  return {output == "/dev/stdout" ? "" : output, false, shard};
}

void try_writer(const CompiledModels& compiled_models, const GraphNode& writer) {
  // Nothing tells other people's writers that a record may be made up.
  if (!writer.type->is_bundled || !writer.type->has(SONO_STREAMS)) return;
  const Spec& spec = compiled_models.usual_output();
  const Batch value(spec, 1, 1);
  std::fill_n(value.all().data, value.size(), 0.0F);
  const sono_layout layout{.rate = 1, .channels = 0, .length = 1, .clip_length = 1};
  WriterNode node(writer, compiled_models.model().labels);
  const Piece piece = InputWriter(node).write(
      {.recording = std::make_shared<Recording>(Recording::of_audio("trial", layout)), .spec = &spec, .value = value});
  if (piece.error) throw UsageError("{}", piece.error->what());
}

std::unique_ptr<RunOutput> open_output(const CompiledModels& compiled_models, const GraphNode& writer,
                                       const Inputs& inputs, const OutputPaths& paths, const OutputGuard& guard) {
  const NodeType& type = *writer.type;
  const bool per_input = type.has(SONO_FILE_PER_INPUT);
  const std::string task =
      digest(fmt::format("{}{} {} {}", compiled_models.digest(), type.name, to_toml(type.declared(), writer.settings),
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
  return RunOutput::open(std::move(request), guard);
}

RunSummary run_files(CompiledModels& compiled_models, const GraphNode& writer, RunOutput& output) {
  Run run(compiled_models.model(), writer, output);
  std::vector<std::string> paths;
  for (const JournalEntry* entry : output.pending()) paths.push_back(entry->file);
  {
    console::Progress progress("run", std::ssize(paths), "files");
    const auto prepare = [&](const ClipResult& result) {
      if (result.ends_file) progress.advance(1);
      return run.prepare(result);
    };
    stream_by_file(compiled_models, paths, prepare, {.in_blocks = writer.type->has(SONO_STREAMS)});
  }
  return output.finish();
}

RunSummary run_live(CompiledModels& compiled_models, const GraphNode& writer, int descriptor, const PcmFormat& format) {
  if (!writer.type->has(SONO_STREAMS) || writer.type->has(SONO_FILE_PER_INPUT))
    throw UsageError("{} cannot write results as they arrive; csv and jsonl can", writer.type->name);
  const OutputGuard guard(false);
  const auto output = RunOutput::open({.paths = {}, .entries = {{.file = "-"}}}, guard);
  Run run(compiled_models.model(), writer, *output);
  stream_live(compiled_models, descriptor, format, [&](const ClipResult& result) {
    run.prepare(result)();
    output->flush();
  });
  return output->finish();
}

}  // namespace sonoflow
