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

json::array to_json(const std::vector<EpochRecord>& history) {
  json::array epochs;
  for (const EpochRecord& record : history) {
    json::object epoch{
        {"branch", record.branch}, {"stage", record.stage}, {"epoch", record.epoch}, {"loss", record.loss}};
    if (record.validation_loss) epoch["validation_loss"] = *record.validation_loss;
    epochs.push_back(epoch);
  }
  return epochs;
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
                       {"correct", scores.all.correct},
                       {"count", scores.all.count},
                       {"split", report.split},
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

void print_tallies(const std::vector<Tally>& tallies) {
  std::size_t width = 0;
  for (const Tally& tally : tallies) width = std::max(width, tally.name.size());
  for (const Tally& tally : tallies) {
    fmt::print("{:<{}}  {:>6.2f} %  ({} of {})\n", tally.name, width, 100 * tally.accuracy(), tally.correct,
               tally.count);
  }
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

ReportWriter::ReportWriter(const fs::path& folder) : folder_(folder) { const OutputFile trial(paths(folder)[0]); }

std::vector<fs::path> ReportWriter::paths(const fs::path& folder) {
  return {folder / "metrics.json", folder / "predictions.csv", folder / "report.html"};
}

void ReportWriter::write(const Report& report) const {
  const Scores scores(report.systems.back().predictions, report.labels, report.folds);
  const std::vector<fs::path> files = paths(folder_);
  write_file(files[0], metrics_json(report, scores));
  write_file(files[1], predictions_csv(report));
  write_file(files[2], to_html(report, scores));
  std::vector<Tally> rows = report.by_system();
  for (const Tally& fold : scores.by_fold) rows.push_back({"fold " + fold.name, fold.correct, fold.count});
  rows.push_back({"accuracy", scores.all.correct, scores.all.count});
  print_tallies(rows);
  std::fflush(stdout);
  console::note(fmt::format("wrote metrics.json, predictions.csv and report.html in {}", folder_.string()));
}

}  // namespace sonoflow
