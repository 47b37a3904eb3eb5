// report.html: one file, with no scripts and nothing fetched.
#include <boost/property_tree/detail/xml_parser_utils.hpp>

#include "engine/report/report.hpp"

namespace sonoflow {
namespace {

constexpr const char* style = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin-top: 2rem }
.headline { font-size: 2rem; font-weight: 600 } .wide { overflow-x: auto }
table { border-collapse: collapse } th, td { padding: .15rem .6rem; text-align: right; white-space: nowrap }
th { font-weight: 500 } tr > th:first-child { text-align: left } meter { width: 12rem }
pre { background: #f3f5f8; padding: 1rem; overflow-x: auto })";

std::string escaped(const std::string& text) { return boost::property_tree::xml_parser::encode_char_entities(text); }

std::string tally_table(const char* heading, const std::vector<Tally>& tallies) {
  if (tallies.empty()) return "";
  std::string html = fmt::format("<h2>{}</h2>\n<table>\n", heading);
  for (const Tally& tally : tallies) {
    if (tally.count == 0) continue;
    html += fmt::format("<tr><th>{}<td>{:.1f} %<td>{} of {}<td><meter value={:.3f}></meter>\n", escaped(tally.name),
                        100 * tally.accuracy(), tally.correct, tally.count, tally.accuracy());
  }
  return html + "</table>\n";
}

std::string confusion_table(const Scores& scores) {
  std::string html =
      "<h2>Confusion</h2>\n<p>A row is the true class, and a column the predicted one.\n<div "
      "class=wide><table>\n<tr><th>";
  for (std::size_t i = 0; i < scores.by_class.size(); ++i)
    html += fmt::format("<th title=\"{}\">{}", escaped(scores.by_class[i].name), i + 1);
  for (std::size_t i = 0; i < scores.by_class.size(); ++i) {
    html += fmt::format("\n<tr><th>{}. {}", i + 1, escaped(scores.by_class[i].name));
    for (const Index count : scores.confusion[i]) {
      const double shade = 0.08 + 0.5 * static_cast<double>(count) / static_cast<double>(scores.by_class[i].count);
      html += count == 0 ? "<td>" : fmt::format("<td style=\"background:rgb(40 110 220 / {:.2f})\">{}", shade, count);
    }
  }
  return html + "\n</table></div>\n";
}

}  // namespace

std::string to_html(const Report& report, const Scores& scores) {
  return fmt::format(
      "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport content=\"width=device-width\">\n"
      "<title>{0}</title>\n<style>{1}\n</style>\n<h1>{0}</h1>\n"
      "<p><span class=headline>{2:.2f} %</span> accuracy: {3} of {4} files, on {5}{6}.\n"
      "{7}{8}{9}<h2>Graph</h2>\n<details><summary>Every setting</summary><pre>{10}</pre></details>\n</html>\n",
      escaped(report.title), style, 100 * scores.all.accuracy(), scores.all.correct, scores.all.count,
      escaped(report.split), report.seed ? fmt::format(", with seed {}", *report.seed) : "",
      tally_table("By branch and fusion", report.by_system()) + tally_table("By fold", scores.by_fold),
      tally_table("By class", scores.by_class), confusion_table(scores), escaped(report.graph));
}

}  // namespace sonoflow
