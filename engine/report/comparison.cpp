#include "engine/report/comparison.hpp"

#include <boost/math/statistics/univariate_statistics.hpp>
#include <sonoflow/csv.hpp>

#include "engine/report/page.hpp"
#include "engine/support/version.hpp"

namespace sonoflow {

using boost::math::statistics::mean;
using boost::math::statistics::sample_variance;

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
      const Scores scores(report->systems[s].predictions, report->labels, {});
      Accuracies& set = row->sets[report == &development ? 0 : 1];
      set.plain.push_back(scores.all.accuracy());
      set.balanced.push_back(scores.balanced_accuracy());
      if (!scores.detections.empty()) {
        set.map.push_back(scores.mean_average_precision());
        set.f1.push_back(scores.macro_f1());
      }
      set.count = scores.all.count;
      balanced_ = balanced_ && scores.is_balanced();
      for (const std::string& remark : report->audit.remarks) {
        if (!contains(remarks_, remark)) remarks_.push_back(remark);
      }
    }
  }
}

std::size_t Comparison::text_columns() const {
  return names_.size() + (std::ranges::all_of(rows_, &std::string::empty, &Row::system) ? 0 : 1);
}

Cells Comparison::cells(bool exact) const {
  Cells table(rows_.size() + 1);
  const auto add_column = [&](const std::string& heading, const std::function<std::string(const Row&)>& cell) {
    table[0].push_back(heading);
    for (std::size_t i = 0; i < rows_.size(); ++i) table[i + 1].push_back(cell(rows_[i]));
  };
  const auto shown = [&](double share) { return exact ? fmt::format("{:.6f}", share) : page::percent(share); };
  for (std::size_t i = 0; i < names_.size(); ++i) add_column(names_[i], [&](const Row& row) { return row.values[i]; });
  if (text_columns() > names_.size()) add_column("system", &Row::system);
  const std::size_t seeds = rows_[0].folders.size();
  if (exact) add_column("seeds", [&](const Row&) { return std::to_string(seeds); });
  for (std::size_t set = 0; set < 2 && rows_[0].sets[set].count > 0; ++set) {
    const std::string prefix = set == 0 ? "" : "test_";
    const auto accuracy = [&](const Row& row) { return mean(row.sets[set].plain); };
    const Row* best = &*std::ranges::max_element(rows_, {}, accuracy);
    add_column(prefix + "accuracy", [&](const Row& row) { return shown(accuracy(row)); });
    if (exact || seeds > 1) {
      add_column(prefix + "deviation", [&](const Row& row) {
        return seeds > 1 ? shown(std::sqrt(sample_variance(row.sets[set].plain))) : "";
      });
    }
    if (!best->sets[set].map.empty()) {
      add_column(prefix + "map", [&](const Row& row) { return shown(mean(row.sets[set].map)); });
      add_column(prefix + "macro_f1", [&](const Row& row) { return shown(mean(row.sets[set].f1)); });
    } else if (exact || !balanced_) {
      add_column(prefix + "balanced", [&](const Row& row) { return shown(mean(row.sets[set].balanced)); });
    }
    add_column(prefix + "p", [&](const Row& row) -> std::string {
      if (&row == best) return exact ? "" : "best";
      const double p = z_test(accuracy(*best), accuracy(row), row.sets[set].count);
      return exact ? fmt::format("{:.6g}", p) : p < 0.001 ? "<0.001" : fmt::format("{:.3f}", p);
    });
  }
  return table;
}

std::vector<fs::path> Comparison::paths(const fs::path& folder) {
  return {folder / "comparison.csv", folder / "report.html"};
}

void Comparison::write(const fs::path& folder, const std::string& title, const std::string& command) const {
  std::string csv;
  for (std::vector<std::string> row : cells(true)) {
    std::ranges::transform(row, row.begin(), csv_text);
    csv += fmt::format("{}\n", fmt::join(row, ","));
  }
  write_file(paths(folder)[0], csv);

  const Cells table = cells(false);
  std::string html = fmt::format(
      "<p>Accuracy in %, on {}, over {} seed(s).\n<p class=aside>p is from a one-tailed z-test against the best row, "
      "for the number of test files. It allows neither for the number of rows nor for their sharing those files.\n",
      page::escaped(split_), rows_[0].folders.size());
  for (const std::string& remark : remarks_) html += "<p class=remarks>" + page::escaped(remark) + '\n';
  html += page::table(table, text_columns());
  std::string links;
  for (const Row& row : rows_) {
    if (&row != rows_.data() && (&row - 1)->values == row.values) continue;
    for (const std::string& name : row.folders)
      links += fmt::format("<li><a href=\"./{0}/report.html\">{0}</a>\n", page::escaped(name));
  }
  html += page::section("Each point's report", "<ul>\n" + links + "</ul>\n") +
          page::section("To reproduce",
                        fmt::format("<pre>{}</pre>\n<p class=aside>{}\n", page::escaped(command), version_line()));
  write_file(paths(folder)[1], page::document(title, html));
  print_table(table, text_columns());
}

}  // namespace sonoflow
