#include "engine/report/page.hpp"

#include <array>
#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <cmath>

namespace sonoflow::page {
namespace {

constexpr const char* style = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin: 2.2rem 0 .4rem }
p { margin: .4rem 0 } .headline { font-size: 2.2rem; font-weight: 600 } .aside { color: #5a6575 }
.remarks { background: #fff6df; padding: .5rem 1rem .5rem 2rem } .wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .12rem .6rem; text-align: left; white-space: nowrap; unicode-bidi: plaintext }
th { font-weight: 600 } .n, .matrix td { text-align: right } .lined { font-size: 13px } .lined tr { border-bottom: 1px solid #e6e9ee }
.matrix th { font-weight: 400 } .matrix th, .matrix td { padding: .1rem .35rem; font-size: 13px }
.matrix tr:first-child th { writing-mode: sideways-lr } .best { font-weight: 700 }
.bar { width: 16rem; height: .7rem; background: #eef1f5; position: relative }
.bar > * { position: absolute; top: 0; height: 100%; background: #8db4ee }
.bar > i { top: 40%; height: 20%; background: #1c2430 }
svg { max-width: 100%; height: auto } svg text { font-size: 12px; fill: #5a6575 } svg .title { fill: #1c2430; font-size: 13px }
pre { background: #f3f5f8; padding: .8rem 1rem; white-space: pre-wrap; overflow-wrap: anywhere })";

// Okabe and Ito's palette, which colour-blind readers can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"};

/// Multiples of 1, 2 or 5 times a power of ten.
std::vector<Tick> round_ticks(double low, double high) {
  const double power = std::pow(10, std::floor(std::log10((high - low) / 5))), wanted = (high - low) / 5 / power;
  const double step = power * (wanted <= 1 ? 1 : wanted <= 2 ? 2 : wanted <= 5 ? 5 : 10);
  std::vector<Tick> ticks;
  for (auto i = static_cast<Index>(std::ceil(low / step)); static_cast<double>(i) * step <= high + 1e-9 * step; ++i)
    ticks.push_back({static_cast<double>(i) * step, fmt::format("{:.6g}", static_cast<double>(i) * step)});
  return ticks;
}

/// What an axis shows.
struct Range {
  double low = HUGE_VAL, high = -HUGE_VAL;

  void include(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, value);
    high = std::max(high, value);
  }

  /// Gives it a length that ticks of six digits can divide.
  void widen() {
    constexpr double least_share = 1e-4, least_length = 1e-30;
    high = std::max(high, low + std::max(least_share * std::abs(low), least_length));
  }

  double share(double value) const { return (value - low) / (high - low); }
};

}  // namespace

std::string escaped(const std::string& text) { return boost::property_tree::xml_parser::encode_char_entities(text); }

std::string percent(double share) { return fmt::format("{:.2f}", 100 * share); }

std::string document(const std::string& title, const std::string& html) {
  return fmt::format(
      "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n<meta name=viewport content=\"width=device-width\">\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title>\n<style>{1}\n</style>\n<h1>{0}</h1>\n{2}</html>\n",
      escaped(title), style, html);
}

std::string section(const std::string& heading, const std::string& html) {
  return html.empty() ? "" : fmt::format("<section>\n<h2>{}</h2>\n{}</section>\n", escaped(heading), html);
}

std::string table(const Cells& rows, std::size_t first_number) {
  std::string html = "<div class=wide><table class=lined>";
  for (const std::vector<std::string>& row : rows) {
    html += "\n<tr>";
    for (std::size_t i = 0; i < row.size(); ++i)
      html += fmt::format("<{}{}>{}", &row == rows.data() ? "th" : "td", i < first_number ? "" : " class=n",
                          escaped(row[i]));
  }
  return html + "\n</table></div>\n";
}

std::string Chart::svg() const {
  constexpr double left = 58, top = 26, right = 14, bottom = 38;
  Range xs = starts_at_zero ? Range{0, 1} : Range(), ys = starts_at_zero ? Range{0, y_top} : Range();
  for (const Line& line : lines) {
    for (const auto& [x, y] : line.points) {
      xs.include(x);
      ys.include(y);
    }
  }
  xs.widen();
  ys.widen();
  const auto across = [&](double x) { return std::lerp(left, width - right, xs.share(x)); };
  const auto up = [&](double y) { return std::lerp(height - bottom, top, ys.share(y)); };

  std::string html = fmt::format(
      "<svg role=img aria-label=\"{2}\" width={0} height={1} viewBox=\"0 0 {0} {1}\">\n"
      "<text class=title x={3} y=14>{2}</text><text x={4} y={5} text-anchor=middle>{6}</text>\n",
      width, height, escaped(title), left, (left + width - right) / 2, height - 4, escaped(x_title));
  for (const Tick& tick : round_ticks(ys.low, ys.high)) {
    html +=
        fmt::format("<path d=\"M{0} {1:.1f}H{2}\" stroke=#e6e9ee /><text x={3} y={4:.1f} text-anchor=end>{5}</text>\n",
                    left, up(tick.at), width - right, left - 6, up(tick.at) + 4, tick.label);
  }
  for (const Tick& tick : x_ticks.empty() ? round_ticks(xs.low, xs.high) : x_ticks) {
    html += fmt::format("<text x={:.1f} y={} text-anchor=middle>{}</text>\n", across(tick.at), height - bottom + 16,
                        escaped(tick.label));
  }
  for (const Line& line : lines) {
    if (line.points.empty()) continue;
    const char* pen = line.faint ? "opacity=.3" : "stroke-width=1.6";
    if (line.is_scatter) pen = "stroke-width=5 opacity=.7";
    html += fmt::format("<path fill=none stroke={} stroke-linecap=round stroke-linejoin=round {} d=\"M",
                        colours[line.colour % colours.size()], pen);
    const char* between = "";
    for (const auto& [x, y] : line.points) {
      html += fmt::format("{}{:.1f} {:.1f} ", between, across(x), up(y));
      if (line.is_scatter) between = "h0M";
    }
    html += "h0\" />\n";  // so that a single point shows
  }
  return html + "</svg>\n";
}

std::string legend(const std::vector<std::string>& names) {
  std::string html = "<p>";
  for (std::size_t i = 0; i < names.size(); ++i)
    html += fmt::format("<span style=\"color:{}\">&#9632;</span> {} &emsp;", colours[i % colours.size()],
                        escaped(names[i]));
  return html + '\n';
}

}  // namespace sonoflow::page
