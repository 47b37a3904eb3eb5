#include "engine/cli/commands.hpp"
#include "engine/data/inputs.hpp"
#include "engine/report/report.hpp"
#include "engine/runtime/stream.hpp"

namespace sonoflow::cli {
namespace {

int position_in_model(const std::string& label, const Model& model) {
  const auto found = std::ranges::find(model.labels, folded(label), folded);
  if (found == model.labels.end())
    throw Error("the model does not know the label \"{}\"; it has {}", label, fmt::join(model.labels, ", "));
  return static_cast<int>(found - model.labels.begin());
}

}  // namespace

ExitCode evaluate(const Options& options, const Registry& registry) {
  const Model model = load_model(options.graph, options.assignments, registry);
  if (!model.is_trained()) throw UsageError("{} is a graph, not a model; `sonoflow train` makes one", options.graph);
  const Reader reader(model.graph.nodes[0]);
  const Dataset dataset = load_dataset(options.data, reader);
  refuse_to_overwrite(ReportWriter::paths(options.output), {options.graph, options.data});
  Report report{fmt::format("{} on {}", options.graph, options.data), "all of the data", model.labels};
  std::vector<Prediction>& predictions = report.systems.emplace_back().predictions;
  report.graph = model.graph.to_toml();
  std::vector<int> positions;
  for (const std::string& label : dataset.labels) positions.push_back(position_in_model(label, model));
  for (const Example& example : dataset.examples) predictions.push_back({example.path, "", positions[example.label]});
  probe_all(dataset, reader);
  const ReportWriter writer(options.output);

  const Link decision = model.graph.decision();
  {
    console::Progress progress("evaluate", std::ssize(dataset.examples), "files");
    stream(model, decision, dataset.paths(), [&](const ClipResult& result) {
      if (!result.error.empty()) throw Error("{}: {}", result.recording->path, result.error);
      require_probabilities(*result.spec, std::ssize(model.labels), model.graph.nodes[decision.node].title());
      predictions[result.file].add(*result.spec, result.value.all());
      progress.advance(result.ends_file ? 1 : 0);
    });
  }
  writer.write(report);
  return all_done;
}

}  // namespace sonoflow::cli
