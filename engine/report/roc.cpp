#include "engine/report/roc.hpp"

#include <cmath>

namespace sonoflow {

Roc::Roc(const std::vector<Prediction>& predictions) : points{{0, 0}} {
  struct Counts {
    Index anomalies = 0, normals = 0;
  };
  std::map<float, Counts, std::greater<>> by_score;
  for (const Prediction& each : predictions) {
    Counts& counts = by_score[each.probabilities[0]];
    ++(each.example.first_label() == anomalous_sound ? counts.anomalies : counts.normals);
  }
  for (const auto& [score, counts] : by_score) {
    anomalies += counts.anomalies;
    normals += counts.normals;
    points.emplace_back(normals, anomalies);
  }
  if (!is_defined()) return;
  for (auto& [alarms, found] : points) {
    alarms /= static_cast<double>(normals);
    found /= static_cast<double>(anomalies);
  }
}

double Roc::auc(double limit) const {
  double area = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const auto [left, low] = points[i - 1];
    const auto [right, high] = points[i];
    const double width = std::min(right, limit) - left;
    if (width > 0) area += width * (low + std::lerp(low, high, width / (right - left))) / 2;
  }
  const double by_chance = limit * limit / 2;  // McClish 1989
  return (1 + (area - by_chance) / (limit - by_chance)) / 2;
}

Figure Roc::figure() const {
  return {.value = auc(), .constant = 0.5, .effective_count = static_cast<double>(std::min(anomalies, normals))};
}

}  // namespace sonoflow
