// `train`, `crossval` and `evaluate`.
#include <cmath>

#include "engine/cli/commands.hpp"

namespace sonoflow::cli {
namespace {

TrainOptions train_options(const Options& options) {
  TrainOptions training = options.crossval.training;
  training.graph = options.graph;
  training.output = options.output;
  training.settings = options.assignments;
  return training;
}

void note_reports(const Options& options, const char* files) {
  options.call.observer->note(fmt::format("wrote {} in {}", files, options.output));
}

constexpr const char* report_names = "metrics.json, predictions.csv and report.html";

}  // namespace

CrossvalOptions crossval_options(const Options& options) {
  CrossvalOptions crossval = options.crossval;
  crossval.training = train_options(options);
  if (!options.shard.is_whole()) crossval.shard = fmt::format("{}/{}", options.shard.index, options.shard.count);
  return crossval;
}

ExitCode train(const Options& options) {
  const TrainResult result = sonoflow::train(train_options(options), options.call);
  std::string outcome =
      fmt::format("training loss {:.3f} at first, {:.3f} at last", result.first_loss, result.last_loss);
  if (std::isnan(result.first_loss)) outcome = "the graph has no loss, so its weights are kept as they are";
  options.call.observer->note(fmt::format("wrote {}; {}", options.output, outcome));
  return all_done;
}

ExitCode crossval(const Options& options) {
  const CrossvalResult result = sonoflow::crossval(crossval_options(options), options.call);
  if (result.points.empty()) return all_done;
  fmt::print("{}", result.table);
  std::fflush(stdout);
  note_reports(options, result.points[0].folder.empty() ? report_names : "comparison.csv and report.html");
  return all_done;
}

ExitCode evaluate(const Options& options) {
  const TrainOptions& data = options.crossval.training;
  const EvaluateOptions evaluation{.model = options.graph,
                                   .data = data.data,
                                   .output = options.output,
                                   .settings = options.assignments,
                                   .reading = data.reading};
  fmt::print("{}", sonoflow::evaluate(evaluation, options.call).table);
  std::fflush(stdout);
  note_reports(options, report_names);
  return all_done;
}

}  // namespace sonoflow::cli
