#include "engine/data/cells.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/json/parse.hpp>
#include <charconv>
#include <cmath>
#include <map>

#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

std::optional<double> whole_text_as_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<double> parse_clock(const std::string& cell) {
  std::vector<std::string> fields;
  boost::split(fields, cell, boost::is_any_of(":"));
  if (fields.size() > 3) return std::nullopt;
  double seconds = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const std::optional<double> field = parse_number(fields[i]);
    if (!field || std::signbit(*field) || (i > 0 && *field >= 60)) return std::nullopt;
    seconds = 60 * seconds + *field;
  }
  return seconds;
}

/// "1,500" milliseconds or samples are more likely 1500 than 1.5.
bool may_group_thousands(const std::string& number) { return number.size() > 4 && number[number.size() - 4] == ','; }

std::vector<std::string> quoted_names(std::string_view text) {
  std::vector<std::string> names;
  for (std::size_t at = text.find_first_of("'\""); at < text.size(); at = text.find_first_of("'\"", at + 1)) {
    const char quote = text[at];
    std::string& name = names.emplace_back();
    for (++at; at < text.size() && text[at] != quote; ++at) {
      if (text[at] == '\\' && at + 1 < text.size()) ++at;
      name += text[at];
    }
  }
  return names;
}

/// JSON has escapes of its own, such as \u00e9.
std::optional<std::vector<std::string>> json_names(const std::string& cell) {
  boost::system::error_code error;
  const boost::json::value list = boost::json::parse(cell, error);
  if (!list.is_array()) return std::nullopt;
  std::vector<std::string> names;
  for (const boost::json::value& item : list.get_array()) {
    if (!item.is_string()) return std::nullopt;
    names.emplace_back(item.get_string());
  }
  return names;
}

std::vector<std::string> tidied(std::vector<std::string> names) {
  std::ranges::transform(names, names.begin(), trimmed);
  std::erase(names, "");
  return names;
}

}  // namespace

std::optional<TimeUnit> time_unit_named(const std::string& word) {
  using enum TimeUnit;
  static const std::map<std::string, TimeUnit> units{
      {"s", seconds},       {"sec", seconds},     {"secs", seconds},      {"second", seconds},
      {"seconds", seconds}, {"ms", milliseconds}, {"msec", milliseconds}, {"millis", milliseconds},
      {"minutes", minutes}, {"mins", minutes},    {"sample", samples},    {"milliseconds", milliseconds},
      {"samples", samples}, {"samp", samples},    {"min", minutes},       {"minute", minutes}};
  const auto found = units.find(word);
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

bool is_missing(const std::string& cell) {
  constexpr std::array<std::string_view, 11> spellings{"",    "NA",  "N/A",  "n/a",  "#N/A", "<NA>",
                                                       "NaN", "nan", "NULL", "null", "?"};
  return contains(spellings, cell);
}

std::optional<double> parse_number(const std::string& cell) {
  const bool is_ascii = std::ranges::all_of(cell, [](unsigned char c) { return c < 0x80; });
  std::string text = is_ascii ? cell : folded(cell);
  std::ranges::replace(text, ',', '.');
  return whole_text_as_number(text);
}

std::optional<bool> parse_flag(const std::string& cell) {
  static const std::vector<std::string> yes = words_of("true yes y present"), no = words_of("false no n absent");
  const std::string word = lower_case(cell);
  if (contains(yes, word) || parse_number(cell) == 1.0) return true;
  if (word.empty() || contains(no, word) || parse_number(cell) == 0.0) return false;
  return std::nullopt;
}

std::optional<double> parse_time(const std::string& cell, TimeUnit unit) {
  if (cell.find(':') != std::string::npos) return unit == TimeUnit::samples ? std::nullopt : parse_clock(cell);
  const std::size_t suffix = cell.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
  if (suffix < cell.size()) {
    const std::optional<TimeUnit> own = time_unit_named(cell.substr(suffix));
    if (!own || (own == TimeUnit::samples) != (unit == TimeUnit::samples)) return std::nullopt;
    unit = *own;
  }
  const std::string digits = trimmed(cell.substr(0, suffix));
  const std::optional<double> number = parse_number(digits);
  if (!number || unit == TimeUnit::seconds) return number;
  if (unit == TimeUnit::minutes) return 60 * *number;
  if (may_group_thousands(digits)) return std::nullopt;
  if (unit == TimeUnit::milliseconds) return *number / 1000;
  return *number == std::floor(*number) ? number : std::nullopt;
}

std::string plain_name(const std::string& cell) {
  constexpr double exact_integers = 1e15;
  const std::string text = folded(cell);
  const std::optional<double> number = whole_text_as_number(text);
  return number && std::abs(*number) < exact_integers ? fmt::to_string(*number) : text;
}

std::optional<std::vector<std::string>> bracketed_names(const std::string& cell) {
  const bool is_square = cell.starts_with('[') && cell.ends_with(']');
  const bool is_round = (cell.starts_with('(') || cell.starts_with("c(")) && cell.ends_with(')');
  const bool is_curly = cell.starts_with('{') && cell.ends_with('}');
  if (!is_square && !is_round && !is_curly) return std::nullopt;
  if (const auto names = json_names(cell)) return tidied(*names);
  const std::size_t first = cell.find_first_of("[({") + 1;
  const std::string inside = trimmed(cell.substr(first, cell.size() - first - 1));
  if (inside.starts_with('\'') || inside.starts_with('"')) return tidied(quoted_names(inside));
  if (is_square || inside.empty()) return separated_names(inside);
  return std::nullopt;  // such as "(distant)"
}

std::vector<std::string> separated_names(const std::string& cell) {
  std::vector<std::string> names;
  boost::split(names, cell, boost::is_any_of(";,|"));
  return tidied(names);
}

std::string unguarded(const std::string& cell) {
  const bool is_guarded = cell.starts_with('\'') && cell.find_first_of("=+-@\"") == 1;
  return is_guarded ? cell.substr(1) : cell;
}

std::string cell_of_labels(const std::vector<std::string>& labels) {
  if (labels.size() == 1 && !is_missing(labels[0]) && labels[0].find_first_of(";,|[({") == std::string::npos)
    return labels[0];
  std::vector<std::string> quoted;
  for (const std::string& label : labels)
    quoted.push_back('"' + boost::replace_all_copy(boost::replace_all_copy(label, "\\", "\\\\"), "\"", "\\\"") + '"');
  return fmt::format("[{}]", fmt::join(quoted, ", "));
}

}  // namespace sonoflow
