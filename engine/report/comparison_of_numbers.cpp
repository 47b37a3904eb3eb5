// The columns of a sweep's table for a regression.
#include <boost/math/statistics/univariate_statistics.hpp>
#include <numbers>

#include "engine/report/comparison.hpp"

namespace sonoflow {
namespace {

/// One row's scores, for each seed.
using Seeds = std::vector<NumberScores>;

template <class Score>
std::vector<double> by_seed(const Seeds& seeds, const Score& score) {
  std::vector<double> values;
  for (const NumberScores& each : seeds) values.push_back(std::invoke(score, each));
  return values;
}

template <class Score>
double over_seeds(const Seeds& seeds, const Score& score) {
  return boost::math::statistics::mean(by_seed(seeds, score));
}

/// Of a one-tailed z-test that the MAE of `best` is the lower. Seeds share their examples, so they do not narrow it.
double p_of_lower_error(const Seeds& best, const Seeds& other) {
  const double lead = over_seeds(other, &NumberScores::mae) - over_seeds(best, &NumberScores::mae);
  const double error =
      std::hypot(over_seeds(best, &NumberScores::mae_error), over_seeds(other, &NumberScores::mae_error));
  return std::erfc((lead == 0 ? 0 : lead / error) / std::numbers::sqrt2) / 2;
}

}  // namespace

Cells Comparison::number_cells(bool exact) const {
  const std::size_t seed_count = rows_[0].folders.size();
  const auto text = [exact](double number) { return exact ? fmt::format("{:.6g}", number) : rounded(number); };
  std::vector<Column> columns = setting_columns();
  if (exact) columns.push_back({"seeds", [&](const Row&) { return std::to_string(seed_count); }});
  for (std::size_t set = 0; set < set_count(); ++set) {
    const auto add = [&](const std::string& key, const std::string& heading,
                         const std::function<std::string(const Seeds&)>& cell) {
      const std::string test_heading = exact ? "test_" + key : "test " + heading;
      const std::string& own_heading = exact ? key : heading;
      columns.push_back(
          {set == 0 ? own_heading : test_heading, [set, cell](const Row& row) { return cell(row.sets[set].numbers); }});
    };
    const auto mean_of_score = [text](double NumberScores::* score) {
      return [text, score](const Seeds& seeds) { return text(over_seeds(seeds, score)); };
    };
    const auto error_of_row = [&](const Row& row) { return over_seeds(row.sets[set].numbers, &NumberScores::mae); };
    const Seeds* best = &std::ranges::min_element(rows_, {}, error_of_row)->sets[set].numbers;

    add("mae", "MAE", mean_of_score(&NumberScores::mae));
    if (exact || seed_count > 1) {
      add("deviation", "deviation", [text](const Seeds& seeds) -> std::string {
        if (seeds.size() < 2) return "";
        return text(std::sqrt(boost::math::statistics::sample_variance(by_seed(seeds, &NumberScores::mae))));
      });
    }
    add("rmse", "RMSE", mean_of_score(&NumberScores::rmse));
    add("correlation", "correlation", [text](const Seeds& seeds) {
      const double correlation =
          over_seeds(seeds, [](const NumberScores& each) { return each.correlation.value_or(NAN); });
      return std::isnan(correlation) ? "" : text(correlation);
    });
    add("p", "p", [=](const Seeds& seeds) -> std::string {
      if (&seeds != best) return text(p_of_lower_error(*best, seeds));
      return exact ? "" : "best";
    });
    add("constant", "constant answer's MAE", mean_of_score(&NumberScores::constant_mae));
    add("beats_constant", "beats it", [exact](const Seeds& seeds) -> std::string {
      const bool beats = std::ranges::all_of(seeds, &NumberScores::beats_constant);
      if (exact) return fmt::to_string(beats);
      return beats ? "yes" : "no";
    });
  }
  return cells(columns);
}

}  // namespace sonoflow
