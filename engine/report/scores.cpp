#include "engine/report/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/support/errors.hpp"

namespace sonoflow {

void require_answers(const Graph& graph, int node, const Spec& spec, Index classes) {
  const std::string owner = graph.nodes[node].title();
  if (graph.finds_anomalies()) return;
  if (graph.target_kind() == TargetKind::none) throw UsageError("this model has no labels, so it cannot classify");
  if (graph.target_kind() == TargetKind::numbers) {
    if (holds_numbers(spec) && spec.axes.back().size == classes) return;
    throw UsageError(
        fmt::format("a regression must end in numbers, as from a rescale, but {} gives {}", owner, message(spec)));
  }
  if (holds_probabilities(spec) && spec.axes.back().size == classes) return;
  throw UsageError(
      fmt::format("a classifier must end in probabilities of [..., class {}], but {} gives {} values of {}", classes,
                  owner, spec.quantity.empty() ? "plain" : spec.quantity, message(spec)));
}

std::pair<double, double> wilson_interval(double share, double count) {
  constexpr double z = 1.959964;
  const double pull = z * z / count;
  const double centre = share + pull / 2;
  const double reach = std::sqrt(pull * (share * (1 - share) + pull / 4));
  return {std::max((centre - reach) / (1 + pull), 0.0), std::min((centre + reach) / (1 + pull), 1.0)};
}

std::string name_of(Measure measure) {
  if (measure == Measure::auc) return "AUC";
  if (measure == Measure::macro_f1) return "macro F1";
  return measure == Measure::balanced_accuracy ? "balanced accuracy" : "accuracy";
}

std::string key_of(Measure measure) {
  if (measure == Measure::auc) return "auc";
  if (measure == Measure::macro_f1) return "macro_f1";
  return measure == Measure::balanced_accuracy ? "balanced_accuracy" : "accuracy";
}

namespace {

double ratio(Index part, Index whole) { return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0; }

std::vector<const Prediction*> addresses_of(const std::vector<Prediction>& predictions) {
  std::vector<const Prediction*> addresses;
  addresses.reserve(predictions.size());
  for (const Prediction& each : predictions) addresses.push_back(&each);
  return addresses;
}

/// Average precision is the mean, over the examples of the class, of the precision down to their score.
Detection detection_of(const std::vector<const Prediction*>& predictions, int label) {
  std::map<float, Tally, std::greater<>> by_score;
  for (const Prediction* each : predictions) {
    Tally& tied = by_score[each->probabilities[label]];
    ++tied.count;
    tied.correct += contains(each->example.labels, label) ? 1 : 0;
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

template <class Score>
double mean_of_present(const std::vector<Detection>& detections, Score score) {
  double sum = 0;
  for (const Detection& each : detections) sum += each.present > 0 ? std::invoke(score, each) : 0;
  return sum / static_cast<double>(
                   std::max<Index>(std::ssize(detections) - std::ranges::count(detections, 0, &Detection::present), 1));
}

/// A class's F1, beside that of naming the class in all `examples`.
Figure f1_figure(const Detection& detection, Index examples) {
  const Detection always{.present = detection.present, .predicted = examples, .found = detection.present};
  // F1 is 2J / (1 + J), where J is the share of hits among the examples that have the class or are given it.
  // The delta method turns J's binomial variance into F1 (1 - F1) / effective_count.
  const auto mentions = static_cast<double>(detection.present + detection.predicted);
  const double trials = mentions - static_cast<double>(detection.found);
  return {.value = detection.f1(), .constant = always.f1(), .effective_count = mentions * mentions / (2 * trials)};
}

/// Each class has the same weight, so the small ones make the mean uncertain: the count is Kish's effective size.
Figure mean_of(const std::vector<Figure>& classes) {
  if (classes.empty()) return {.effective_count = 1};
  Figure sum;
  double inverse_counts = 0;
  for (const Figure& each : classes) {
    sum.value += each.value;
    sum.constant += each.constant;
    inverse_counts += 1 / each.effective_count;
  }
  const auto size = static_cast<double>(classes.size());
  return {.value = sum.value / size, .constant = sum.constant / size, .effective_count = size * size / inverse_counts};
}

}  // namespace

float Prediction::score() const {
  if (!several_labels) return std::ranges::max(probabilities);
  const float nearest = std::ranges::min(probabilities, {}, [](float each) { return std::abs(each - present_from); });
  return std::max(nearest, 1 - nearest);
}

std::string Prediction::place() const {
  const std::optional<Span>& span = example.span;
  return example.path + (span ? fmt::format(", {:.2f} to {:.2f} s", span->start, span->end) : "");
}

std::string Prediction::time_cells() const {
  const std::optional<Span>& span = example.span;
  return span ? fmt::format(",{:.6f},{:.6f}", span->start, span->end) : ",,";
}

double Detection::precision() const { return ratio(found, predicted); }
double Detection::recall() const { return ratio(found, present); }
double Detection::f1() const { return ratio(2 * found, present + predicted); }

Scores::Scores(const std::vector<Prediction>& predictions, const std::vector<std::string>& labels)
    : Scores(addresses_of(predictions), labels) {}

Scores::Scores(const std::vector<const Prediction*>& predictions, const std::vector<std::string>& labels) {
  const bool several = !predictions.empty() && predictions[0]->several_labels;
  for (int label = 0; label < std::ssize(labels); ++label) {
    if (several) {
      detections.push_back(detection_of(predictions, label));
    } else {
      by_class.push_back({labels[label]});
    }
  }
  std::map<std::vector<int>, Index> count_by_labels;
  for (const Prediction* prediction : predictions) {
    const std::vector<int>& truth = prediction->example.labels;
    const auto count = [right = prediction->is_right()](Tally& tally) {
      ++tally.count;
      tally.correct += right ? 1 : 0;
    };
    count(all);
    most_common_count = std::max(most_common_count, ++count_by_labels[truth]);
    if (several) continue;
    count(by_class[truth[0]]);
    ++confusion[{truth[0], prediction->labels()[0]}];
  }
}

Measure Scores::suited_measure() const {
  if (!detections.empty()) return Measure::macro_f1;
  const auto is_smaller = [&](const Tally& tally) { return tally.count > 0 && tally.count < most_common_count; };
  return std::ranges::any_of(by_class, is_smaller) ? Measure::balanced_accuracy : Measure::accuracy;
}

Figure Scores::figure(Measure measure) const {
  if (measure == Measure::accuracy) {
    return {.value = ratio(all.correct, all.count),
            .constant = ratio(most_common_count, all.count),
            .effective_count = static_cast<double>(all.count)};
  }
  std::vector<Figure> classes;
  if (measure == Measure::macro_f1) {
    for (const Detection& each : detections) {
      if (each.present > 0) classes.push_back(f1_figure(each, all.count));
    }
    return mean_of(classes);
  }
  for (const Tally& each : by_class) {
    if (each.count == 0) continue;
    const double constant = classes.empty() ? 1 : 0;  // a constant answer gets one class right, whichever it is
    classes.push_back(
        {.value = each.accuracy(), .constant = constant, .effective_count = static_cast<double>(each.count)});
  }
  return mean_of(classes);
}

double Scores::mean_average_precision() const { return mean_of_present(detections, &Detection::average_precision); }
double Scores::macro_precision() const { return mean_of_present(detections, &Detection::precision); }
double Scores::macro_recall() const { return mean_of_present(detections, &Detection::recall); }
double Scores::macro_f1() const { return mean_of_present(detections, &Detection::f1); }

double Scores::mean_prevalence() const {
  return mean_of_present(detections, [&](const Detection& each) { return ratio(each.present, all.count); });
}

Detection Scores::pooled() const {
  Detection sum;
  for (const Detection& each : detections)
    sum = {sum.present + each.present, sum.predicted + each.predicted, sum.found + each.found};
  return sum;
}

double Scores::constant_micro_f1() const {
  // The best constant answer names some number of the most common classes.
  std::vector<Detection> by_size = detections;
  std::ranges::sort(by_size, std::greater(), &Detection::present);
  Detection answer{.present = pooled().present};
  double best = 0;
  for (const Detection& each : by_size) {
    answer.predicted += all.count;
    answer.found += each.present;
    best = std::max(best, answer.f1());
  }
  return best;
}

double z_test(double best, double other, double count) {
  const double pooled = (best + other) / 2;
  const double z = best == other ? 0 : (best - other) / std::sqrt(2 * pooled * (1 - pooled) / count);
  return std::erfc(z / std::numbers::sqrt2) / 2;
}

}  // namespace sonoflow
