#include "engine/api/engine.hpp"
#include "engine/cli/commands.hpp"
#include "engine/data/examples.hpp"
#include "engine/report/node_table.hpp"
#include "engine/report/report.hpp"
#include "engine/storage/own_files.hpp"
#include "engine/support/console.hpp"

namespace sonoflow::cli {

ExitCode evaluate(const Options& options, const Registry& /*registry*/) {
  const Pipeline pipeline(options.graph, {options.assignments, options.plugins});
  const Model& model = pipeline.engine().model;
  if (!model.is_trained()) throw UsageError("{} is a graph, not a model; `sonoflow train` makes one", options.graph);
  const Reader reader(model.graph.nodes[0]);
  DataOptions reading = options.study.reading;
  reading.purpose = Purpose::evaluation;
  reading.several_labels = model.graph.takes_several_labels();
  const auto [dataset, recordings, window] = probe_examples(load_dataset(options.study.data, reader, reading), reader);
  options.guard->protect_paths(model.files_read());
  options.guard->protect({options.study.data});
  options.guard->protect(dataset.paths());
  options.guard->protect(dataset.files_read);
  const std::string& part = dataset.findings.part;
  const std::string split = part.empty() ? "all of the data" : fmt::format("the data's {} part", part);
  Report report{fmt::format("{} on {}", options.graph, options.study.data), split, model.labels};
  std::vector<Prediction>& predictions = report.systems.emplace_back().predictions;
  const std::vector<int> positions = label_positions(dataset.labels, model.labels, "the model");
  for (const Example& example : dataset.examples)
    predictions.push_back({relabelled(example, positions), "", {}, dataset.several_labels});
  OwnFiles results = OwnFiles::in(options.output, "evaluate", *options.guard);
  results.reserve(report_paths(options.output));

  const Network network(model.graph, audio_spec(recordings[0].layout), std::ssize(model.labels),
                        NodeSet(model.graph.size(), true));
  report.nodes = node_table(network);
  report.graph = model.graph.to_toml();
  report.command = options.reproduce("evaluate", options.graph, options.assignments, 0);
  {
    console::Progress progress("evaluate", std::ssize(dataset.examples), "files");
    auto prediction = predictions.begin();
    pipeline.engine().classify(recordings, [&](const Decision& decision) {
      for (const std::string& warning : decision.warnings) console::warn(prediction->example.path + ": " + warning);
      prediction++->probabilities = decision.scores;
      progress.advance();
    });
  }
  for (const auto& [name, bytes] : report_files(report)) results.write(fs::path(options.output) / name, bytes);
  print_report(report);
  console::note("wrote metrics.json, predictions.csv and report.html in " + options.output);
  return all_done;
}

}  // namespace sonoflow::cli
