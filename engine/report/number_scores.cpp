#include "engine/report/number_scores.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

namespace sonoflow {
namespace {

using Numbers = std::vector<double>;

double average(const Numbers& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double mean_product(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / static_cast<double>(a.size());
}

Numbers centred(Numbers values) {
  const double centre = average(values);
  for (double& value : values) value -= centre;
  return values;
}

/// Of their mean; 0 for a single value.
double standard_error(const Numbers& values) {
  const Numbers offsets = centred(values);
  return std::sqrt(mean_product(offsets, offsets) / static_cast<double>(std::max<Index>(std::ssize(values) - 1, 1)));
}

/// How many standard errors a 95 % interval of a mean of `count` values reaches to each side.
double standard_errors_in_interval(Index count) {
  constexpr double upper_end = 0.975;
  return quantile(boost::math::students_t(static_cast<double>(std::max<Index>(count - 1, 1))), upper_end);
}

double median_of(Numbers values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

bool varies(const Numbers& values) { return std::ranges::min(values) < std::ranges::max(values); }

}  // namespace

NumberScores::NumberScores(const std::vector<Prediction>& predictions) : count(std::ssize(predictions)) {
  Numbers truths, answers;
  for (const Prediction& each : predictions) {
    truths.push_back(each.example.number.value_or(0));
    answers.push_back(each.probabilities[0]);
  }
  const double median = median_of(truths);
  Numbers errors, constant_errors, leads;
  for (Index i = 0; i < count; ++i) {
    errors.push_back(std::abs(answers[i] - truths[i]));
    constant_errors.push_back(std::abs(median - truths[i]));
    leads.push_back(constant_errors[i] - errors[i]);
  }
  mae = average(errors);
  rmse = std::sqrt(mean_product(errors, errors));
  mae_error = standard_error(errors);
  constant_mae = average(constant_errors);
  beats_constant = average(leads) > standard_errors_in_interval(count) * standard_error(leads);

  const Numbers x = centred(truths), y = centred(answers);
  constant_rmse = std::sqrt(mean_product(x, x));
  if (varies(truths) && varies(answers))
    correlation = std::clamp(mean_product(x, y) / constant_rmse / std::sqrt(mean_product(y, y)), -1.0, 1.0);
}

std::pair<double, double> NumberScores::interval() const {
  const double reach = standard_errors_in_interval(count) * mae_error;
  return {std::max(mae - reach, 0.0), mae + reach};
}

std::string rounded(double number) {
  constexpr double first_without_decimals = 1e3, first_with_exponent = 1e12;
  const double size = std::abs(number);
  return size >= first_without_decimals && size < first_with_exponent ? fmt::format("{:.0f}", number)
                                                                      : fmt::format("{:.4g}", number);
}

}  // namespace sonoflow
