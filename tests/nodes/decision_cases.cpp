#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index frames = 9;

Spec scores(const char* quantity) { return {{{"time", frames, 0.01}, {"class", case_classes}}, quantity}; }

Doubles softmax(Doubles x) {
  for (double& each : x) each = std::exp(each);
  const double sum = std::accumulate(x.begin(), x.end(), 0.0);
  for (double& each : x) each /= sum;
  return x;
}

Doubles logarithms(Doubles x) {
  for (double& each : x) each = std::log(each);
  return x;
}

Doubles posteriors(const Given& given) { return by_rows(given.x(), case_classes, softmax); }

Doubles cross_entropy(const Given& given) {
  const Doubles logs = logarithms(posteriors(given));
  Doubles losses(given.clips);
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const std::size_t clip = i / (frames * case_classes);
    const bool by_frame = given.targets.size() == logs.size();
    losses[clip] -= given.targets[by_frame ? i : clip * case_classes + i % case_classes] * logs[i] / frames;
  }
  return losses;
}

/// The same call, with its probabilities or presences as logits.
Given as_logits(Given given, const std::vector<std::string>& quantities) {
  for (std::size_t i = 0; i < quantities.size(); ++i) {
    if (quantities[i] == "logit") continue;
    for (double& p : given.inputs[i]) p = std::log(quantities[i] == "presence" ? p / (1 - p) : p);
  }
  return given;
}

Doubles binary_cross_entropy_of_presences(const Given& given) {
  Doubles losses(given.clips);
  for (std::size_t i = 0; i < given.x().size(); ++i) {
    const std::size_t clip = i / (frames * case_classes);
    const double p = given.x()[i], target = given.targets[clip * case_classes + i % case_classes];
    losses[clip] -= (target * std::log(p) + (1 - target) * std::log(1 - p)) / frames;
  }
  return losses;
}

Doubles divergence_from_targets(const Given& given) {
  Doubles losses = cross_entropy(given);
  const std::size_t per_clip = given.targets.size() / given.clips;
  for (std::size_t i = 0; i < given.targets.size(); ++i)
    losses[i / per_clip] +=
        given.targets[i] * std::log(given.targets[i]) * case_classes / static_cast<double>(per_clip);
  return losses;
}

Case divergence(const std::string& settings, const char* student, const char* teacher, double temperature,
                bool several) {
  // With several labels, each class is a distribution over being present and absent.
  const auto distributions = [=](const Doubles& logits) {
    return by_rows(logits, several ? 1 : case_classes, [=](Doubles row) {
      if (several) row.push_back(0);
      for (double& each : row) each /= temperature;
      return softmax(row);
    });
  };
  return {"kl_divergence", settings, {scores(student), scores(teacher)}, "[]", [=](const Given& given) {
            const Given logits = as_logits(given, {student, teacher});
            const Doubles q = distributions(logits.inputs[0]), p = distributions(logits.inputs[1]);
            Doubles losses(given.clips);
            for (std::size_t i = 0; i < p.size(); ++i)
              losses[i * given.clips / p.size()] += temperature * temperature * p[i] * std::log(p[i] / q[i]) / frames;
            return losses;
          }};
}

Doubles rescaled(const Given& given) {
  Doubles y = given.x();
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = given.weights[0][i % case_classes] + given.weights[1][i % case_classes] * y[i];
  return y;
}

Doubles squared_error(const Given& given) {
  constexpr std::size_t size = frames * case_classes;
  const bool compares = given.inputs.size() == 2;
  Doubles losses(given.clips);
  for (std::size_t i = 0; i < given.x().size(); ++i) {
    const std::size_t clip = i / size, column = i % case_classes;
    const double wanted = compares ? given.inputs[1][i] : given.targets[clip * case_classes + column];
    losses[clip] += std::pow((given.x()[i] - wanted) / (compares ? 1 : given.weights[0][column]), 2) / size;
  }
  return losses;
}

Doubles mean_frame(const Doubles& x) {
  Doubles mean(case_classes);
  for (std::size_t i = 0; i < x.size(); ++i) mean[i % case_classes] += x[i] / frames;
  return mean;
}

Doubles winner(const Doubles& x) {
  Doubles vote(case_classes);
  vote[std::ranges::max_element(x) - x.begin()] = 1;
  return vote;
}

auto each_clip(const std::function<Doubles(const Doubles&)>& rule) {
  return [=](const Given& given) { return by_rows(given.x(), frames * case_classes, rule); };
}

double margin(Doubles x) {
  std::ranges::sort(x, std::greater());
  return x[0] - x[1];
}

/// Folds the inputs together, row by row.
auto fused(const std::function<Doubles(Doubles, const Doubles&)>& combine) {
  return [=](const Given& given) {
    Index at = 0;
    return by_rows(given.x(), case_classes, [&](Doubles row) {
      for (std::size_t i = 1; i < given.inputs.size(); ++i)
        row = combine(row, Doubles(&given.inputs[i][at], &given.inputs[i][at] + case_classes));
      at += case_classes;
      return row;
    });
  };
}

Doubles mean_of_two(Doubles a, const Doubles& b) {
  std::ranges::transform(a, b, a.begin(), [](double x, double y) { return (x + y) / 2; });
  return a;
}

Doubles scaled_product(Doubles a, const Doubles& b) {
  std::ranges::transform(a, b, a.begin(), std::multiplies());
  return softmax(logarithms(a));
}

}  // namespace

std::vector<Case> decision_cases() {
  const std::vector three(3, scores("probability"));
  return {
      {"fuse", "", three, "[time 9, class 5]",
       fused([](const Doubles& a, const Doubles& b) { return margin(b) > margin(a) ? b : a; })},
      {"fuse", "rule = 'mean'", {three[0], three[1]}, "[time 9, class 5]", fused(mean_of_two)},
      {"fuse", "rule = 'product'", three, "[time 9, class 5]", fused(scaled_product)},
      {"softmax", "", {scores("logit")}, "[time 9, class 5]", posteriors},
      {"softmax",
       "log = true",
       {scores("logit")},
       "[time 9, class 5]",
       [](const Given& given) { return logarithms(posteriors(given)); }},
      {"cross_entropy", "", {scores("logit")}, "[]", cross_entropy},
      {"cross_entropy", "target = 'frame'", {scores("logit")}, "[]", cross_entropy},
      {"cross_entropy",
       "",
       {scores("probability")},
       "[]",
       [](const Given& given) { return cross_entropy(as_logits(given, {"probability"})); }},
      {"binary_cross_entropy", "", {scores("presence")}, "[]", binary_cross_entropy_of_presences},
      {"kl_divergence", "", {scores("logit")}, "[]", divergence_from_targets},
      {"kl_divergence", "target = 'frame'", {scores("logit")}, "[]", divergence_from_targets},
      divergence("temperature = 2", "logit", "probability", 2, false),
      divergence("", "probability", "logit", 1, false),
      divergence("temperature = 2", "logit", "presence", 2, true),
      divergence("labels = 'several'", "logit", "logit", 1, true),
      {"rescale", "", {scores("logit")}, "[time 9, class 5]", rescaled},
      {"squared_error", "", {scores("number")}, "[]", squared_error},
      {"squared_error", "", {scores(""), scores("")}, "[]", squared_error},
      {"aggregate", "", {scores("log_probability")}, "[class 5]", each_clip([](const Doubles& x) {
         return softmax(mean_frame(x));
       })},
      {"aggregate", "", {scores("probability")}, "[class 5]", each_clip([](const Doubles& x) {
         return softmax(mean_frame(logarithms(x)));
       })},
      {"aggregate", "rule = 'vote'", {scores("probability")}, "[class 5]", each_clip([](const Doubles& x) {
         return mean_frame(by_rows(x, case_classes, winner));
       })},
  };
}

}  // namespace sonoflow::testing
