#include "engine/report/report.hpp"

#include "common/csv.hpp"
#include "engine/report/anomaly.hpp"
#include "engine/report/regression.hpp"

namespace sonoflow {
namespace {

constexpr const char* metrics_name = "metrics.json";
constexpr const char* predictions_name = "predictions.csv";
constexpr const char* page_name = "report.html";

std::string predictions_csv(const Report& report) {
  if (report.finds_anomalies) return anomaly::predictions_csv(report);
  if (report.is_regression()) return regression::predictions_csv(report);
  const std::vector<Prediction>& predictions = report.systems.back().predictions;
  const bool has_times = report.has_times();
  const bool several = predictions[0].several_labels;
  std::string text = fmt::format("file,fold,label,predicted,score{}", has_times ? ",start,end" : "");
  for (std::size_t i = 0; several && i < report.labels.size(); ++i) text += ',' + csv_text("score_" + report.labels[i]);
  text += '\n';
  for (const Prediction& each : predictions) {
    text += fmt::format("{},{},{},{},{:.6f}", csv_path(each.example.path), csv_text(each.fold),
                        csv_text(report.names_of(each.example.labels)), csv_text(report.names_of(each.labels())),
                        each.score());
    if (has_times) text += each.time_cells();
    text += several ? fmt::format(",{:.6f}\n", fmt::join(each.probabilities, ",")) : "\n";
  }
  return text;
}

}  // namespace

bool Report::has_times() const {
  return std::ranges::any_of(systems.back().predictions,
                             [](const Prediction& each) { return each.example.span.has_value(); });
}

std::string Report::names_of(const std::vector<int>& chosen) const {
  std::string names;
  for (const int label : chosen) names += (names.empty() ? "" : ";") + labels[label];
  return names;
}

std::vector<Scores> Report::by_system() const {
  std::vector<Scores> scores;
  if (systems.size() == 1) return scores;
  for (const SystemResult& system : systems) scores.emplace_back(system.predictions, labels).all.name = system.name;
  return scores;
}

std::vector<Scores> Report::by_fold() const {
  std::map<std::string, std::vector<const Prediction*>> members;
  for (const Prediction& each : systems.back().predictions) members[each.fold].push_back(&each);
  std::vector<Scores> scores;
  for (const std::string& fold : folds) scores.emplace_back(members[fold], labels).all.name = fold;
  return scores;
}

std::vector<fs::path> report_paths(const fs::path& folder) {
  return {folder / metrics_name, folder / predictions_name, folder / page_name};
}

std::vector<ReportFile> report_files(const Report& report) {
  return {
      {metrics_name, metrics_json(report)}, {predictions_name, predictions_csv(report)}, {page_name, to_html(report)}};
}

}  // namespace sonoflow
