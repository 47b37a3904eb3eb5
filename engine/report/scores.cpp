#include "engine/report/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/support/errors.hpp"

namespace sonoflow {

void require_probabilities(const Spec& spec, Index classes, const std::string& owner) {
  if (holds_probabilities(spec) && spec.axes.back().size == classes) return;
  throw UsageError("a classifier must end in probabilities of [..., class {}], but {} gives {} values of {}", classes,
                   owner, spec.quantity.empty() ? "plain" : spec.quantity, message(spec));
}

std::pair<double, double> Tally::interval() const {
  constexpr double z = 1.959964;
  const double p = accuracy(), share = z * z / static_cast<double>(count);
  const double centre = p + share / 2, reach = std::sqrt(share * (p * (1 - p) + share / 4));
  return {std::max((centre - reach) / (1 + share), 0.0), std::min((centre + reach) / (1 + share), 1.0)};
}

namespace {

/// Average precision is the mean, over the examples of the class, of the precision down to their score.
Detection detection_of(const std::vector<Prediction>& predictions, int label) {
  std::map<float, Tally, std::greater<>> by_score;
  for (const Prediction& each : predictions) {
    Tally& tied = by_score[each.probabilities[label]];
    ++tied.count;
    tied.correct += contains(each.example.labels, label) ? 1 : 0;
  }
  Detection detection;
  Tally above;
  for (const auto& [score, tied] : by_score) {
    above = {"", above.correct + tied.correct, above.count + tied.count};
    detection.average_precision += static_cast<double>(tied.correct) * above.accuracy();
    if (score >= present_from) std::tie(detection.found, detection.predicted) = std::tie(above.correct, above.count);
  }
  detection.present = above.correct;
  detection.average_precision /= static_cast<double>(std::max<Index>(detection.present, 1));
  return detection;
}

template <class Measure>
double mean_of_present(const std::vector<Detection>& detections, Measure measure) {
  double sum = 0;
  for (const Detection& each : detections) sum += each.present > 0 ? std::invoke(measure, each) : 0;
  return sum / static_cast<double>(
                   std::max<Index>(std::ssize(detections) - std::ranges::count(detections, 0, &Detection::present), 1));
}

}  // namespace

float Prediction::score() const {
  if (!several_labels) return std::ranges::max(probabilities);
  const float nearest = std::ranges::min(probabilities, {}, [](float each) { return std::abs(each - present_from); });
  return std::max(nearest, 1 - nearest);
}

Scores::Scores(const std::vector<Prediction>& predictions, const std::vector<std::string>& labels,
               const std::vector<std::string>& folds) {
  const bool several = predictions.at(0).several_labels;
  for (int label = 0; label < std::ssize(labels); ++label) {
    if (several) {
      detections.push_back(detection_of(predictions, label));
    } else {
      by_class.push_back({labels[label]});
      confusion.emplace_back(labels.size());
    }
  }
  for (const std::string& fold : folds) by_fold.push_back({fold});
  for (const Prediction& prediction : predictions) {
    const auto count = [right = prediction.is_right()](Tally& tally) {
      ++tally.count;
      tally.correct += right ? 1 : 0;
    };
    count(all);
    if (!folds.empty()) count(*std::ranges::find(by_fold, prediction.fold, &Tally::name));
    if (several) continue;
    count(by_class[prediction.example.labels[0]]);
    ++confusion[prediction.example.labels[0]][prediction.labels()[0]];
  }
}

double Scores::mean_average_precision() const { return mean_of_present(detections, &Detection::average_precision); }
double Scores::macro_f1() const { return mean_of_present(detections, &Detection::f1); }

double Scores::micro_f1() const {
  Detection sum;
  for (const Detection& each : detections)
    sum = {sum.present + each.present, sum.predicted + each.predicted, sum.found + each.found};
  return sum.f1();
}

double Scores::balanced_accuracy() const {
  if (by_class.empty()) return all.accuracy();
  double sum = 0;
  for (const Tally& tally : by_class) sum += tally.count > 0 ? tally.accuracy() : 0;
  return sum / static_cast<double>(std::ssize(by_class) - std::ranges::count(by_class, 0, &Tally::count));
}

bool Scores::is_balanced() const {
  if (by_class.empty()) return true;
  const Index most = std::ranges::max(by_class, {}, &Tally::count).count;
  return std::ranges::all_of(by_class, [&](const Tally& tally) { return tally.count == 0 || tally.count == most; });
}

double z_test(double best, double other, Index count) {
  const double pooled = (best + other) / 2;
  const double z =
      best == other ? 0 : (best - other) / std::sqrt(2 * pooled * (1 - pooled) / static_cast<double>(count));
  return std::erfc(z / std::numbers::sqrt2) / 2;
}

}  // namespace sonoflow
