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
  if (report.seed) metrics["seed"] = *report.seed;
  return json::serialize(metrics) + '\n';
}

std::string predictions_csv(const Report& report) {
  std::string text = "file,fold,label,predicted,score\n";
  for (const Prediction& each : report.systems.back().predictions) {
    text += fmt::format("{},{},{},{},{:.6f}\n", csv_path(each.file), csv_text(each.fold),
                        csv_text(report.labels[each.truth]), csv_text(report.labels[each.label()]), each.score());
  }
  return text;
}

}  // namespace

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
  print_table(rows);
}

}  // namespace sonoflow
