#include "engine/data/numbers.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex.hpp>
#include <cmath>
#include <set>

#include "engine/data/cells.hpp"

namespace sonoflow {
namespace {

/// Models compute in single precision, which ends near 3e38.
constexpr double largest_number = 1e30;

constexpr std::size_t longest_number = 100;  // bytes

constexpr const char* classes_advice = "if the labels are classes, compact-cnn takes them with --set labels=one";

/// A cell such as "-1,5 dB".
struct Measurement {
  double value;
  std::string digits, unit;
};

std::optional<Measurement> parse_measurement(const std::string& cell) {
  static const boost::regex pattern(R"(\+?(-?[\d.,]+(?:[eE][+-]?\d+)?) ?([^\d\s.,;|_:+-][^\s.,;|_:]{0,11})?)");
  if (cell.size() > longest_number) return std::nullopt;
  std::string text = boost::replace_all_copy(cell, "\u2212", "-");  // a typographic minus
  boost::replace_all(text, "\u00a0", " ");                          // a space that does not break
  boost::smatch match;
  if (!boost::regex_match(text, match, pattern)) return std::nullopt;
  const std::optional<double> value = parse_number(match[1]);
  if (!value) return std::nullopt;
  return Measurement{*value, match[1], match[2]};
}

/// These could name a class, but among numbers they say that there is none.
bool stands_for_no_number(const std::string& cell) {
  static const std::vector<std::string> words =
      words_of("- -- \u2013 \u2014 na n/a n.a. nan none null unknown missing");
  return cell.empty() || contains(words, lower_case(cell));
}

/// "1,500" and "1.500" are one and a half in some countries, and fifteen hundred in others.
bool could_group_thousands(const std::string& digits) {
  static const boost::regex pattern(R"(-?[1-9]\d{0,2}[.,]\d{3})");
  return boost::regex_match(digits, pattern);
}

/// "1,234.5" and "1 234" are refused as numbers, but still show that their column is a quantity.
std::string without_thousands_marks(const std::string& cell) {
  static const boost::regex grouped("-?[1-9]\\d{0,2}(([.,' ]|\u00a0)\\d{3})+([.,]\\d+)?");
  static const boost::regex mark("([.,' ]|\u00a0)(?=\\d{3}(\\D|$))");
  if (cell.size() > longest_number || parse_number(cell) || !boost::regex_match(cell, grouped)) return cell;
  return boost::regex_replace(cell, mark, "");
}

/// Whether "3,7" and its like are lists of class numbers rather than fractions. Most lists are of classes that also
/// come alone, and none names a class twice.
bool lists_class_numbers(const std::set<std::string>& cells) {
  std::set<std::string> seconds;
  std::size_t pairs = 0, known_pairs = 0;
  for (const std::string& cell : cells) {
    const std::vector<std::string> parts = separated_names(cell);
    if (parts.size() < 2) continue;
    if (parts[0] == parts[1]) return false;
    seconds.insert(parts[1]);
    ++pairs;
    if (cells.contains(parts[0]) && cells.contains(parts[1])) ++known_pairs;
  }
  const bool are_halves = seconds == std::set<std::string>{"5"};  // as ratings often are
  return 2 * known_pairs > pairs && !are_halves;
}

/// As classes are numbered: with one digit, or from 0 or 1 without a gap.
bool counts_classes(const std::set<double>& values, bool has_repeats) {
  constexpr double largest_digit = 9;
  const double lowest = *values.begin(), highest = *values.rbegin();
  if (lowest >= 0 && highest <= largest_digit) return true;
  return has_repeats && (lowest == 0 || lowest == 1) && highest - lowest + 1 == static_cast<double>(values.size());
}

/// Checks that all numbers of a column are written alike.
class NumberColumn {
 public:
  double read(const std::string& cell, const std::string& origin) {
    const std::string place = fmt::format("{}: \"{}\"", origin, cell);
    const std::optional<Measurement> measured = parse_measurement(cell);
    if (!measured) {
      throw Error(fmt::format(
          "{} is not a number. Write it without marks between thousands, or leave it blank if it is unknown; {}", place,
          classes_advice));
    }
    if (std::abs(measured->value) > largest_number)
      throw Error(fmt::format("{} is beyond the limit of {}", place, largest_number));
    if (unit_.empty()) unit_ = measured->unit;
    if (!measured->unit.empty() && measured->unit != unit_)
      throw Error(
          fmt::format("{} is not in {}, as the rows before it are; give all numbers in one unit", place, unit_));
    const bool is_ambiguous = could_group_thousands(measured->digits);
    if (measured->digits.find(',') != std::string::npos) {
      has_decimal_comma_ = has_decimal_comma_ || !is_ambiguous;
      if (is_ambiguous && ambiguous_comma_.empty()) ambiguous_comma_ = place;
    } else if (is_ambiguous && ambiguous_point_.empty()) {
      ambiguous_point_ = place;
    }
    return measured->value;
  }

  const std::string& unit() const { return unit_; }

  /// After the last cell.
  void finish(Findings& findings) const {
    const std::string& doubtful = has_decimal_comma_ ? ambiguous_point_ : ambiguous_comma_;
    if (!doubtful.empty()) {
      throw Error(fmt::format(
          "{} could be a fraction or thousands; write fractions with a point, and thousands with no mark", doubtful));
    }
    if (has_decimal_comma_) findings.note("numbers: a comma is read as a decimal point");
    if (!unit_.empty()) findings.note("numbers: in " + unit_);
  }

 private:
  std::string unit_;
  bool has_decimal_comma_ = false;
  std::string ambiguous_comma_, ambiguous_point_;  // the first place of each
};

}  // namespace

Likeness likeness_of_labels(const Annotations& data) {
  constexpr double least_share_of_numbers = 0.8;  // the others are then slips, which `read_numbers` names
  constexpr std::size_t most_units = 3;           // more are parts of names, as in 1a and 1b
  constexpr std::size_t fewest_quantities = 5, fewest_fractions = 3;
  std::size_t filled = 0, count = 0;
  std::set<std::string> cells, units;
  std::set<double> values;
  bool has_fractions = false;
  for (const Annotation& row : data.rows) {
    if (!row.labels.empty()) return Likeness::names;  // of folders, or in brackets
    if (stands_for_no_number(row.label_cell)) continue;
    ++filled;
    const std::optional<Measurement> measured = parse_measurement(without_thousands_marks(row.label_cell));
    if (!measured) continue;
    const std::string& digits = measured->digits;
    const bool is_padded = digits.size() > 1 && digits[0] == '0' && digits.find_first_of(".,") == std::string::npos;
    if (is_padded) return Likeness::names;  // such as 007
    ++count;
    cells.insert(row.label_cell);
    units.insert(measured->unit);
    values.insert(measured->value);
    has_fractions = has_fractions || measured->value != std::floor(measured->value);
  }
  if (count == 0 || static_cast<double>(count) < least_share_of_numbers * static_cast<double>(filled))
    return Likeness::names;
  if (units.size() > most_units) return Likeness::names;

  const bool mostly_differ = values.size() >= fewest_quantities && 2 * values.size() > count;
  if (!has_fractions)
    return mostly_differ && !counts_classes(values, values.size() < count) ? Likeness::quantities
                                                                           : Likeness::class_numbers;
  const bool has_commas = std::ranges::any_of(cells, [](const std::string& cell) { return contains(cell, ','); });
  if (has_commas && (data.has_plural_heading || lists_class_numbers(cells))) return Likeness::names;
  if (mostly_differ) return Likeness::quantities;
  return values.size() >= fewest_fractions ? Likeness::few_quantities : Likeness::class_numbers;
}

void read_numbers(Annotations& data) {
  NumberColumn column;
  for (Annotation& row : data.rows) {
    // A class folder's name is among the labels already.
    if (!row.label_cell.empty()) row.labels.push_back(std::exchange(row.label_cell, ""));
    const std::string cell = fmt::to_string(fmt::join(row.labels, ";"));
    row.labels.clear();
    if (stands_for_no_number(cell)) {
      row.example.is_unknown = true;
      continue;
    }
    const double number = column.read(cell, row.origin);
    row.example.number = number;
    row.labels = {fmt::to_string(number)};
  }
  column.finish(data.findings);
  data.unit = column.unit();
}

}  // namespace sonoflow
