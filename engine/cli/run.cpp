// `run` and `merge`.
#include "engine/cli/run.hpp"

#include "engine/run/estimate.hpp"
#include "engine/run/merge.hpp"
#include "engine/support/print_table.hpp"

namespace sonoflow::cli {
namespace {

/// To three significant digits.
std::string amount(double value, const char* unit) {
  constexpr int most_decimals = 6;
  const int magnitude = value > 0 ? static_cast<int>(std::floor(std::log10(value))) : 0;
  return fmt::format("{:.{}f} {}", value, std::clamp(2 - magnitude, 0, most_decimals), unit);
}

ExitCode exit_code_of(const RunResult& summary) {
  if (summary.failed == 0) return all_done;
  return summary.done > 0 || summary.has_rows ? some_inputs_failed : failed;
}

/// Such as "rain 120, birds 31", the commonest first.
std::string commonest_labels(const std::map<std::string, Index>& clips_by_label) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::pair<std::string, Index>> counts(clips_by_label.begin(), clips_by_label.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& count) { return count.second; });
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(counts.size(), most_shown); ++i)
    parts.push_back(fmt::format("{} {}", counts[i].first, counts[i].second));
  if (counts.size() > most_shown) parts.push_back(fmt::format("and {} other label(s)", counts.size() - most_shown));
  return fmt::to_string(fmt::join(parts, ", "));
}

ExitCode report(const RunResult& summary, Observer& observer, const std::string& more = "") {
  observer.note(fmt::format("files: {} done, {} failed{}", summary.done, summary.failed, more));
  if (summary.carried > 0)
    observer.note(fmt::format("the output also keeps an earlier run's results for {} file(s)", summary.carried));
  for (const std::string& list : summary.failure_lists) observer.note("failures and warnings are listed in " + list);
  if (summary.audio_hours > 0) observer.note("analysed in this run: " + amount(summary.audio_hours, "hours of audio"));
  if (summary.dropped_clips > 0) observer.note(fmt::format("clips dropped by a gate: {}", summary.dropped_clips));
  if (!summary.clips_by_label.empty()) observer.note("clips by label: " + commonest_labels(summary.clips_by_label));
  return exit_code_of(summary);
}

void print_estimate(const Estimate& estimate) {
  constexpr double gigabyte = 1e9;
  print_table({{"input", fmt::format("{} files, {}", estimate.files, amount(estimate.input_bytes / gigabyte, "GB"))},
               {"sample", fmt::format("{} files, of which {} failed", estimate.sampled, estimate.failed)},
               {"audio", amount(estimate.audio_hours, "hours")},
               {"time", amount(estimate.core_hours, "core-hours")},
               {"output", amount(estimate.output_bytes / gigabyte, "GB")}});
}

}  // namespace

RunOptions run_options(const Options& options) {
  return {.model = options.graph,
          .settings = options.assignments,
          .inputs = options.inputs,
          .pcm = options.pcm,
          .output = options.output,
          .taps = options.taps,
          .format = options.format,
          .writer_settings = options.writer_settings,
          .shard = fmt::format("{}/{}", options.shard.index, options.shard.count)};
}

ExitCode run(const Options& options) {
  const RunOptions wanted = run_options(options);
  if (options.estimate) {
    with_context(options.call, [&](CallContext& context) { print_estimate(estimate_run(wanted, context.registry)); });
    return all_done;
  }
  const RunResult summary = sonoflow::run(wanted, options.call);
  if (is_live(wanted)) return exit_code_of(summary);
  return report(summary, *options.call.observer,
                fmt::format(", {} skipped as not {}", summary.skipped, summary.file_kind));
}

ExitCode merge(const Options& options, CallContext& context) {
  if (options.output.empty()) throw UsageError("-o must name the output");
  context.guard.claim(options.output);
  return report(merge_shards(options.inputs, options.output, context.guard), *options.call.observer);
}

}  // namespace sonoflow::cli
