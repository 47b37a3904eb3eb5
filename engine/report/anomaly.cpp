#include "engine/report/anomaly.hpp"

#include <boost/json.hpp>

#include "common/csv.hpp"
#include "engine/report/number_scores.hpp"
#include "engine/report/page.hpp"
#include "engine/report/roc.hpp"

namespace sonoflow::anomaly {
namespace {

const std::vector<Prediction>& scored(const Report& report) { return report.systems.back().predictions; }

Roc roc_of_fold(const Report& report, const std::string& fold) {
  std::vector<Prediction> members;
  std::ranges::copy_if(scored(report), std::back_inserter(members),
                       [&](const auto& each) { return each.fold == fold; });
  return Roc(members);
}

std::string auc_text(const Roc& roc, double limit = 1) {
  return roc.is_defined() ? page::percent(roc.auc(limit)) + " %" : "none";
}

std::string verdict_of(const Figure& figure) {
  return figure.beats_constant() ? "" : no_better_than_constant(figure.value > figure.constant);
}

/// Each row has a name, the model's score, a constant answer's, and details.
Cells summary_cells(const Report& report) {
  const Roc roc(scored(report));
  const auto [low, high] = roc.figure().interval();
  const std::string constant = page::percent(roc.figure().constant) + " %";
  Cells rows{{"AUC", auc_text(roc), constant,
              fmt::format("({} anomalies, {} normal)  95 % interval {:.1f} to {:.1f}", roc.anomalies, roc.normals,
                          100 * low, 100 * high)},
             {"partial AUC", auc_text(roc, partial_auc_limit), constant,
              fmt::format("up to {:g} % false alarms", 100 * partial_auc_limit)}};
  if (report.folds.size() < 2) return rows;
  for (const std::string& fold : report.folds)
    rows.push_back({"fold " + fold, auc_text(roc_of_fold(report, fold)), constant, "AUC"});
  return rows;
}

boost::json::object roc_json(const Roc& roc) {
  boost::json::object scores{
      {"auc", nullptr}, {"partial_auc", nullptr}, {"anomalies", roc.anomalies}, {"count", roc.anomalies + roc.normals}};
  if (!roc.is_defined()) return scores;
  scores["auc"] = roc.auc();
  scores["partial_auc"] = roc.auc(partial_auc_limit);
  return scores;
}

/// The examples of one kind that look most like the other.
std::string hardest_html(std::vector<Prediction> predictions, int kind) {
  constexpr std::size_t most_shown = 10;
  std::erase_if(predictions, [&](const Prediction& each) { return each.example.first_label() != kind; });
  std::ranges::stable_sort(predictions, {}, [&](const Prediction& each) {
    return kind == anomalous_sound ? each.probabilities[0] : -each.probabilities[0];
  });
  predictions.resize(std::min(predictions.size(), most_shown));
  Cells rows{{"file", "score"}};
  for (const Prediction& each : predictions) rows.push_back({each.place(), rounded(each.probabilities[0])});
  return page::table(rows, 1);
}

}  // namespace

std::string headline(const Report& report) {
  const Roc roc(scored(report));
  return fmt::format("AUC {}, partial AUC {}", auc_text(roc), auc_text(roc, partial_auc_limit));
}

std::string score_table(const Report& report, const std::string& prefix) {
  return table_with_verdict(summary_cells(report), prefix, verdict_of(Roc(scored(report)).figure()));
}

std::string metrics_json(const Report& report) {
  namespace json = boost::json;
  const Roc roc(scored(report));
  json::object metrics{{"format", 1}, {"headline", headline_json(Measure::auc, roc.figure())}};
  for (const auto& [key, value] : roc_json(roc)) metrics[key] = value;
  json::array folds;
  for (const std::string& fold : report.folds) {
    json::object object = roc_json(roc_of_fold(report, fold));
    object.insert({{"fold", fold}, {"epochs", to_json(report.histories[folds.size()])}});
    folds.push_back(object);
  }
  return finished_metrics(std::move(metrics), report, {}, folds);
}

std::string predictions_csv(const Report& report) {
  const bool has_times = report.has_times();
  std::string text = has_times ? "file,fold,label,score,start,end\n" : "file,fold,label,score\n";
  for (const Prediction& each : scored(report)) {
    text +=
        fmt::format("{},{},{},{}{}\n", csv_path(each.example.path), csv_text(each.fold),
                    report.names_of(each.example.labels), each.probabilities[0], has_times ? each.time_cells() : "");
  }
  return text;
}

std::string scores_html(const Report& report) {
  const Roc roc(scored(report));
  Cells cells = summary_cells(report);
  cells.insert(cells.begin(), {"", "model", "constant answer", ""});
  const page::Line chance{.points = {{0, 0}, {1, 1}}, .colour = 1, .faint = true};
  const page::Chart curve{.title = "Share of anomalies found",
                          .x_title = "share of normal examples flagged",
                          .lines = {chance, {.points = roc.points}},
                          .height = page::Chart().width};
  return fmt::format("<p><span class=headline>{}</span> area under the ROC curve\n", auc_text(roc)) +
         circumstances_html(report, verdict_of(roc.figure())) + page::table(cells, 1) +
         "<p class=aside>AUC is the chance that an anomaly scores higher than a normal example. The model learned from "
         "normal sound alone.\n" +
         remarks_html(report) + page::section("ROC curve", curve.svg()) +
         page::section("Anomalies with the lowest scores", hardest_html(scored(report), anomalous_sound)) +
         page::section("Normal examples with the highest scores", hardest_html(scored(report), normal_sound));
}

}  // namespace sonoflow::anomaly
