#include "engine/report/comparison.hpp"

#include <boost/math/statistics/univariate_statistics.hpp>

#include "common/csv.hpp"
#include "engine/report/page.hpp"
#include "engine/report/roc.hpp"
#include "engine/support/version.hpp"

namespace sonoflow {

namespace {

using boost::math::statistics::mean;

constexpr const char* table_name = "comparison.csv";
constexpr const char* comparison_page_name = "report.html";
constexpr std::array set_prefixes{"", "test_"};

double deviation(const std::vector<double>& values) {
  return std::sqrt(boost::math::statistics::sample_variance(values));
}

std::string fraction(double share) { return fmt::format("{:.6f}", share); }

}  // namespace

void Comparison::add(const std::vector<std::string>& values, const std::string& folder, const Report& development,
                     const std::optional<Report>& test) {
  split_ = development.split;
  for (std::size_t s = 0; s < development.systems.size(); ++s) {
    const std::string system = development.systems.size() > 1 ? development.systems[s].name : "";
    auto row =
        std::ranges::find_if(rows_, [&](const Row& each) { return each.values == values && each.system == system; });
    if (row == rows_.end()) row = rows_.insert(row, {values, system});
    row->folders.push_back(folder);
    for (const Report* report : {&development, test ? &*test : nullptr}) {
      if (report == nullptr) continue;
      const std::size_t set = report == &development ? 0 : 1;
      for (const std::string& remark : report->audit.remarks) {
        if (!contains(remarks_, remark)) remarks_.push_back(remark);
      }
      if (report->is_regression()) {
        row->sets[set].numbers.emplace_back(report->systems[s].predictions);
        continue;
      }
      if (report->finds_anomalies) {
        const Roc roc(report->systems[s].predictions);
        measures_[set] = Measure::auc;
        row->sets[set].add(roc.figure());
        row->sets[set].partial_auc.push_back(roc.auc(partial_auc_limit));
        continue;
      }
      const Scores scores(report->systems[s].predictions, report->labels);
      // Where only some points have classes of one size, their accuracy is their balanced accuracy too.
      if (scores.suited_measure() != Measure::accuracy) measures_[set] = scores.suited_measure();
      row->sets[set].add(scores);
    }
  }
}

void Comparison::Results::add(const Figure& figure) {
  lead.push_back(figure.value);
  constant.push_back(figure.constant);
  effective_count.push_back(figure.effective_count);
}

void Comparison::Results::add(const Scores& scores) {
  add(scores.headline());
  accuracy.push_back(scores.all.accuracy());
  map.push_back(scores.mean_average_precision());
  precision.push_back(scores.macro_precision());
  recall.push_back(scores.macro_recall());
}

Figure Comparison::Results::mean_figure() const {
  return {.value = mean(lead), .constant = mean(constant), .effective_count = mean(effective_count)};
}

const Comparison::Row& Comparison::best_row(std::size_t set) const {
  return *std::ranges::max_element(rows_, {}, [&](const Row& row) { return mean(row.sets[set].lead); });
}

double Comparison::p_value(const Results& best, const Results& other) {
  return z_test(mean(best.lead), mean(other.lead), std::min(mean(best.effective_count), mean(other.effective_count)));
}

std::vector<Comparison::Column> Comparison::setting_columns() const {
  std::vector<Column> columns;
  for (std::size_t i = 0; i < names_.size(); ++i)
    columns.push_back({names_[i], [i](const Row& row) { return row.values[i]; }});
  if (!std::ranges::all_of(rows_, &std::string::empty, &Row::system)) columns.push_back({"system", &Row::system});
  return columns;
}

Cells Comparison::cells(const std::vector<Column>& columns) const {
  Cells table(rows_.size() + 1);
  for (const Column& column : columns) {
    table[0].push_back(column.heading);
    for (std::size_t i = 0; i < rows_.size(); ++i) table[i + 1].push_back(column.cell(rows_[i]));
  }
  return table;
}

Cells Comparison::exact_cells() const {
  if (is_regression()) return number_cells(true);
  const std::size_t seeds = rows_[0].folders.size();
  std::vector<Column> columns = setting_columns();
  columns.push_back({"seeds", [&](const Row&) { return std::to_string(seeds); }});
  const auto add = [&](std::size_t set, const std::string& heading, const auto& cell) {
    columns.push_back({set_prefixes[set] + heading, [set, cell](const Row& row) { return cell(row.sets[set]); }});
  };
  for (std::size_t set = 0; set < set_count(); ++set) {
    const Results* best = &best_row(set).sets[set];
    const bool several = measures_[set] == Measure::macro_f1;
    const bool is_auc = measures_[set] == Measure::auc;
    const auto first = is_auc ? &Results::lead : &Results::accuracy;
    add(set, is_auc ? "auc" : "accuracy", [first](const Results& each) { return fraction(mean(each.*first)); });
    add(set, "deviation", [=](const Results& each) { return seeds > 1 ? fraction(deviation(each.*first)) : ""; });
    if (several) add(set, "map", [](const Results& each) { return fraction(mean(each.map)); });
    if (is_auc) {
      add(set, "partial_auc", [](const Results& each) { return fraction(mean(each.partial_auc)); });
    } else {
      add(set, several ? "macro_f1" : "balanced", [](const Results& each) { return fraction(mean(each.lead)); });
    }
    add(set, "p",
        [best](const Results& each) { return &each == best ? "" : fmt::format("{:.6g}", p_value(*best, each)); });
  }
  for (std::size_t set = 0; set < set_count(); ++set) {
    add(set, "constant", [](const Results& each) { return fraction(mean(each.constant)); });
    add(set, "beats_constant", [](const Results& each) { return fmt::to_string(each.mean_figure().beats_constant()); });
  }
  return cells(columns);
}

Cells Comparison::shown_cells() const {
  if (is_regression()) return number_cells(false);
  using page::percent;
  std::vector<Column> columns = setting_columns();
  for (std::size_t set = 0; set < set_count(); ++set) {
    const auto add = [&](const std::string& heading, const auto& cell) {
      columns.push_back({heading, [set, cell](const Row& row) { return cell(row.sets[set]); }});
    };
    const Results* best = &best_row(set).sets[set];
    add((set == 0 ? "" : "test ") + name_of(measures_[set]),
        [](const Results& each) { return percent(mean(each.lead)); });
    if (best->lead.size() > 1) add("deviation", [](const Results& each) { return percent(deviation(each.lead)); });
    if (measures_[set] == Measure::macro_f1) {
      add("precision", [](const Results& each) { return percent(mean(each.precision)); });
      add("recall", [](const Results& each) { return percent(mean(each.recall)); });
      add("mAP", [](const Results& each) { return percent(mean(each.map)); });
    } else if (measures_[set] == Measure::auc) {
      add("partial AUC", [](const Results& each) { return percent(mean(each.partial_auc)); });
    } else if (measures_[set] == Measure::balanced_accuracy) {
      add("accuracy", [](const Results& each) { return percent(mean(each.accuracy)); });
    }
    add("p", [best](const Results& each) -> std::string {
      if (&each == best) return "best";
      const double p = p_value(*best, each);
      return p < 0.001 ? "<0.001" : fmt::format("{:.3f}", p);
    });
    add("against a constant answer", [](const Results& each) {
      const Figure figure = each.mean_figure();
      return (figure.beats_constant() ? "better than " : "no better than ") + percent(figure.constant);
    });
  }
  return cells(columns);
}

std::vector<fs::path> Comparison::paths(const fs::path& folder) {
  return {folder / table_name, folder / comparison_page_name};
}

std::vector<ReportFile> Comparison::files(const std::string& title, const std::string& command) const {
  std::string csv;
  for (std::vector<std::string> row : exact_cells()) {
    std::ranges::transform(row, row.begin(), csv_text);
    csv += fmt::format("{}\n", fmt::join(row, ","));
  }

  std::string html = fmt::format(
      "<p>{}, on {}, over {} seed(s).\n<p class=aside>p is from a one-tailed z-test against the row with the "
      "best {}. It allows neither for the number of rows nor for their sharing their examples.\n",
      is_regression() ? "Errors in the data's unit" : "Scores in %", page::escaped(split_), rows_[0].folders.size(),
      is_regression() ? "MAE" : name_of(measures_[0]));
  for (const std::string& remark : remarks_) html += "<p class=remarks>" + page::escaped(remark) + '\n';
  html += page::table(shown_cells(), setting_columns().size());
  std::string links;
  for (const Row& row : rows_) {
    if (&row != rows_.data() && (&row - 1)->values == row.values) continue;
    for (const std::string& name : row.folders)
      links += fmt::format("<li><a href=\"./{0}/report.html\">{0}</a>\n", page::escaped(name));
  }
  html += page::section("Each point's report", "<ul>\n" + links + "</ul>\n") +
          page::section("To reproduce",
                        fmt::format("<pre>{}</pre>\n<p class=aside>{}\n", page::escaped(command), version_line()));
  return {{table_name, csv}, {comparison_page_name, page::document(title, html)}};
}

std::string Comparison::table() const { return format_table(shown_cells(), setting_columns().size()); }

}  // namespace sonoflow
