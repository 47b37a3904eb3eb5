#include "engine/report/report.hpp"

#include <boost/json.hpp>
#include <sonoflow/csv.hpp>

namespace sonoflow {
namespace {

namespace json = boost::json;

json::object to_json(const Tally& tally, const char* name_key) {
  return {{name_key, tally.name},
          {"accuracy", tally.count > 0 ? json::value(tally.accuracy()) : json::value()},
          {"correct", tally.correct},
          {"count", tally.count}};
}

std::string metrics_json(const Report& report, const Scores& scores) {
  json::array folds, classes, systems;
  for (const Tally& tally : report.by_system()) systems.push_back(to_json(tally, "name"));
  for (std::size_t i = 0; i < scores.by_fold.size(); ++i) {
    json::object fold = to_json(scores.by_fold[i], "fold");
    fold["epochs"] = to_json(report.histories[i]);
    folds.push_back(fold);
  }
  for (const Tally& tally : scores.by_class) classes.push_back(to_json(tally, "label"));
  for (std::size_t i = 0; i < scores.detections.size(); ++i) {
    const Detection& each = scores.detections[i];
    classes.push_back({{"label", report.labels[i]},
                       {"average_precision", each.present > 0 ? json::value(each.average_precision) : json::value()},
                       {"f1", each.f1()},
                       {"count", each.present},
                       {"predicted", each.predicted},
                       {"correct", each.found}});
  }
  json::object metrics{{"format", 1},
                       {"accuracy", scores.all.accuracy()},
                       {"interval", json::value_from(scores.all.interval())},
                       {"balanced_accuracy", scores.balanced_accuracy()},
                       {"correct", scores.all.correct},
                       {"count", scores.all.count},
                       {"split", report.split},
                       {"shared_groups", report.audit.shared_groups},
                       {"remarks", json::value_from(report.audit.remarks)},
                       {"labels", json::value_from(report.labels)},
                       {"classes", classes},
                       {"confusion", json::value_from(scores.confusion)},
                       {"systems", systems},
                       {"folds", folds}};
  if (!scores.detections.empty()) {
    metrics.erase("balanced_accuracy");
    metrics.insert(
        {{"map", scores.mean_average_precision()}, {"macro_f1", scores.macro_f1()}, {"micro_f1", scores.micro_f1()}});
  }
  if (report.seed) metrics["seed"] = *report.seed;
  return json::serialize(metrics) + '\n';
}

std::string predictions_csv(const Report& report) {
  const std::vector<Prediction>& predictions = report.systems.back().predictions;
  const bool has_times =
      std::ranges::any_of(predictions, [](const Prediction& each) { return each.example.span.has_value(); });
  const bool several = predictions[0].several_labels;
  std::string text = fmt::format("file,fold,label,predicted,score{}", has_times ? ",start,end" : "");
  for (std::size_t i = 0; several && i < report.labels.size(); ++i) text += ',' + csv_text("score_" + report.labels[i]);
  text += '\n';
  for (const Prediction& each : predictions) {
    const std::optional<Span>& span = each.example.span;
    text += fmt::format("{},{},{},{},{:.6f}", csv_path(each.example.path), csv_text(each.fold),
                        csv_text(report.names_of(each.example.labels)), csv_text(report.names_of(each.labels())),
                        each.score());
    if (has_times) text += span ? fmt::format(",{:.6f},{:.6f}", span->start, span->end) : ",,";
    text += several ? fmt::format(",{:.6f}\n", fmt::join(each.probabilities, ",")) : "\n";
  }
  return text;
}

}  // namespace

std::string Report::names_of(const std::vector<int>& chosen) const {
  std::string names;
  for (const int label : chosen) names += (names.empty() ? "" : ";") + labels[label];
  return names;
}

std::vector<Tally> Report::by_system() const {
  std::vector<Tally> tallies;
  for (const SystemResult& system : systems) {
    tallies.push_back(Scores(system.predictions, labels, {}).all);
    tallies.back().name = system.name;
  }
  return systems.size() > 1 ? tallies : std::vector<Tally>();
}

std::vector<fs::path> report_paths(const fs::path& folder) {
  return {folder / "metrics.json", folder / "predictions.csv", folder / "report.html"};
}

void write_report(const Report& report, const fs::path& folder) {
  const std::vector<fs::path> files = report_paths(folder);
  write_file(files[0], metrics_json(report, report.scores()));
  write_file(files[1], predictions_csv(report));
  write_file(files[2], to_html(report));
}

void print_report(const Report& report, const std::string& total) {
  const Scores scores = report.scores();
  Cells rows;
  const auto add = [&](const std::string& name, double accuracy, const std::string& details) {
    rows.push_back({name, fmt::format("{:>6.2f} %", 100 * accuracy), details});
  };
  const auto counted = [](const Tally& tally) { return fmt::format("({} of {})", tally.correct, tally.count); };
  for (const Tally& system : report.by_system()) add(system.name, system.accuracy(), counted(system));
  for (const Tally& fold : scores.by_fold.size() > 1 ? scores.by_fold : std::vector<Tally>())
    add("fold " + fold.name, fold.accuracy(), counted(fold));
  if (!scores.is_balanced()) add("balanced " + total, scores.balanced_accuracy(), "");
  const auto [low, high] = scores.all.interval();
  add(total, scores.all.accuracy(),
      fmt::format("{}  95 % interval {:.1f} to {:.1f}", counted(scores.all), 100 * low, 100 * high));
  if (!scores.detections.empty()) {
    rows.back()[0] += ", all labels right";
    add("mAP", scores.mean_average_precision(), "");
    add("F1, macro", scores.macro_f1(), "");
    add("F1, micro", scores.micro_f1(), "");
  }
  print_table(rows);
}

}  // namespace sonoflow
