// report.html for one system.
#include "engine/report/anomaly.hpp"
#include "engine/report/node_table.hpp"
#include "engine/report/page.hpp"
#include "engine/report/regression.hpp"
#include "engine/support/version.hpp"

namespace sonoflow {
namespace {

using page::escaped;
using page::percent;

std::string summary(const Report& report, const Scores& scores) {
  const std::vector<SummaryRow> rows = summary_rows(scores);
  std::string html = fmt::format("<p><span class=headline>{} %</span> {}, where the best constant answer scores {} %\n",
                                 percent(rows[0].value), rows[0].name, percent(rows[0].constant));
  html += circumstances_html(report, verdict(scores));
  Cells cells{{"", "model, %", "constant answer, %", ""}};
  for (const SummaryRow& row : rows)
    cells.push_back({row.name, percent(row.value), percent(row.constant), row.details});
  html += page::table(cells, 1) + "<p class=aside>A constant answer is the same for every example. ";
  if (scores.suited_measure() == Measure::balanced_accuracy)
    html += "The classes differ in size, and balanced accuracy is the mean of their accuracies. ";
  if (scores.suited_measure() == Measure::macro_f1) {
    html += fmt::format(
        "A class counts as predicted from a probability of {}. Macro figures are means over the classes that are "
        "present, and micro F1 pools all classes. ",
        present_from);
  }
  html +=
      "Intervals are Wilson's. They take the examples to be independent, so they are too narrow where many come from "
      "one recording.\n";
  return html + remarks_html(report);
}

/// A row of a table: a share as a number and as a bar, with its interval.
std::string bar_row(const std::string& name, double share, std::pair<double, double> interval,
                    const std::string& details) {
  const auto [low, high] = interval;
  return fmt::format(
      "<tr><td>{0}<td class=n>{1:.1f} %<td class=n>{2}<td><div class=bar title=\"95 % interval: {3:.1f} to "
      "{4:.1f}\"><span style=\"width:{1:.1f}%\"></span><i style=\"left:{3:.1f}%;width:{5:.1f}%\"></i></div>\n",
      escaped(name), 100 * share, details, 100 * low, 100 * high, 100 * (high - low));
}

std::string bar_table(const std::string& rows) {
  return rows.empty() ? "" : "<div class=wide><table>\n" + rows + "</table></div>\n";
}

std::string counted(const Tally& tally) { return fmt::format("{} of {}", tally.correct, tally.count); }

/// Of folds or of systems.
std::string part_table(const std::vector<Scores>& parts, Measure measure) {
  std::string rows;
  for (const Scores& part : parts) {
    if (part.all.count == 0) continue;
    const Figure figure = part.figure(measure);
    rows += bar_row(part.all.name, figure.value, figure.interval(),
                    measure == Measure::accuracy ? counted(part.all) : name_of(measure));
  }
  return bar_table(rows);
}

std::string class_table(const Scores& scores) {
  std::string rows;
  for (const Tally& tally : scores.by_class) {
    if (tally.count > 0) rows += bar_row(tally.name, tally.accuracy(), tally.interval(), counted(tally));
  }
  return bar_table(rows);
}

std::string detection_table(const Report& report, const Scores& scores) {
  Cells rows{{"class", "present", "predicted", "both", "precision, %", "recall, %", "F1, %", "average precision, %"}};
  for (std::size_t i = 0; i < scores.detections.size(); ++i) {
    const Detection& each = scores.detections[i];
    rows.push_back({report.labels[i], std::to_string(each.present), std::to_string(each.predicted),
                    std::to_string(each.found), each.predicted > 0 ? percent(each.precision()) : "",
                    each.present > 0 ? percent(each.recall()) : "", percent(each.f1()),
                    each.present > 0 ? percent(each.average_precision) : ""});
  }
  return rows.size() > 1 ? page::table(rows, 1) : "";
}

std::string commonest_confusions(const Scores& scores) {
  constexpr std::size_t most_shown = 50;
  std::vector<std::pair<std::pair<int, int>, Index>> wrong(scores.confusion.begin(), scores.confusion.end());
  std::erase_if(wrong, [](const auto& cell) { return cell.first.first == cell.first.second; });
  if (wrong.empty()) return "<p>No class was taken for another.\n";
  std::ranges::stable_sort(wrong, std::greater(), [](const auto& cell) { return cell.second; });
  wrong.resize(std::min(wrong.size(), most_shown));
  Cells rows{{"label", "predicted", "examples"}};
  for (const auto& [pair, count] : wrong)
    rows.push_back({scores.by_class[pair.first].name, scores.by_class[pair.second].name, std::to_string(count)});
  return "<p class=aside>These pairs are confused most often; metrics.json lists them all.\n" + page::table(rows, 2);
}

std::string confusion_table(const Scores& scores) {
  constexpr std::size_t most_classes_in_matrix = 64;  // a wider one fits no screen
  if (scores.confusion.empty()) return "";
  if (scores.by_class.size() > most_classes_in_matrix) return commonest_confusions(scores);
  std::string html =
      "<p class=aside>A row is the true class, and a column the predicted one.\n"
      "<div class=wide><table class=matrix>\n<tr><th>";
  for (const Tally& tally : scores.by_class) html += "<th>" + escaped(tally.name);
  for (int truth = 0; truth < std::ssize(scores.by_class); ++truth) {
    html += "\n<tr><th>" + escaped(scores.by_class[truth].name);
    for (int label = 0; label < std::ssize(scores.by_class); ++label) {
      const auto cell = scores.confusion.find({truth, label});
      const Index count = cell != scores.confusion.end() ? cell->second : 0;
      const double shade = 0.1 + 0.5 * static_cast<double>(count) / static_cast<double>(scores.by_class[truth].count);
      html += count == 0 ? "<td>"
                         : fmt::format("<td style=\"background:rgb({} / {:.2f})\">{}",
                                       label == truth ? "40 110 220" : "213 94 0", shade, count);
    }
  }
  return html + "\n</table></div>\n";
}

std::string mistakes(const Report& report) {
  constexpr std::size_t most_shown = 20;
  std::vector<const Prediction*> wrong;
  for (const Prediction& each : report.systems.back().predictions) {
    if (!each.is_right()) wrong.push_back(&each);
  }
  if (wrong.empty()) return "<p>There are none.\n";
  std::ranges::stable_sort(wrong, std::greater(), &Prediction::score);
  wrong.resize(std::min(wrong.size(), most_shown));
  Cells rows{{"file", "label", "predicted", "probability"}};
  for (const Prediction* each : wrong) {
    rows.push_back({each->place(), report.names_of(each->example.labels), report.names_of(each->labels()),
                    fmt::format("{:.3f}", each->score())});
  }
  return page::table(rows, 3);
}

std::string settings(const Report& report) {
  return fmt::format(
      "<pre>{}</pre>\n<p class=aside>{}\n<details><summary>Every setting</summary><pre>{}</pre></details>\n",
      escaped(report.command), version_line(), escaped(report.graph));
}

std::string classifier_html(const Report& report) {
  using page::section;
  const Scores scores = report.scores();
  const Measure measure = scores.suited_measure();
  return summary(report, scores) + section("Branches and their fusion", part_table(report.by_system(), measure)) +
         section("By fold", report.folds.size() > 1 ? part_table(report.by_fold(), measure) : "") +
         section("By class", class_table(scores) + detection_table(report, scores)) +
         section("Confusion", confusion_table(scores)) + training_html(report) +
         section("Most confident mistakes", mistakes(report));
}

}  // namespace

std::string circumstances_html(const Report& report, const std::string& verdict) {
  const std::string warning = verdict.empty() ? "" : "<p class=remarks><strong>" + verdict + "</strong>\n";
  return warning + fmt::format("<p>{} examples, on {}{}.\n", report.systems.back().predictions.size(),
                               escaped(report.split), report.seed ? fmt::format(", with seed {}", *report.seed) : "");
}

std::string remarks_html(const Report& report) {
  std::string items;
  for (const std::string& remark : report.audit.remarks) items += "<li>" + escaped(remark) + '\n';
  return items.empty() ? "" : "<ul class=remarks>\n" + items + "</ul>\n";
}

std::string to_html(const Report& report) {
  std::string results;
  if (report.finds_anomalies) {
    results = anomaly::scores_html(report) + training_html(report);
  } else if (report.is_regression()) {
    results = regression::scores_html(report) + training_html(report);
  } else {
    results = classifier_html(report);
  }
  const std::string graph = "<p class=aside>Shapes and multiply-adds are for one clip.\n";
  return page::document(report.title,
                        results + page::section("Graph", graph + page::table(report.nodes, first_count_column)) +
                            page::section("To reproduce", settings(report)));
}

}  // namespace sonoflow
