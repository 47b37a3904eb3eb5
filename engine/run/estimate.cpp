#include "engine/run/estimate.hpp"

#include <sys/resource.h>

#include <deque>
#include <numeric>
#include <sonoflow/random.hpp>

#include "engine/run/run_setup.hpp"

namespace sonoflow {
namespace {

/// Of this process and of the decoders that it has run.
double processor_seconds() {
  double seconds = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime})
      seconds += static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  }
  return seconds;
}

/// Runs inputs through the model and its writers, and throws the bytes away.
class TrialRun {
 public:
  TrialRun(RunSetup& setup, const Inputs& inputs)
      : setup_(&setup), inputs_(&inputs), sizes_(inputs.sizes()), input_writers_(setup.outputs.size()) {
    for (const ChosenOutput& output : setup.outputs) writers_.emplace_back(output.writer, setup.model.labels);
  }

  /// Does the inputs at these positions, with at most `most_parts` of each if the writers allow that.
  void run(std::span<const Index> positions, Index most_parts) {
    std::vector<std::string> paths;
    for (const Index position : positions) paths.push_back(inputs_->paths[position]);
    const bool can_break_off = setup_->writes_blocks();
    stream(setup_->compiled_models(), paths, [&](const ClipResult& result) { count(result, positions[result.file]); },
           {.in_blocks = can_break_off, .most_per_file = can_break_off ? most_parts : INT64_MAX});
  }

  double all_input_bytes() const { return std::accumulate(sizes_.begin(), sizes_.end(), 0.0); }

  // Of what has been run.
  Index failed_files = 0;
  double input_bytes = 0, audio_seconds = 0, output_bytes = 0;

 private:
  void count(const ClipResult& result, Index position) {
    std::unique_ptr<InputWriter>& writer = input_writers_[result.output];
    if (result.starts_file) {
      WriterNode& node = writers_[result.output];
      InputWriter::FileOpener open_file;
      if (node.has(SONO_FILE_PER_INPUT)) open_file = [] { return std::make_shared<OutputFile>("/dev/null"); };
      writer = std::make_unique<InputWriter>(node, open_file);
    }
    if (writer->write(result).error) file_has_failed_ = true;
    if (!result.ends_file) return;
    output_bytes += static_cast<double>(writer->bytes_written());
    if (result.output + 1 < writers_.size()) return;

    const auto samples = static_cast<double>(result.end_sample);
    const double share = samples > 0 ? samples / static_cast<double>(result.recording->length) : 1;
    input_bytes += share * static_cast<double>(sizes_[position]);
    audio_seconds += result.recording->seconds(result.end_sample);
    if (std::exchange(file_has_failed_, false)) ++failed_files;
  }

  RunSetup* setup_;
  const Inputs* inputs_;
  std::vector<Index> sizes_;
  std::deque<WriterNode> writers_;
  std::vector<std::unique_ptr<InputWriter>> input_writers_;
  bool file_has_failed_ = false;
};

}  // namespace

Estimate estimate_run(const RunOptions& options, const Registry& registry) {
  constexpr auto long_enough = std::chrono::seconds(2);
  constexpr double seconds_per_hour = 3600;
  RunSetup setup(options, registry);
  if (is_live(options)) throw UsageError("results of raw samples are written as they arrive; --estimate needs files");
  const Inputs inputs = setup.find_inputs();
  setup.compiled_models(inputs.paths);  // before the clock starts
  std::vector<Index> order(inputs.paths.size());
  std::iota(order.begin(), order.end(), 0);
  Random(0).shuffle(order);

  TrialRun trial(setup, inputs);
  Index sampled = 0;
  const double processor_start = processor_seconds();
  const auto deadline = std::chrono::steady_clock::now() + long_enough;
  // Rounds grow, in files and in clips of each, so that a slow graph still ends soon.
  for (Index round = 2; sampled < std::ssize(order) && std::chrono::steady_clock::now() < deadline; round *= 2) {
    const Index count = std::min(round, std::ssize(order) - sampled);
    trial.run(std::span(order).subspan(sampled, count), round);
    sampled += count;
  }
  if (trial.failed_files == sampled)
    throw Error(fmt::format("all {} sampled files failed; run one to see why", sampled));

  const double scale = trial.all_input_bytes() / trial.input_bytes;
  return {.files = std::ssize(order),
          .sampled = sampled,
          .failed = trial.failed_files,
          .input_bytes = trial.all_input_bytes(),
          .audio_hours = scale * trial.audio_seconds / seconds_per_hour,
          .core_hours = scale * (processor_seconds() - processor_start) / seconds_per_hour,
          .output_bytes = scale * trial.output_bytes};
}

}  // namespace sonoflow
