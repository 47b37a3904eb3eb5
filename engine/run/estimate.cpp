#include "engine/run/estimate.hpp"

#include <sys/resource.h>

#include <numeric>
#include <sonoflow/random.hpp>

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

}  // namespace

Estimate::Estimate(CompiledModels& compiled_models, const GraphNode& writer, const Inputs& inputs) {
  constexpr auto long_enough = std::chrono::seconds(2);
  const std::vector<Index> sizes = inputs.sizes();
  std::vector<Index> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  Random(0).shuffle(order);
  input_bytes = std::accumulate(sizes.begin(), sizes.end(), 0.0);

  WriterNode node(writer, compiled_models.model().labels);
  InputWriter::FileOpener open_file;
  if (node.has(SONO_FILE_PER_INPUT)) open_file = [] { return std::make_shared<OutputFile>("/dev/null"); };
  std::optional<InputWriter> input_writer;
  double written_bytes = 0;
  const bool streams = writer.type->has(SONO_STREAMS);  // only then can a file be broken off
  double sampled_bytes = 0, sampled_seconds = 0;
  const double processor_start = processor_seconds();
  const auto start = std::chrono::steady_clock::now();
  // Rounds grow, in files and in clips of each, so that a slow graph still ends soon.
  for (Index round = 2; sampled < std::ssize(order) && std::chrono::steady_clock::now() - start < long_enough;
       round *= 2) {
    std::vector<std::string> paths;
    for (Index i = sampled; i < std::min(sampled + round, std::ssize(order)); ++i)
      paths.push_back(inputs.paths[order[i]]);
    bool file_failed = false;
    const auto count = [&](const ClipResult& result) {
      if (result.starts_file) input_writer.emplace(node, open_file);
      if (!input_writer) return;
      file_failed = input_writer->write(result).error.has_value() || (file_failed && !result.starts_file);
      if (!result.ends_file) return;
      written_bytes += static_cast<double>(input_writer->bytes_written());
      const auto samples = static_cast<double>(result.end_sample);
      const double share = samples > 0 ? samples / static_cast<double>(result.recording->length) : 1;
      sampled_bytes += share * static_cast<double>(sizes[order[sampled + result.file]]);
      sampled_seconds += result.recording->seconds(result.end_sample);
      failed += file_failed ? 1 : 0;
    };
    stream(compiled_models, paths, count, {streams, streams ? round : INT64_MAX});
    sampled += std::ssize(paths);
  }
  if (failed == sampled) throw Error("all {} sampled files failed; run one to see why", sampled);
  const double scale = input_bytes / sampled_bytes;
  audio_hours = scale * sampled_seconds / 3600;
  core_hours = scale * (processor_seconds() - processor_start) / 3600;
  output_bytes = scale * written_bytes;
}

}  // namespace sonoflow
