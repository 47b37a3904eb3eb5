// metrics.json. Its format 1 may gain keys, and never loses one.
#include <boost/json.hpp>

#include "engine/report/anomaly.hpp"
#include "engine/report/regression.hpp"

namespace sonoflow {
namespace {

namespace json = boost::json;

/// The full matrix grows with the square of the classes; at this many it takes 130 kB.
constexpr std::size_t most_classes_in_matrix = 256;

json::object to_json(const Tally& tally, const char* name_key) {
  return {{name_key, tally.name},
          {"accuracy", tally.count > 0 ? json::value(tally.accuracy()) : json::value()},
          {"correct", tally.correct},
          {"count", tally.count}};
}

/// A fold or a system, with the measure that the whole report leads with.
json::object part_json(const Scores& part, const char* name_key, Measure measure) {
  json::object object = to_json(part.all, name_key);
  if (measure != Measure::accuracy) object[key_of(measure)] = part.figure(measure).value;
  return object;
}

json::array classes_json(const Scores& scores, const std::vector<std::string>& labels) {
  json::array classes;
  for (const Tally& tally : scores.by_class) classes.push_back(to_json(tally, "label"));
  for (std::size_t i = 0; i < scores.detections.size(); ++i) {
    const Detection& each = scores.detections[i];
    classes.push_back({{"label", labels[i]},
                       {"average_precision", each.present > 0 ? json::value(each.average_precision) : json::value()},
                       {"precision", each.predicted > 0 ? json::value(each.precision()) : json::value()},
                       {"recall", each.present > 0 ? json::value(each.recall()) : json::value()},
                       {"f1", each.f1()},
                       {"count", each.present},
                       {"predicted", each.predicted},
                       {"correct", each.found}});
  }
  return classes;
}

json::value matrix_json(const Scores& scores) {
  const std::size_t classes = scores.by_class.size();
  if (classes > most_classes_in_matrix) return json::array();
  std::vector<std::vector<Index>> matrix(classes, std::vector<Index>(classes));
  for (const auto& [pair, count] : scores.confusion) matrix[pair.first][pair.second] = count;
  return json::value_from(matrix);
}

json::array mistakes_json(const Scores& scores, const std::vector<std::string>& labels) {
  json::array mistakes;
  for (const auto& [pair, count] : scores.confusion) {
    if (pair.first == pair.second) continue;
    mistakes.push_back({{"label", labels[pair.first]}, {"predicted", labels[pair.second]}, {"count", count}});
  }
  return mistakes;
}

}  // namespace

json::object headline_json(Measure measure, const Figure& figure) {
  return {{"measure", key_of(measure)},
          {"value", figure.value},
          {"interval", json::value_from(figure.interval())},
          {"constant", figure.constant},
          {"beats_constant", figure.beats_constant()}};
}

std::string finished_metrics(json::object metrics, const Report& report, const json::array& systems,
                             const json::array& folds) {
  metrics.insert({{"split", report.split},
                  {"shared_groups", report.audit.shared_groups},
                  {"remarks", json::value_from(report.audit.remarks)},
                  {"systems", systems},
                  {"folds", folds}});
  if (report.seed) metrics["seed"] = *report.seed;
  return json::serialize(metrics) + '\n';
}

std::string metrics_json(const Report& report) {
  if (report.finds_anomalies) return anomaly::metrics_json(report);
  if (report.is_regression()) return regression::metrics_json(report);
  const Scores scores = report.scores();
  const Measure measure = scores.suited_measure();
  json::object metrics{{"format", 1},
                       {"headline", headline_json(measure, scores.headline())},
                       {"accuracy", scores.all.accuracy()},
                       {"interval", json::value_from(scores.all.interval())},
                       {"constant_accuracy", scores.figure(Measure::accuracy).constant}};
  if (scores.detections.empty()) {
    metrics["balanced_accuracy"] = scores.balanced_accuracy();
  } else {
    const Detection pooled = scores.pooled();
    metrics.insert({{"map", scores.mean_average_precision()},
                    {"macro_precision", scores.macro_precision()},
                    {"macro_recall", scores.macro_recall()},
                    {"macro_f1", scores.macro_f1()},
                    {"micro_precision", pooled.precision()},
                    {"micro_recall", pooled.recall()},
                    {"micro_f1", pooled.f1()}});
  }
  json::array systems, folds;
  for (const Scores& system : report.by_system()) systems.push_back(part_json(system, "name", measure));
  for (const Scores& fold : report.by_fold()) {
    json::object object = part_json(fold, "fold", measure);
    object["epochs"] = to_json(report.histories[folds.size()]);
    folds.push_back(object);
  }
  metrics.insert({{"correct", scores.all.correct},
                  {"count", scores.all.count},
                  {"split", report.split},
                  {"shared_groups", report.audit.shared_groups},
                  {"remarks", json::value_from(report.audit.remarks)},
                  {"labels", json::value_from(report.labels)},
                  {"classes", classes_json(scores, report.labels)},
                  {"confusion", matrix_json(scores)},
                  {"mistakes", mistakes_json(scores, report.labels)},
                  {"systems", systems},
                  {"folds", folds}});
  if (report.seed) metrics["seed"] = *report.seed;
  return json::serialize(metrics) + '\n';
}

}  // namespace sonoflow
