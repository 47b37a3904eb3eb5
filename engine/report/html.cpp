// report.html for one system.
#include "engine/report/node_table.hpp"
#include "engine/report/page.hpp"
#include "engine/report/report.hpp"
#include "engine/support/version.hpp"

namespace sonoflow {
namespace {

using page::escaped;
using page::percent;

std::string summary(const Report& report, const Scores& scores) {
  const auto [low, high] = scores.all.interval();
  std::string html = fmt::format(
      "<p><span class=headline>{} %</span> accuracy; 95 % interval {:.1f} to {:.1f}\n<p>{} of {} examples, on {}{}.{}\n"
      "<p class=aside>Intervals are Wilson's. They take the files to be independent, so they are too narrow where many "
      "come from one recording.\n",
      percent(scores.all.accuracy()), 100 * low, 100 * high, scores.all.correct, scores.all.count,
      escaped(report.split), report.seed ? fmt::format(", with seed {}", *report.seed) : "",
      scores.is_balanced() ? ""
                           : fmt::format(" The classes differ in size: <strong>balanced accuracy is {} %</strong>.",
                                         percent(scores.balanced_accuracy())));
  if (!scores.detections.empty()) {
    html = fmt::format(
               "<p><span class=headline>{} %</span> mAP; F1 is {} % macro and {} % micro, from a probability of {}\n"
               "<p class=aside>Below, an example counts as right only if all its labels are.\n",
               percent(scores.mean_average_precision()), percent(scores.macro_f1()), percent(scores.micro_f1()),
               present_from) +
           html;
  }
  std::string remarks;
  for (const std::string& remark : report.audit.remarks) remarks += "<li>" + escaped(remark) + '\n';
  return remarks.empty() ? html : html + "<ul class=remarks>\n" + remarks + "</ul>\n";
}

std::string tally_table(const std::vector<Tally>& tallies) {
  std::string rows;
  for (const Tally& tally : tallies) {
    if (tally.count == 0) continue;
    const auto [low, high] = tally.interval();
    rows += fmt::format(
        "<tr><td>{0}<td class=n>{1:.1f} %<td class=n>{2} of {3}<td><div class=bar title=\"95 % interval: {4:.1f} to "
        "{5:.1f}\"><span style=\"width:{1:.1f}%\"></span><i style=\"left:{4:.1f}%;width:{6:.1f}%\"></i></div>\n",
        escaped(tally.name), 100 * tally.accuracy(), tally.correct, tally.count, 100 * low, 100 * high,
        100 * (high - low));
  }
  return rows.empty() ? "" : "<div class=wide><table>\n" + rows + "</table></div>\n";
}

std::string detection_table(const Report& report, const Scores& scores) {
  Cells rows{{"class", "present", "predicted", "both", "F1, %", "average precision, %"}};
  for (std::size_t i = 0; i < scores.detections.size(); ++i) {
    const Detection& each = scores.detections[i];
    rows.push_back({report.labels[i], std::to_string(each.present), std::to_string(each.predicted),
                    std::to_string(each.found), percent(each.f1()),
                    each.present > 0 ? percent(each.average_precision) : ""});
  }
  return rows.size() > 1 ? page::table(rows, 1) : "";
}

std::string confusion_table(const Scores& scores) {
  if (scores.confusion.empty()) return "";
  std::string html =
      "<p class=aside>A row is the true class, and a column the predicted one.\n"
      "<div class=wide><table class=matrix>\n<tr><th>";
  for (const Tally& tally : scores.by_class) html += "<th>" + escaped(tally.name);
  for (std::size_t truth = 0; truth < scores.by_class.size(); ++truth) {
    html += "\n<tr><th>" + escaped(scores.by_class[truth].name);
    for (std::size_t label = 0; label < scores.by_class.size(); ++label) {
      const Index count = scores.confusion[truth][label];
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
    const std::optional<Span>& span = each->example.span;
    rows.push_back({each->example.path + (span ? fmt::format(", {:.2f} to {:.2f} s", span->start, span->end) : ""),
                    report.names_of(each->example.labels), report.names_of(each->labels()),
                    fmt::format("{:.3f}", each->score())});
  }
  return page::table(rows, 3);
}

std::string settings(const Report& report) {
  return fmt::format(
      "<pre>{}</pre>\n<p class=aside>{}\n<details><summary>Every setting</summary><pre>{}</pre></details>\n",
      escaped(report.command), version_line(), escaped(report.graph));
}

}  // namespace

std::string to_html(const Report& report) {
  using page::section;
  const Scores scores = report.scores();
  const std::string graph = "<p class=aside>Shapes and multiply-adds are for one clip.\n";
  return page::document(
      report.title, summary(report, scores) + section("Branches and their fusion", tally_table(report.by_system())) +
                        section("By fold", report.folds.size() > 1 ? tally_table(scores.by_fold) : "") +
                        section("By class", tally_table(scores.by_class) + detection_table(report, scores)) +
                        section("Confusion", confusion_table(scores)) + training_html(report) +
                        section("Most confident mistakes", mistakes(report)) +
                        section("Graph", graph + page::table(report.nodes, first_count_column)) +
                        section("To reproduce", settings(report)));
}

}  // namespace sonoflow
