#include "nodes/io/file_summary.hpp"

#include <cmath>

namespace sonoflow::nodes {
namespace {

using Rule = FileSummary::Rule;

/// A `concat` may have put a prefix before the measure's name.
Rule rule_for(const std::string& feature) {
  const auto is = [&](const std::string& measure) { return feature == measure || feature.ends_with('_' + measure); };
  if (is("rms_db")) return Rule::rms_in_decibels;
  if (is("rms")) return Rule::rms;
  if (is("peak_db") || is("peak")) return Rule::highest;
  return is("zero_crossings") ? Rule::mean_over_time : Rule::mean_of_rows;
}

}  // namespace

bool holds_levels(const Spec& spec) {
  return std::ranges::any_of(kernels::names_in(spec.quantity),
                             [](const std::string& name) { return rule_for(name) != Rule::mean_of_rows; });
}

FileSummary::FileSummary(const Spec& spec, const kernels::Names& features, Index columns)
    : rules_(columns, Rule::mean_of_rows), totals_(columns) {
  if (features.empty() && holds_levels(spec)) {
    fail("per_file must tell RMS levels from peaks, but ", spec, " no longer has one feature for each of ",
         spec.quantity, "; write the level itself, or a concat of levels");
  }
  std::ranges::transform(features, rules_.begin(), rule_for);
}

void FileSummary::add(std::span<const float> values, double seconds) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i];
    double& total = totals_[i];
    switch (rules_[i]) {
      case Rule::mean_of_rows:
        total += value;
        break;
      case Rule::mean_over_time:
        total += seconds * value;
        break;
      case Rule::rms:
        total += seconds * value * value;
        break;
      case Rule::rms_in_decibels:
        total += seconds * std::pow(10, value / 10);
        break;
      case Rule::highest:
        total = rows_ == 0 || std::isnan(value) ? value : std::max(total, value);
        break;
    }
  }
  seconds_ += seconds;
  ++rows_;
}

std::vector<float> FileSummary::values() const {
  const auto value_of = [&](Rule rule, double total) {
    switch (rule) {
      case Rule::mean_of_rows:
        return total / static_cast<double>(rows_);
      case Rule::mean_over_time:
        return total / seconds_;
      case Rule::rms:
        return std::sqrt(total / seconds_);
      case Rule::rms_in_decibels:
        return 10 * std::log10(total / seconds_);
      case Rule::highest:
        break;
    }
    return total;
  };
  std::vector<float> values;
  for (std::size_t i = 0; i < rules_.size(); ++i) values.push_back(static_cast<float>(value_of(rules_[i], totals_[i])));
  return values;
}

}  // namespace sonoflow::nodes
