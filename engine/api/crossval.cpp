#include "engine/api/crossval.hpp"

#include "engine/api/command_text.hpp"
#include "engine/api/training_inputs.hpp"
#include "engine/data/shard.hpp"
#include "engine/experiment/experiment.hpp"
#include "engine/experiment/sweep.hpp"
#include "engine/report/comparison.hpp"
#include "engine/report/roc.hpp"
#include "engine/storage/own_files.hpp"

namespace sonoflow {
namespace {

void check_options(const CrossvalOptions& options) {
  if (options.training.output.empty()) throw UsageError("-o must name a folder");
  if (!options.training.hold_out.empty()) throw UsageError("crossval holds out each fold in turn, and writes no list");
  if (options.folds < 0 || options.folds == 1)
    throw UsageError(fmt::format("there must be two or more folds, not {}", options.folds));
}

constexpr const char* unknown_training =
    "the graph holds a trained model, and sonoflow cannot know its recordings; if it saw the test files, the scores "
    "are too high";

bool holds_models(const Graph& graph) { return std::ranges::any_of(graph.nodes, &GraphNode::is_of_model); }

class Crossval {
 public:
  Crossval(const CrossvalOptions& options, CallContext& context)
      : options_(options),
        training_(options.training),
        call_(context.options),
        shard_(Shard::parse_or_whole(options.shard)),
        inputs_(training_, context, options.folds, options.test),
        sweep_(training_.graph, options.sweeps, training_.settings, training_.seed),
        graphs_(load_graphs()),
        comparison_(sweep_.names),
        results_(OwnFiles::in(training_.output, "crossval", context.guard)) {
    if (std::ranges::any_of(graphs_, holds_models)) notify::warn(unknown_training);
    load_data();
    results_.reserve(output_paths());
    for (std::size_t i = 0; i < graphs_.size() && graphs_.size() > 1; ++i)
      const Experiment check(graphs_[i], data_of(i));
  }

  Index prepare() const {
    for (std::size_t i = 0; i < graphs_.size(); ++i) Experiment(graphs_[i], data_of(i)).load(inputs_.training(0, ""));
    return static_cast<Index>(training_count());
  }

  CrossvalResult run() {
    const std::size_t trainings = training_count();
    std::size_t training = 0;
    for (std::size_t i = 0; i < graphs_.size(); ++i) {
      const SweepPoint& point = sweep_.points[i];
      const SplitDataset& data = data_of(i);
      std::vector<Split> own;
      for (const Split& split : splits_of(data)) {
        if (shard_.takes_piece(training++, trainings)) own.push_back(split);
      }
      if (own.empty()) continue;
      if (!sweep_.is_single()) notify::note(fmt::format("[{} of {}] {}", i + 1, graphs_.size(), point.folder));
      Experiment experiment(graphs_[i], data);
      notify::note(experiment.clip_set().summary());
      experiment.load(inputs_.training(point.seed, folder_of(point) / ".progress"));
      experiment.complete(own);
      if (shard_.is_whole()) write_reports(point, data, experiment);
    }
    if (!shard_.is_whole()) {
      notify::note("this shard is done; when all are, the same command without --shard writes the reports");
    } else if (!sweep_.is_single()) {
      write_files(comparison_.files(title(training_.graph, training_.data), command_text(options_, call_)),
                  training_.output);
      result_.table = comparison_.table();
    }
    return result_;
  }

 private:
  static std::string title(const std::string& graph, const std::string& data) { return graph + " on " + data; }
  fs::path folder_of(const SweepPoint& point) const { return fs::path(training_.output) / point.folder; }

  std::vector<Graph> load_graphs() {
    std::vector<Graph> graphs;
    for (const SweepPoint& point : sweep_.points) {
      graphs.push_back(inputs_.graph(point.graph, point.assignments));
      if (graphs.back().losses().empty() && !graphs.back().labels.empty()) {
        throw UsageError(
            fmt::format("{} has no loss node, so there is nothing to train in each fold; `sonoflow "
                        "evaluate` scores it as it is",
                        point.graph));
      }
      if (graphs.back().target_kind() == graphs[0].target_kind()) continue;
      throw UsageError(fmt::format(
          "of {} and {}, one takes {}, and the other {}. Their scores cannot be compared; cross-validate each alone",
          sweep_.points[0].folder, point.folder, describe(graphs[0].target_kind()),
          describe(graphs.back().target_kind())));
    }
    return graphs;
  }

  /// The data set depends on the reader's settings, since annotated recordings are cut into windows as long as its
  /// clips, and on whether those windows are for frame targets.
  static std::string reader_of(const Graph& graph) {
    const GraphNode& reader = graph.nodes[0];
    return fmt::format("{}\n{}\n{} {}", reader.type->name, to_toml(reader.type->declared(), reader.settings),
                       graph.takes_frame_targets(), graph.finds_anomalies());
  }

  void load_data() {
    for (const Graph& graph : graphs_) {
      if (data_by_reader_.contains(reader_of(graph))) continue;
      SplitDataset& data = data_by_reader_.emplace(reader_of(graph), inputs_.data(graph)).first->second;
      data.divide_for_scores();
      notify::note("cross-validating on " + data.description);
    }
  }

  const SplitDataset& data_of(std::size_t point) const { return data_by_reader_.at(reader_of(graphs_[point])); }

  static std::vector<Split> splits_of(const SplitDataset& data) {
    std::vector<Split> splits = data.folds;
    if (data.test) splits.push_back(*data.test);
    return splits;
  }

  std::size_t training_count() const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < graphs_.size(); ++i) count += data_of(i).folds.size() + (data_of(i).test ? 1 : 0);
    return count;
  }

  std::vector<fs::path> output_paths() const {
    std::vector<fs::path> paths = sweep_.is_single() ? std::vector<fs::path>() : Comparison::paths(training_.output);
    for (std::size_t i = 0; i < graphs_.size(); ++i) {
      const fs::path folder = folder_of(sweep_.points[i]);
      std::ranges::copy(report_paths(folder), std::back_inserter(paths));
      if (data_of(i).test) std::ranges::copy(report_paths(folder / "test"), std::back_inserter(paths));
    }
    return paths;
  }

  void write_files(const std::vector<ReportFile>& files, const fs::path& folder) {
    for (const auto& [name, bytes] : files) results_.write(folder / name, bytes);
  }

  void write_reports(const SweepPoint& point, const SplitDataset& data, const Experiment& experiment) {
    const auto written = [&](const std::vector<Split>& splits, const std::string& data, const std::string& description,
                             const Audit& audit, const fs::path& folder) {
      Report report = experiment.report(splits);
      report.title = title(point.graph, data) + (sweep_.is_single() ? "" : ": " + point.folder);
      report.split = description;
      report.audit = audit;
      if (holds_models(experiment.clip_set().graph)) report.audit.remarks.emplace_back(unknown_training);
      report.command = command_text(options_of(point), call_);
      write_files(report_files(report), folder);
      return report;
    };
    const fs::path folder = folder_of(point);
    const Report development = written(data.folds, training_.data, data.description, data.fold_audit, folder);
    std::optional<Report> test;
    if (data.test) {
      const std::string& source = options_.test.empty() ? training_.data : options_.test;
      test = written({*data.test}, source, data.test_description, data.test_audit, folder / "test");
    }
    CrossvalResult::Point& scored = result_.points.emplace_back(point.folder, metrics_of(development));
    if (test) scored.test = metrics_of(*test);
    if (sweep_.is_single()) {
      result_.table = score_table(development) + (test ? score_table(*test, "test ") : "");
    } else {
      comparison_.add(point.values, point.folder, development, test);
      notify::note(headline(development));
    }
  }

  /// Those that give this point alone.
  CrossvalOptions options_of(const SweepPoint& point) const {
    CrossvalOptions alone = options_;
    alone.training.graph = point.graph;
    alone.training.settings = point.assignments;
    alone.training.seed = point.seed;
    alone.sweeps.clear();
    return alone;
  }

  const CrossvalOptions& options_;
  const TrainOptions& training_;
  const CallOptions& call_;
  Shard shard_;
  TrainingInputs inputs_;
  Sweep sweep_;
  std::vector<Graph> graphs_;                           // for each point
  std::map<std::string, SplitDataset> data_by_reader_;  // by reader
  Comparison comparison_;
  OwnFiles results_;
  CrossvalResult result_;
};

}  // namespace

Metrics metrics_of(const Report& report) {
  if (report.is_regression()) {
    const NumberScores scores(report.systems.back().predictions);
    return {.measure = "mae",
            .value = scores.mae,
            .constant = scores.constant_mae,
            .beats_constant = scores.beats_constant,
            .json = metrics_json(report)};
  }
  const bool is_auc = report.finds_anomalies;
  const Figure lead = is_auc ? Roc(report.systems.back().predictions).figure() : report.scores().headline();
  return {.measure = key_of(is_auc ? Measure::auc : report.scores().suited_measure()),
          .value = lead.value,
          .constant = lead.constant,
          .beats_constant = lead.beats_constant(),
          .json = metrics_json(report)};
}

Index prepare_crossval(const CrossvalOptions& options, CallContext& context) {
  check_options(options);
  return Crossval(options, context).prepare();
}

CrossvalResult crossval(const CrossvalOptions& options, const CallOptions& call) {
  check_options(options);
  CrossvalResult result;
  with_context(call, [&](CallContext& context) { result = Crossval(options, context).run(); });
  return result;
}

}  // namespace sonoflow
