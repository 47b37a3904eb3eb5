#include "engine/run/run.hpp"

#include <deque>

#include "engine/run/input_result.hpp"
#include "engine/run/input_tally.hpp"
#include "engine/run/notes.hpp"
#include "engine/run/run_setup.hpp"
#include "engine/runtime/live.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

/// A kill loses at most this much work that has been delivered.
constexpr auto flush_interval = std::chrono::milliseconds(10);

/// An input that some output lacks.
struct PendingInput {
  std::vector<JournalEntry*> entries;  // for each output; null where it is done

  const std::string& file() const {
    return (*std::ranges::find_if(entries, [](const JournalEntry* entry) { return entry != nullptr; }))->file;
  }
};

std::optional<double> threshold_of(GraphNode writer) {
  const Setting* threshold = writer.setting("threshold");
  return threshold != nullptr && !threshold->text ? std::optional(threshold->number) : std::nullopt;
}

/// Opening an input's own file takes over the hidden one that a crash left, and dropping it removes that.
void remove_partial_file(const RunOutput& output, const JournalEntry& entry) {
  try {
    output.open_file(entry);
  } catch (const WriteError& error) {
    notify::warn(error.what());
  }
}

class Run final : public CrashLog {
 public:
  Run(RunSetup& setup, std::vector<std::unique_ptr<RunOutput>> outputs) : setup_(&setup), outputs_(std::move(outputs)) {
    for (const ChosenOutput& chosen : setup.outputs) {
      writers_.emplace_back(chosen.writer, setup.model.labels);
      thresholds_.push_back(threshold_of(chosen.writer));
    }
    for (const auto& output : outputs_) output->begin();
    find_pending();
  }

  RunResult run_files() {
    std::vector<std::string> paths;
    std::ranges::transform(pending_, std::back_inserter(paths), &PendingInput::file);
    try {
      notify::Progress progress("run", std::ssize(paths), "files");
      const ActivityScope logging({.log = this});
      const auto open_receiver = [&](Index file) {
        return std::make_unique<Receiver>(*this, pending_[file], &progress);
      };
      stream_by_file(setup_->compiled_models(), paths, open_receiver, {.in_blocks = setup_->writes_blocks()});
    } catch (const WriteError&) {
      throw;
    } catch (...) {
      flush();  // so that a run which is stopped keeps all that it has delivered
      throw;
    }
    return finish();
  }

  RunResult run_live(int descriptor, const PcmFormat& format) {
    Receiver receiver(*this, pending_[0], nullptr);
    const ActivityScope reading({.file = "standard input"});
    stream_live(setup_->compiled_models(), descriptor, format, [&](ClipResult result) {
      receiver.take(std::move(result));
      receiver.deliver();
      flush();
    });
    return finish();
  }

  bool record(const Activity& activity, int signal) const noexcept override {
    bool is_recorded = false;
    for (const PendingInput& input : pending_) {
      if (input.file() != activity.file) continue;
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        if (input.entries[i] != nullptr && outputs_[i]->record_crash(*input.entries[i], activity, signal))
          is_recorded = true;
      }
    }
    return is_recorded;
  }

 private:
  /// Takes one input's results to the outputs that lack it.
  class Receiver final : public FileReceiver {
   public:
    Receiver(Run& run, const PendingInput& input, notify::Progress* progress)
        : run_(&run),
          input_(&input),
          progress_(progress),
          results_(input.entries.size()),
          counted_output_(run.output_to_count(input)),
          tally_(run.setup_->model.labels, run.thresholds_[counted_output_]) {
      const std::string& reader = run.setup_->model.graph.nodes[0].name;
      for (std::size_t i = 0; i < results_.size(); ++i) {
        if (input.entries[i] != nullptr)
          results_[i] = std::make_unique<InputResult>(run.writers_[i], *run.outputs_[i], *input.entries[i], reader);
      }
    }

    Handling handling(std::size_t output) const override {
      if (!results_[output]) return Handling::skips;
      return results_[output]->holds_back() ? Handling::holds_back : Handling::disposes;
    }

    void take(ClipResult result) override {
      const std::size_t output = result.output;
      if (output == counted_output_) {
        // Every result is reported, though only files are counted, so that even a long file can be stopped.
        if (progress_ != nullptr) progress_->advance(result.ends_file ? 1 : 0);
        tally_.add(result);
        is_uncounted_ = result.ends_file;
      }
      tally_.count_if_dropped(result);
      results_[output]->take(std::move(result));
    }

    void deliver() override {
      for (const std::unique_ptr<InputResult>& result : results_) {
        if (!result) continue;
        if (const std::optional<NodeError> failure = result->deliver()) show(*failure);
      }
      if (std::exchange(is_uncounted_, false)) tally_.add_to(run_->analysed_);
      if (std::chrono::steady_clock::now() - run_->flushed_ > flush_interval) run_->flush();
    }

   private:
    /// Outputs that fail for the same cause show it once.
    void show(const NodeError& failure) {
      if (std::exchange(shown_failure_, failure.what()) == failure.what()) return;
      notify::error(fmt::format("{}: {}", input_->file(), failure.what()));
    }

    Run* run_;
    const PendingInput* input_;
    notify::Progress* progress_;
    std::vector<std::unique_ptr<InputResult>> results_;  // for each output
    std::size_t counted_output_;
    InputTally tally_;
    bool is_uncounted_ = false;  // the tally is complete, but not yet in the summary
    std::string shown_failure_;
  };

  void find_pending() {
    std::map<Index, PendingInput> by_position;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      for (JournalEntry* entry : outputs_[i]->pending()) {
        if (fail_if_crashed(i, *entry)) continue;
        std::vector<JournalEntry*>& entries = by_position[entry->position].entries;
        entries.resize(outputs_.size());
        entries[i] = entry;
      }
    }
    for (auto& [position, input] : by_position) pending_.push_back(std::move(input));
  }

  /// The writer, or a node that the output depends on; null if it has none of that name.
  const GraphNode* node_of_output(std::size_t output, const std::string& name) const {
    const ChosenOutput& chosen = setup_->outputs[output];
    if (chosen.writer.name == name) return &chosen.writer;
    const Graph& graph = setup_->model.graph;
    const NodeSet used = graph.upstream({chosen.link.node});
    for (int node = 0; node < graph.size(); ++node) {
      if (used[node] && graph.nodes[node].name == name) return &graph.nodes[node];
    }
    return nullptr;
  }

  /// Ends an input's result as a failure, if a node of this output crashed on it and has not been rebuilt since.
  bool fail_if_crashed(std::size_t output, JournalEntry& entry) {
    for (const Crash* crash : outputs_[output]->earlier_crashes(entry)) {
      const GraphNode* node = node_of_output(output, crash->node);
      if (node == nullptr || hash64(node->type->library_version) != crash->plugin) continue;
      const std::string cause = fmt::format("crashed in an earlier run ({}), and is tried again once {} has changed",
                                            crash_name(crash->signal), node->type->library.filename().string());
      const NodeError error(node->name, cause, node->title());
      notify::error(fmt::format("{}: {}", entry.file, error.what()));
      note_failure(entry, error, nullptr);
      outputs_[output]->keep_crash(*crash);
      if (writers_[output].has(SONO_FILE_PER_INPUT)) remove_partial_file(*outputs_[output], entry);
      outputs_[output]->end(entry, {});
      return true;
    }
    return false;
  }

  /// Of the outputs that lack the input, the first with scores, or else the first.
  std::size_t output_to_count(const PendingInput& input) const {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (input.entries[i] == nullptr) continue;
      if (InputTally::has_scores(setup_->compiled_models().usual_output(i), setup_->model.labels)) return i;
      if (!first) first = i;
    }
    return first.value_or(0);
  }

  void flush() {
    flushed_ = std::chrono::steady_clock::now();
    for (const auto& output : outputs_) output->flush();
  }

  /// An output that cannot be put in place does not hold the others back.
  RunResult finish() {
    std::vector<OutputSummary> summaries;
    std::exception_ptr first_error;
    for (const auto& output : outputs_) {
      try {
        summaries.push_back(output->finish());
      } catch (const Error&) {
        if (!first_error) first_error = std::current_exception();
      }
    }
    if (first_error) std::rethrow_exception(first_error);
    RunResult summary = summarize_outputs(summaries);
    summary.audio_hours = analysed_.audio_hours;
    summary.clips_by_label = analysed_.clips_by_label;
    summary.dropped_clips = analysed_.dropped_clips;
    return summary;
  }

  RunSetup* setup_;
  std::vector<PendingInput> pending_;

  // For each output.
  std::vector<std::unique_ptr<RunOutput>> outputs_;
  std::deque<WriterNode> writers_;
  std::vector<std::optional<double>> thresholds_;

  // Only the receiver whose turn it is uses these.
  RunResult analysed_;
  std::chrono::steady_clock::time_point flushed_{};
};

RunResult run_on_standard_input(const RunOptions& options, RunSetup& setup, const OutputGuard& guard) {
  if (options.inputs != std::vector<std::string>{"-"} || options.pcm.empty())
    throw UsageError("raw samples need - as the only input, and their format, such as --pcm s16le:44100:2");
  if (!Shard::parse_or_whole(options.shard).is_whole() || !options.output.empty())
    throw UsageError("results of raw samples go to standard output as they arrive; -o and --shard need files");
  if (setup.outputs.size() > 1)
    throw UsageError("results of raw samples go to standard output, which takes one output; choose it with --tap");
  const PcmFormat format = PcmFormat::parse(options.pcm);
  const NodeType& writer = *setup.outputs[0].writer.type;
  if (!writer.has(SONO_STREAMS) || writer.has(SONO_FILE_PER_INPUT))
    throw UsageError(fmt::format("{} cannot write results as they arrive; csv and jsonl can", writer.name));

  std::vector<std::unique_ptr<RunOutput>> outputs;
  outputs.push_back(RunOutput::open({.paths = {}, .entries = {{.file = "-"}}}, guard));
  return Run(setup, std::move(outputs)).run_live(STDIN_FILENO, format);
}

}  // namespace

bool is_live(const RunOptions& options) { return contains(options.inputs, "-") || !options.pcm.empty(); }

RunResult run_model(const RunOptions& options, const Registry& registry, OutputGuard& guard) {
  RunSetup setup(options, registry);
  if (is_live(options)) return run_on_standard_input(options, setup, guard);
  const Inputs inputs = setup.find_inputs();
  const std::vector<OutputPaths> paths = setup.output_paths(inputs, Shard::parse_or_whole(options.shard));
  RunResult summary = Run(setup, setup.open_outputs(inputs, paths, guard)).run_files();
  summary.skipped = inputs.skipped;
  summary.file_kind = setup.compiled_models().reader().file_kind();
  return summary;
}

}  // namespace sonoflow
