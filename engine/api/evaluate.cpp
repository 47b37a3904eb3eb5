#include "engine/api/command_text.hpp"
#include "engine/api/crossval.hpp"
#include "engine/api/loaded_model.hpp"
#include "engine/data/examples.hpp"
#include "engine/report/node_table.hpp"
#include "engine/report/report.hpp"
#include "engine/storage/own_files.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

EvaluateResult evaluate_model(const EvaluateOptions& options, CallContext& context) {
  if (options.output.empty()) throw UsageError("-o must name a folder");
  LoadedModel loaded(options.model, options.settings, "", context.registry);
  const Model& model = loaded.model();
  if (!model.is_trained())
    throw UsageError(
        fmt::format("{} is a graph, not a model; `sonoflow train` makes one. A graph whose weights are all given only "
                    "needs to list its `classes`",
                    options.model));
  const Reader& reader = loaded.reader();
  DataRequest reading = options.reading;
  reading.purpose = Purpose::evaluation;
  reading.suit(model.graph);
  reading.normal_in_training = model.normal_labels;
  const auto [dataset, recordings, window] = probe_examples(load_dataset(options.data, reader, reading), reader);
  context.guard.protect_paths(model.files_read());
  context.guard.protect({options.data});
  context.guard.protect(dataset.paths());
  context.guard.protect(dataset.files_read);
  const std::string& part = dataset.findings.part;
  const std::string split = part.empty() ? "all of the data" : fmt::format("the data's {} part", part);
  Report report{fmt::format("{} on {}", options.model, options.data), split,
                dataset.marks_anomalies ? dataset.labels : model.labels};
  report.finds_anomalies = dataset.marks_anomalies;
  std::vector<Prediction>& predictions = report.systems.emplace_back().predictions;
  const std::vector<int> positions = label_positions(dataset.labels, report.labels, "the model");
  for (const Example& example : dataset.examples)
    predictions.push_back({relabelled(example, positions), "", {}, dataset.several_labels()});
  if (dataset.marks_anomalies) require_both_conditions(dataset, dataset.development_rows());
  OwnFiles results = OwnFiles::in(options.output, "evaluate", context.guard);
  results.reserve(report_paths(options.output));

  const Network network(model.graph, recordings[0].spec, std::ssize(model.labels), NodeSet(model.graph.size(), true));
  report.nodes = node_table(network);
  report.graph = model.graph.to_toml();
  report.command = command_text(options, context.options);
  auto prediction = predictions.begin();
  loaded.open_gates();
  loaded.classify(LoadedModel::Files::of(recordings), [&](const Decision& decision) {
    for (const std::string& warning : decision.warnings) notify::warn(prediction->example.path + ": " + warning);
    prediction->probabilities = decision.scores;
    ++prediction;
  });
  for (const auto& [name, bytes] : report_files(report)) results.write(fs::path(options.output) / name, bytes);
  return {metrics_of(report), score_table(report)};
}

}  // namespace

EvaluateResult evaluate(const EvaluateOptions& options, const CallOptions& call) {
  EvaluateResult result;
  with_context(call, [&](CallContext& context) { result = evaluate_model(options, context); });
  return result;
}

}  // namespace sonoflow
