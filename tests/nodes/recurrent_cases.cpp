#include <cmath>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

struct Layer {
  Index steps, inputs, units, cells;
  std::string output = "sequence";

  Doubles next(const Given& given, Index cell, const double* x, const Doubles& h) const {
    const auto sum = [&](Index gate, Index unit, const Doubles& state) {
      double total = given.weights[1][(cell * 3 + gate) * units + unit];
      for (Index i = 0; i < inputs; ++i)
        total += x[i] * given.weights[0][((i * cells + cell) * 3 + gate) * units + unit];
      for (Index i = 0; i < units; ++i)
        total += state[i] * given.weights[2][((cell * units + i) * 3 + gate) * units + unit];
      return total;
    };
    Doubles reset = h, result = h;
    for (Index i = 0; i < units; ++i) reset[i] *= sigmoid(sum(1, i, h));
    for (Index i = 0; i < units; ++i) {
      const double update = sigmoid(sum(0, i, h));
      result[i] = update * h[i] + (1 - update) * std::tanh(sum(2, i, reset));
    }
    return result;
  }

  Doubles operator()(const Given& given) const {
    return by_rows(given.x(), steps * inputs, [&](const Doubles& x) {
      Doubles sequence(steps * cells * units), finals;
      for (Index cell = 0; cell < cells; ++cell) {
        Doubles h(units);
        for (Index turn = 0; turn < steps; ++turn) {
          const Index step = cell == 0 ? turn : steps - 1 - turn;
          h = next(given, cell, &x[step * inputs], h);
          std::copy(h.begin(), h.end(), &sequence[(step * cells + cell) * units]);
        }
        finals.insert(finals.end(), h.begin(), h.end());
      }
      return output == "sequence" ? sequence
             : output == "final"  ? finals
                                  : Doubles(sequence.end() - cells * units, sequence.end());
    });
  }
};

Doubles highway(const Given& given) {
  constexpr Index width = 19;
  return by_rows(given.x(), width, [&](const Doubles& x) {
    Doubles sums = given.weights[1], y;
    for (Index i = 0; i < 2 * width * width; ++i) sums[i % (2 * width)] += x[i / (2 * width)] * given.weights[0][i];
    for (Index i = 0; i < width; ++i) y.push_back(sigmoid(sums[i]) * sums[width + i] + (1 - sigmoid(sums[i])) * x[i]);
    return y;
  });
}

}  // namespace

std::vector<Case> recurrent_cases() {
  const Spec frames{{{"time", 4}, {"feature", 5}}}, many{{{"segment", 9}, {"time", 3}, {"feature", 2}}};
  return {
      {"gru", "units = 3", {frames}, "[time 4, feature 3]", Layer{4, 5, 3, 1}},
      {"gru", "units = 17, direction = 'both'", {frames}, "[time 4, feature 34]", Layer{4, 5, 17, 2}},
      {"gru", "units = 3, direction = 'both', output = 'last'", {frames}, "[feature 6]", Layer{4, 5, 3, 2, "last"}},
      {"gru",
       "units = 2, direction = 'both', output = 'final'",
       {many},
       "[segment 9, feature 4]",
       Layer{3, 2, 2, 2, "final"}},
      {"gru",
       "units = 3, direction = 'both', precision = 'bf16'",
       {frames},
       "[time 4, feature 6]",
       Layer{4, 5, 3, 2},
       false,
       0.01},
      {"highway", "", {{{{"time", 2}, {"feature", 19}}}}, "[time 2, feature 19]", highway},
  };
}

}  // namespace sonoflow::testing
