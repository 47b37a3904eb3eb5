// The few figures that the terminal and the top of report.html show.
#include "engine/report/anomaly.hpp"
#include "engine/report/page.hpp"
#include "engine/report/regression.hpp"

namespace sonoflow {
namespace {

std::string share_of_tally(const Tally& tally) { return fmt::format("({} of {})", tally.correct, tally.count); }

}  // namespace

std::vector<SummaryRow> summary_rows(const Scores& scores) {
  const Measure measure = scores.suited_measure();
  const Figure lead = scores.figure(measure);
  const auto [low, high] = lead.interval();
  const std::string interval = fmt::format("95 % interval {:.1f} to {:.1f}", 100 * low, 100 * high);
  if (measure == Measure::accuracy)
    return {{name_of(measure), lead.value, lead.constant, share_of_tally(scores.all) + "  " + interval}};

  std::vector<SummaryRow> rows{{name_of(measure), lead.value, lead.constant, interval}};
  const bool several = measure == Measure::macro_f1;
  if (several) {
    // The constant answer with the best macro F1 names every class, and so misses nothing.
    rows.push_back({"macro precision", scores.macro_precision(), scores.mean_prevalence()});
    rows.push_back({"macro recall", scores.macro_recall(), 1});
    rows.push_back({"micro F1", scores.pooled().f1(), scores.constant_micro_f1()});
    rows.push_back({"mAP", scores.mean_average_precision(), scores.mean_prevalence()});
  }
  const Figure plain = scores.figure(Measure::accuracy);
  rows.push_back(
      {several ? "accuracy, all labels right" : "accuracy", plain.value, plain.constant, share_of_tally(scores.all)});
  return rows;
}

std::string verdict(const Scores& scores) {
  const Figure lead = scores.headline();
  return lead.beats_constant() ? "" : no_better_than_constant(lead.value > lead.constant);
}

std::string no_better_than_constant(bool leads) {
  return fmt::format("The model is no better than a constant answer{}.",
                     leads ? ": on so few examples, chance could explain its lead" : "");
}

std::string headline(const Report& report) {
  if (report.finds_anomalies) return anomaly::headline(report);
  if (report.is_regression()) return regression::headline(report);
  const Scores scores = report.scores();
  const Figure lead = scores.headline();
  return fmt::format("{} {} %, {} a constant answer's {} %", name_of(scores.suited_measure()),
                     page::percent(lead.value), lead.beats_constant() ? "against" : "no better than",
                     page::percent(lead.constant));
}

std::string table_with_verdict(Cells rows, const std::string& prefix, const std::string& verdict) {
  for (std::vector<std::string>& row : rows) {
    row[0].insert(0, prefix);
    row[2].insert(0, "constant answer ");
  }
  return format_table(rows) + (verdict.empty() ? "" : verdict + '\n');
}

std::string score_table(const Report& report, const std::string& prefix) {
  if (report.finds_anomalies) return anomaly::score_table(report, prefix);
  if (report.is_regression()) return regression::score_table(report, prefix);
  const Scores scores = report.scores();
  Cells rows;
  const auto add = [&](const SummaryRow& row) {
    rows.push_back({prefix + row.name, fmt::format("{:>6} %", page::percent(row.value)),
                    fmt::format("constant answer {:>6} %", page::percent(row.constant)), row.details});
  };
  const auto add_part = [&](const std::string& name, const Scores& part) {
    const Measure measure = scores.suited_measure();
    const Figure figure = part.figure(measure);
    add({name, figure.value, figure.constant,
         measure == Measure::accuracy ? share_of_tally(part.all) : name_of(measure)});
  };
  for (const SummaryRow& row : summary_rows(scores)) add(row);
  for (const Scores& system : report.by_system()) add_part(system.all.name, system);
  if (report.folds.size() > 1) {
    for (const Scores& fold : report.by_fold()) add_part("fold " + fold.all.name, fold);
  }
  const std::string sentence = verdict(scores);
  return format_table(rows) + (sentence.empty() ? "" : sentence + '\n');
}

}  // namespace sonoflow
