#include "engine/cli/training.hpp"
#include "engine/experiment/experiment.hpp"
#include "engine/experiment/sweep.hpp"
#include "engine/report/comparison.hpp"

namespace sonoflow::cli {
namespace {

class Crossval {
 public:
  Crossval(const Options& options, const Registry& registry)
      : options_(options),
        command_(options, registry),
        sweep_(options.graph, options.sweeps, options.assignments, options.seed),
        graphs_(load_graphs()),
        study_(command_.study(graphs_[0], output_paths())),
        comparison_(sweep_.names) {
    const OutputFile trial(report_paths(options.output)[0]);  // fail now rather than after training
    study_.divide();
    console::note("cross-validating on " + study_.description);
    for (std::size_t i = 0; i < graphs_.size() && graphs_.size() > 1; ++i) const Experiment check(graphs_[i], study_);
  }

  Index prepare() const {
    for (const Graph& graph : graphs_) Experiment(graph, study_).load(command_.training(0, ""));
    return std::ssize(graphs_) * (std::ssize(study_.folds) + (study_.test ? 1 : 0));
  }

  void run() {
    std::vector<Split> splits = study_.folds;
    if (study_.test) splits.push_back(*study_.test);
    for (std::size_t i = 0; i < graphs_.size(); ++i) {
      const SweepPoint& point = sweep_.points[i];
      std::vector<Split> own;
      for (std::size_t s = 0; s < splits.size(); ++s) {
        if (options_.shard.takes_piece(i * splits.size() + s, graphs_.size() * splits.size())) own.push_back(splits[s]);
      }
      if (own.empty()) continue;
      if (!sweep_.is_single()) console::note(fmt::format("[{} of {}] {}", i + 1, graphs_.size(), point.folder));
      Experiment experiment(graphs_[i], study_);
      console::note(experiment.corpus().summary());
      experiment.load(command_.training(point.seed, folder_of(point) / ".progress"));
      experiment.complete(own);
      if (options_.shard.is_whole()) write_reports(point, experiment);
    }
    if (!options_.shard.is_whole()) {
      console::note("this shard is done; when all are, the same command without --shard writes the reports");
    } else if (!sweep_.is_single()) {
      const std::string command =
          options_.reproduce("crossval", options_.graph, options_.assignments, options_.seed, options_.sweeps);
      write_files(comparison_.files(title(options_.graph, options_.study.data), command), options_.output);
      comparison_.print();
      console::note("wrote comparison.csv and report.html in " + options_.output);
    }
  }

 private:
  static std::string title(const std::string& graph, const std::string& data) { return graph + " on " + data; }
  fs::path folder_of(const SweepPoint& point) const { return fs::path(options_.output) / point.folder; }

  std::vector<Graph> load_graphs() const {
    std::vector<Graph> graphs;
    for (const SweepPoint& point : sweep_.points) {
      graphs.push_back(command_.graph(point.graph, point.assignments));
      if (graphs.back().nodes[0].type != graphs[0].nodes[0].type ||
          graphs.back().takes_several_labels() != graphs[0].takes_several_labels())
        throw UsageError("all points of a sweep must have the same type of reader, and take one label or all several");
    }
    return graphs;
  }

  std::vector<fs::path> output_paths() const {
    std::vector<fs::path> paths = sweep_.is_single() ? std::vector<fs::path>() : Comparison::paths(options_.output);
    for (const SweepPoint& point : sweep_.points) {
      for (const fs::path& folder : {folder_of(point), folder_of(point) / "test"})
        std::ranges::copy(report_paths(folder), std::back_inserter(paths));
    }
    return paths;
  }

  static void write_files(const std::vector<ReportFile>& files, const fs::path& folder) {
    for (const auto& [name, bytes] : files) write_file(folder / name, bytes);
  }

  void write_reports(const SweepPoint& point, const Experiment& experiment) {
    const auto written = [&](const std::vector<Split>& splits, const std::string& data, const std::string& description,
                             const Audit& audit, const fs::path& folder) {
      Report report = experiment.report(splits);
      report.title = title(point.graph, data) + (sweep_.is_single() ? "" : ": " + point.folder);
      report.split = description;
      report.audit = audit;
      report.command = options_.reproduce("crossval", point.graph, point.assignments, point.seed);
      write_files(report_files(report), folder);
      return report;
    };
    const fs::path folder = folder_of(point);
    const Report development =
        written(study_.folds, options_.study.data, study_.description, study_.fold_audit, folder);
    std::optional<Report> test;
    if (study_.test) {
      test =
          written({*study_.test}, options_.study.test, "the test set, after training on all of " + options_.study.data,
                  study_.test_audit, folder / "test");
    }
    if (!sweep_.is_single()) {
      comparison_.add(point.values, point.folder, development, test);
      console::note(headline(development));
      return;
    }
    print_report(development);
    if (test) print_report(*test, "test ");
    console::note("wrote metrics.json, predictions.csv and report.html in " + options_.output);
  }

  const Options& options_;
  TrainingCommand command_;
  Sweep sweep_;
  std::vector<Graph> graphs_;  // for each point
  Study study_;
  Comparison comparison_;
};

}  // namespace

Index prepare_crossval(const Options& options, const Registry& registry) {
  return Crossval(options, registry).prepare();
}

ExitCode crossval(const Options& options, const Registry& registry) {
  Crossval(options, registry).run();
  return all_done;
}

}  // namespace sonoflow::cli
