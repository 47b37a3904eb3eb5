#include "engine/cli/training.hpp"
#include "engine/experiment/experiment.hpp"
#include "engine/experiment/sweep.hpp"
#include "engine/report/comparison.hpp"
#include "engine/storage/own_files.hpp"

namespace sonoflow::cli {
namespace {

class Crossval {
 public:
  Crossval(const Options& options, const Registry& registry)
      : options_(options),
        command_(options, registry),
        sweep_(options.graph, options.sweeps, options.assignments, options.seed),
        graphs_(load_graphs()),
        comparison_(sweep_.names),
        results_(OwnFiles::in(options.output, "crossval", *options.guard)) {
    load_studies();
    results_.reserve(output_paths());
    for (std::size_t i = 0; i < graphs_.size() && graphs_.size() > 1; ++i)
      const Experiment check(graphs_[i], study_of(i));
  }

  Index prepare() const {
    for (std::size_t i = 0; i < graphs_.size(); ++i) Experiment(graphs_[i], study_of(i)).load(command_.training(0, ""));
    return static_cast<Index>(training_count());
  }

  void run() {
    const std::size_t trainings = training_count();
    std::size_t training = 0;
    for (std::size_t i = 0; i < graphs_.size(); ++i) {
      const SweepPoint& point = sweep_.points[i];
      const Study& study = study_of(i);
      std::vector<Split> own;
      for (const Split& split : splits_of(study)) {
        if (options_.shard.takes_piece(training++, trainings)) own.push_back(split);
      }
      if (own.empty()) continue;
      if (!sweep_.is_single()) console::note(fmt::format("[{} of {}] {}", i + 1, graphs_.size(), point.folder));
      Experiment experiment(graphs_[i], study);
      console::note(experiment.clip_set().summary());
      experiment.load(command_.training(point.seed, folder_of(point) / ".progress"));
      experiment.complete(own);
      if (options_.shard.is_whole()) write_reports(point, study, experiment);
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

  std::vector<Graph> load_graphs() {
    std::vector<Graph> graphs;
    for (const SweepPoint& point : sweep_.points) {
      graphs.push_back(command_.graph(point.graph, point.assignments));
      if (graphs.back().takes_several_labels() == graphs[0].takes_several_labels()) continue;
      throw UsageError(
          "of {} and {}, one takes several labels for a clip, and the other just one. Their scores are of different "
          "examples and cannot be compared; cross-validate each alone",
          sweep_.points[0].folder, point.folder);
    }
    return graphs;
  }

  /// A study depends on the reader's settings, since annotated recordings are cut into windows as long as its clips.
  static std::string reader_of(const Graph& graph) {
    const GraphNode& reader = graph.nodes[0];
    return fmt::format("{}\n{}", reader.type->name, to_toml(reader.type->declared(), reader.settings));
  }

  void load_studies() {
    for (const Graph& graph : graphs_) {
      if (studies_.contains(reader_of(graph))) continue;
      Study& study = studies_.emplace(reader_of(graph), command_.study(graph)).first->second;
      study.divide();
      console::note("cross-validating on " + study.description);
    }
  }

  const Study& study_of(std::size_t point) const { return studies_.at(reader_of(graphs_[point])); }

  static std::vector<Split> splits_of(const Study& study) {
    std::vector<Split> splits = study.folds;
    if (study.test) splits.push_back(*study.test);
    return splits;
  }

  std::size_t training_count() const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < graphs_.size(); ++i) count += study_of(i).folds.size() + (study_of(i).test ? 1 : 0);
    return count;
  }

  std::vector<fs::path> output_paths() const {
    std::vector<fs::path> paths = sweep_.is_single() ? std::vector<fs::path>() : Comparison::paths(options_.output);
    for (std::size_t i = 0; i < graphs_.size(); ++i) {
      const fs::path folder = folder_of(sweep_.points[i]);
      std::ranges::copy(report_paths(folder), std::back_inserter(paths));
      if (study_of(i).test) std::ranges::copy(report_paths(folder / "test"), std::back_inserter(paths));
    }
    return paths;
  }

  void write_files(const std::vector<ReportFile>& files, const fs::path& folder) {
    for (const auto& [name, bytes] : files) results_.write(folder / name, bytes);
  }

  void write_reports(const SweepPoint& point, const Study& study, const Experiment& experiment) {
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
    const Report development = written(study.folds, options_.study.data, study.description, study.fold_audit, folder);
    std::optional<Report> test;
    if (study.test) {
      const std::string& source = options_.study.test.empty() ? options_.study.data : options_.study.test;
      test = written({*study.test}, source, study.test_description, study.test_audit, folder / "test");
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
  std::vector<Graph> graphs_;             // for each point
  std::map<std::string, Study> studies_;  // by reader
  Comparison comparison_;
  OwnFiles results_;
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
