// `train` and `crossval`.
#include <set>

#include "engine/cli/commands.hpp"
#include "engine/data/inputs.hpp"
#include "engine/data/model.hpp"
#include "engine/report/report.hpp"
#include "engine/report/systems.hpp"
#include "engine/training/trainer.hpp"

namespace sonoflow::cli {
namespace {

constexpr int default_folds = 5;

Graph load_graph(const Options& options, const Registry& registry) {
  Model model = load_model(options.graph, options.assignments, registry);
  if (model.is_trained())
    console::note(fmt::format("training the graph of {} afresh, without its weights", options.graph));
  return std::move(model.graph);
}

Corpus load_corpus(const Options& options, Graph graph, const std::vector<fs::path>& outputs) {
  Dataset dataset = load_dataset(options.data, Reader(graph.nodes[0]));
  if (options.folds > 0) dataset.has_folds = false;
  refuse_to_overwrite(outputs, {options.graph, options.data});
  refuse_to_overwrite(outputs, dataset.paths());
  return {std::move(graph), std::move(dataset)};
}

Index bytes_in(double gigabytes) { return static_cast<Index>(gigabytes * 1e9); }

std::string describe_folds(const Dataset& dataset, std::size_t count) {
  if (dataset.has_folds) return fmt::format("the data's own {} folds", count);
  return fmt::format("{} folds, split by {}", count, dataset.has_groups ? "group" : "file");
}

/// Warns of what makes a fold's accuracy misleading.
void inspect(const Dataset& dataset, const Split& fold) {
  std::set<int> trained_labels;
  std::set<std::string> trained_groups, shared_groups, unknown_labels;
  for (const int row : fold.training) {
    trained_labels.insert(dataset.examples[row].label);
    trained_groups.insert(dataset.examples[row].group);
  }
  for (const int row : fold.held_out) {
    const Example& example = dataset.examples[row];
    if (!trained_labels.contains(example.label)) unknown_labels.insert(dataset.labels[example.label]);
    if (trained_groups.contains(example.group)) shared_groups.insert(example.group);
  }
  if (!unknown_labels.empty()) {
    console::warn(fmt::format("fold {} has no training files of {}", fold.name, fmt::join(unknown_labels, ", ")));
  }
  if (!shared_groups.empty()) {
    console::warn(fmt::format("fold {} shares {} group(s) with its training files; --folds N would keep groups whole",
                              fold.name, shared_groups.size()));
  }
}

}  // namespace

ExitCode train(const Options& options, const Registry& registry) {
  const Corpus corpus = load_corpus(options, load_graph(options, registry), {options.output, options.hold_out});
  if (options.output.empty()) throw UsageError("-o must name a file");
  {  // fail now rather than after training
    const OutputFile trial(options.output);
  }
  Split split{"", corpus.dataset.all_rows(), {}};
  if (!options.hold_out.empty()) {
    split = make_folds(corpus.dataset, default_folds)[0];
    std::string list;
    for (const int row : split.held_out) list += fs::absolute(corpus.recordings[row].path).string() + '\n';
    write_file(options.hold_out, list);
    console::note(fmt::format("holding out {} files, listed in {}", split.held_out.size(), options.hold_out));
  }
  Cache cache(options.cache, bytes_in(options.cache_gigabytes));
  const TrainingResult result =
      Trainer(corpus, {}, options.seed, cache, bytes_in(options.memory_gigabytes)).train({split})[0];
  OutputFile file(options.output);
  save_model(make_model(corpus.network, result.weights, corpus.dataset.labels), file);
  console::note(fmt::format("wrote {}; training loss {:.3f} at first, {:.3f} at last", options.output,
                            result.history.front().loss, result.history.back().loss));
  return all_done;
}

ExitCode crossval(const Options& options, const Registry& registry) {
  Graph graph = load_graph(options, registry);
  const int written_nodes = graph.size();
  const std::vector<System> systems = add_systems(graph);
  const Corpus corpus = load_corpus(options, std::move(graph), ReportWriter::paths(options.output));
  const Dataset& dataset = corpus.dataset;
  const ReportWriter writer(options.output);
  const std::vector<Split> folds = make_folds(dataset, options.folds > 0 ? options.folds : default_folds);
  Report report{fmt::format("{} on {}", options.graph, options.data), describe_folds(dataset, folds.size()),
                dataset.labels};
  Graph as_written = corpus.graph;
  as_written.nodes.resize(written_nodes);
  report.graph = as_written.to_toml();
  report.seed = options.seed;
  std::vector<Slot> outputs;
  for (const System& system : systems) {
    const Slot slot = outputs.emplace_back(corpus.network.slot(system.output));
    require_probabilities(corpus.network.spec(slot), std::ssize(dataset.labels), corpus.graph.nodes[slot.node].title());
    report.systems.push_back({system.name, std::vector<Prediction>(dataset.examples.size())});
  }
  console::note("cross-validating on " + report.split);
  for (const Split& fold : folds) inspect(dataset, fold);

  Cache cache(options.cache, bytes_in(options.cache_gigabytes));
  const Trainer trainer(corpus, outputs, options.seed, cache, bytes_in(options.memory_gigabytes));
  const std::vector<TrainingResult> results = trainer.train(folds);
  for (std::size_t i = 0; i < folds.size(); ++i) {
    report.folds.push_back(folds[i].name);
    report.histories.push_back(results[i].history);
    parallel_for(std::ssize(folds[i].held_out), [&](Index position) {
      const int row = folds[i].held_out[position];
      for (SystemResult& system : report.systems)
        system.predictions[row] = {dataset.examples[row].path, folds[i].name, dataset.examples[row].label};
      for (const int clip : corpus.clips_of({row})) {
        const std::vector<Batch> values = trainer.predict(results[i].weights, clip);
        for (std::size_t s = 0; s < outputs.size(); ++s)
          report.systems[s].predictions[row].add(corpus.network.spec(outputs[s]), values[s].all());
      }
    });
  }
  writer.write(report);
  return all_done;
}

}  // namespace sonoflow::cli
