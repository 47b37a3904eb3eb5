// The nodes that work on any axes. The references go through every position, by the names of its axes.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "tests/nodes/cases.hpp"

namespace sonoflow::testing {
namespace {

using Formula = std::function<double(double)>;
using Position = std::map<std::string, Index>;

const Axis steps{"time", 9, 0.01}, frequency{"frequency", 5}, channel{"channel", 19}, feature{"feature", 21};

Position position_in(const Spec& spec, Index offset) {
  Position position;
  for (int i = spec.rank() - 1; i >= 0; --i) {
    position[spec.axes[i].name] = offset % spec.axes[i].size;
    offset /= spec.axes[i].size;
  }
  return position;
}

Index offset_in(const Spec& spec, Index clip, const Position& position) {
  Index offset = clip;
  for (const Axis& axis : spec.axes) offset = offset * axis.size + (axis.size == 1 ? 0 : position.at(axis.name));
  return offset;
}

/// A case whose output has value(given, clip, position) at each position.
Case by_position(const char* type, const std::string& settings, const std::vector<Spec>& inputs, const Spec& output,
                 const std::function<double(const Given&, Index, const Position&)>& value) {
  std::vector<Position> positions;
  for (Index i = 0; i < output.size(); ++i) positions.push_back(position_in(output, i));
  return {type, settings, inputs, message(output), [=](const Given& given) {
            Doubles y;
            for (Index clip = 0; clip < given.clips; ++clip) {
              for (const Position& position : positions) y.push_back(value(given, clip, position));
            }
            return y;
          }};
}

double unchanged(double x) { return x; }
double relu(double x) { return std::max(x, 0.0); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double gelu(double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }

Case arithmetic(const std::string& type, const std::string& settings, const std::vector<Spec>& inputs, int widest,
                const Formula& activation = unchanged) {
  const bool adds = type == "add";
  return by_position(type.c_str(), settings, inputs, inputs[widest],
                     [=](const Given& given, Index clip, const Position& at) {
                       double result = adds ? 0 : 1;
                       for (std::size_t i = 0; i < inputs.size(); ++i) {
                         const double value = given.inputs[i][offset_in(inputs[i], clip, at)];
                         result = adds ? result + value : result * value;
                       }
                       return activation(result);
                     });
}

std::vector<Case> arithmetic_cases() {
  const Spec maps{{steps, frequency, channel}}, frames{{steps, feature}},
      long_rows{{{"frequency", 2}, {"time", 2100, 0.01}}};
  return {
      arithmetic("add", "activation = 'relu'", {frames, frames}, 0, relu),
      arithmetic("add", "activation = 'gelu'", {{{steps, channel}}, maps, {{frequency}}}, 1, gelu),
      arithmetic("add", "", {{{frequency, steps}}, {{frequency}}}, 0),
      arithmetic("add", "", {Spec(), Spec()}, 0),
      arithmetic("multiply", "", {maps, {{channel}}}, 0),
      arithmetic("multiply", "", {{{steps, {"feature", 1}}}, frames, frames}, 1),
      arithmetic("multiply", "activation = 'sigmoid'", {frames, Spec()}, 0, sigmoid),
      arithmetic("multiply", "", {long_rows, {{long_rows.axes[1]}}}, 0),
  };
}

Case mapping(const std::string& settings, const Formula& formula, const char* quantity = "") {
  return {"map", settings, {{{steps, feature}, quantity}}, "[time 9, feature 21]", pointwise(formula)};
}

std::vector<Case> map_cases() {
  return {
      mapping("scale = -2, offset = 0.5, min = -1, max = 2",
              [](double x) { return std::clamp(0.5 - 2 * x, -1.0, 2.0); }),
      mapping("function = 'relu', max = 1.5", [](double x) { return std::clamp(x, 0.0, 1.5); }),
      mapping("function = 'leaky_relu', leak = 0.2", [](double x) { return x > 0 ? x : 0.2 * x; }),
      mapping("function = 'gelu', scale = 2", [](double x) { return gelu(2 * x); }),
      mapping("function = 'silu'", [](double x) { return x * sigmoid(x); }),
      mapping("function = 'sigmoid'", sigmoid),
      mapping("function = 'tanh'", [](double x) { return std::tanh(x); }),
      mapping("function = 'softplus'", [](double x) { return std::log1p(std::exp(x)); }),
      mapping("function = 'abs', offset = -1", [](double x) { return std::abs(x - 1); }),
      mapping("function = 'square'", [](double x) { return x * x; }),
      mapping(
          "function = 'sqrt'", [](double x) { return std::sqrt(x); }, "power"),
      mapping("function = 'cbrt'", [](double x) { return std::cbrt(x); }),
      mapping("function = 'exp', max = 9", [](double x) { return std::min(std::exp(x), 9.0); }),
      mapping(
          "function = 'log', offset = 0.1", [](double x) { return std::log(x + 0.1); }, "power"),
      mapping(
          "function = 'reciprocal', offset = 0.5", [](double x) { return 1 / (x + 0.5); }, "power"),
      mapping(
          "function = 'power', exponent = 0.3", [](double x) { return std::pow(x, 0.3); }, "power"),
      mapping("function = 'power', exponent = 3, scale = 0.5", [](double x) { return x * x * x / 8; }),
  };
}

double statistic_of(const std::string& by, const Doubles& values) {
  if (by == "max") return std::ranges::max(values);
  if (by == "min") return std::ranges::min(values);
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const auto count = static_cast<double>(values.size());
  if (by == "sum") return sum;
  if (by == "mean") return sum / count;
  double variance = 0;
  for (const double value : values) variance += std::pow(value - (by == "rms" ? 0 : sum / count), 2) / count;
  return by == "variance" ? variance : std::sqrt(variance);
}

/// Each output is a statistic of the inputs that belong(input's position, output's position) accepts.
Case gathering(const char* type, const std::string& settings, const std::string& by, const Spec& input,
               const Spec& output, const std::function<bool(const Position&, const Position&)>& belong) {
  std::vector<std::vector<Index>> members(output.size());
  for (Index i = 0; i < input.size(); ++i) {
    const Position from = position_in(input, i);
    for (Index o = 0; o < output.size(); ++o) {
      if (belong(from, position_in(output, o))) members[o].push_back(i);
    }
  }
  return {type, settings + ", by = '" + by + "'", {input}, message(output), [=](const Given& given) {
            return by_rows(given.x(), input.size(), [&](const Doubles& x) {
              Doubles y;
              for (const std::vector<Index>& own : members) {
                Doubles values;
                for (const Index i : own) values.push_back(x[i]);
                y.push_back(statistic_of(by, values));
              }
              return y;
            });
          }};
}

Case reduction(const std::string& over, const std::string& by, const Spec& input, const Spec& output) {
  return gathering("reduce", "over = '" + over + "'", by, input, output,
                   [](const Position& from, const Position& to) { return std::ranges::includes(from, to); });
}

/// Output i holds inputs [i * stride - before, i * stride - before + length).
struct Window {
  Index length = 1, stride = 1, before = 0;
};

Case pooling(const std::string& settings, const std::string& by, const Spec& input, const Spec& output,
             const std::map<std::string, Window>& windows) {
  return gathering("pool", settings, by, input, output, [=](const Position& from, const Position& to) {
    return std::ranges::all_of(from, [&](const auto& entry) {
      const Window window = windows.contains(entry.first) ? windows.at(entry.first) : Window();
      const Index step = entry.second - (to.at(entry.first) * window.stride - window.before);
      return step >= 0 && step < window.length;
    });
  });
}

Case upsampling(const std::string& settings, const Spec& input, const Spec& output) {
  return by_position("upsample", settings, {input}, output, [=](const Given& given, Index clip, Position position) {
    for (const Axis& axis : input.axes) position[axis.name] /= output.axis(axis.name).size / axis.size;
    return given.x()[offset_in(input, clip, position)];
  });
}

std::vector<Case> gathering_cases() {
  const Axis few_channels{"channel", 3}, halved{"time", 5};
  const Spec maps{{steps, frequency, few_channels}}, frames{{steps, channel}}, bands{{frequency, steps}};
  std::vector<Case> cases{
      reduction("time frequency", "mean", maps, {{few_channels}}),
      reduction("frequency", "max", maps, {{steps, few_channels}}),
      reduction("channel time", "deviation", maps, {{frequency}}),
      reduction("time", "rms", {{{"time", 4500, 0.01}}}, {}),
      pooling("over = 'time frequency'", "max", maps, {{halved, {"frequency", 3}, few_channels}},
              {{"time", {2, 2, 0}}, {"frequency", {2, 2, 0}}}),
      pooling("over = 'frequency time', window = [5, 3], stride = [1, 2]", "mean", bands, {{frequency, halved}},
              {{"time", {3, 2, 1}}, {"frequency", {5, 1, 2}}}),
      pooling("window = 3, stride = 2", "max", frames, {{halved, channel}}, {{"time", {3, 2, 1}}}),
      pooling("window = 4", "max", bands, {{frequency, {"time", 3}}}, {{"time", {4, 4, 0}}}),
      pooling("window = 1, stride = 2", "mean", {{steps}}, {{halved}}, {{"time", {1, 2, 0}}}),
      pooling("round = 'down'", "max", frames, {{{"time", 4}, channel}}, {{"time", {2, 2, 0}}}),
      pooling("window = 4, stride = 2, round = 'down'", "mean", bands, {{frequency, {"time", 3}}},
              {{"time", {4, 2, 0}}}),
      upsampling("over = 'frequency time', factor = [3, 2]", maps, {{{"time", 18}, {"frequency", 15}, few_channels}}),
      upsampling("", bands, {{frequency, {"time", 18}}}),
      upsampling("over = 'frequency'", bands, {{{"frequency", 10}, steps}}),
  };
  for (const char* by : {"mean", "sum", "max", "min", "variance", "deviation", "rms"}) {
    cases.push_back(reduction("time", by, frames, {{channel}}));
    cases.push_back(reduction("channel", by, frames, {{steps}}));
  }
  return cases;
}

/// Of each row; the matrix is [inputs][outputs].
Doubles linear(const Doubles& rows, const Doubles& matrix, const Doubles& bias) {
  return by_rows(rows, std::ssize(matrix) / std::ssize(bias), [&](const Doubles& x) {
    Doubles y = bias;
    for (std::size_t i = 0; i < matrix.size(); ++i) y[i % bias.size()] += x[i / bias.size()] * matrix[i];
    return y;
  });
}

Case dense(const std::string& settings, const Spec& input, const Axis& units, const Formula& activation) {
  Spec output = input;
  output.axes.back() = units;
  return {"dense", message("units = ", units.size, ", ", settings), {input}, message(output), [=](const Given& given) {
            Doubles y =
                linear(given.x(), given.weights[0], given.weights.size() > 1 ? given.weights[1] : Doubles(units.size));
            std::ranges::transform(y, y.begin(), activation);
            return y;
          }};
}

/// Each output is the input at the position that `source` makes of its own.
Case moving(
    const char* type, const std::string& settings, const Spec& input, const Spec& output,
    const std::function<void(Position&)>& source = [](Position& /*at*/) {}) {
  return by_position(type, settings, {input}, output, [=](const Given& given, Index clip, Position at) {
    source(at);
    return given.x()[offset_in(input, clip, at)];
  });
}

std::vector<Case> axis_cases() {
  const Axis segments{"segment", 2, 1}, six{"channel", 6};
  const Spec maps{{steps, frequency, six}}, four_axes{{segments, steps, frequency, six}};
  Case from_the_end = moving("slice", "start = -3", {{frequency, steps}}, {{frequency, {"time", 3}}},
                             [](Position& at) { at["time"] += 6; });
  from_the_end.needs_length = true;
  return {
      moving("transpose", "order = 'channel time frequency'", maps, {{six, steps, frequency}}),
      moving("transpose", "order = 'frequency time channel'", maps, {{frequency, steps, six}}),
      moving("transpose", "order = 'channel frequency time'", maps, {{six, frequency, steps}}),
      moving("transpose", "order = 'time frequency channel'", maps, maps),
      moving("transpose", "order = 'channel segment time frequency'", four_axes, {{six, segments, steps, frequency}}),
      moving("transpose", "order = 'frequency segment channel time'", four_axes, {{frequency, segments, six, steps}}),
      moving("slice", "start = 2, end = -1", maps, {{{"time", 6}, frequency, six}},
             [](Position& at) { at["time"] += 2; }),
      moving("slice", "end = 4", maps, {{{"time", 4}, frequency, six}}),
      moving("slice", "over = 'frequency', start = 1, end = 3", maps, {{steps, {"frequency", 2}, six}},
             [](Position& at) { at["frequency"] += 1; }),
      from_the_end,
      {"reshape", "from = 'channel', to = 'feature'", {maps}, "[time 9, frequency 5, feature 6]", pointwise(unchanged)},
      {"reshape", "from = 'time frequency', to = 'time'", {maps}, "[time 45, channel 6]", pointwise(unchanged)},
      {"reshape",
       "from = 'frequency channel', to = 'head feature', sizes = 10",
       {maps},
       "[time 9, head 3, feature 10]",
       pointwise(unchanged)},
  };
}

Case softmax_over(const Axis& axis, bool log, const Spec& input) {
  const std::string settings = message("over = '", axis.name, "', log = ", log ? "true" : "false");
  return by_position("softmax", settings, {input}, input, [=](const Given& given, Index clip, Position at) {
    const double own = given.x()[offset_in(input, clip, at)];
    double sum = 0;
    for (Index& i = at[axis.name] = 0; i < axis.size; ++i) sum += std::exp(given.x()[offset_in(input, clip, at)]);
    return log ? own - std::log(sum) : std::exp(own) / sum;
  });
}

Doubles layer_norm(const Given& given) {
  return by_rows(given.x(), feature.size, [&](Doubles x) {
    const double mean = statistic_of("mean", x), deviation = std::sqrt(statistic_of("variance", x) + 0.01);
    for (std::size_t i = 0; i < x.size(); ++i)
      x[i] = (x[i] - mean) / deviation * given.weights[0][i] + given.weights[1][i];
    return x;
  });
}

/// Of one sequence of [frames][width].
Doubles attended(const Doubles& x, const std::vector<Doubles>& weights, Index width, Index heads) {
  const Doubles queries = linear(x, weights[0], weights[1]);
  const Doubles keys = linear(x, weights[2], Doubles(width));
  const Doubles values = linear(x, weights[3], weights[4]);
  const Index depth = width / heads, size = std::ssize(x);
  Doubles mixed(size);
  for (Index query = 0; query < size; query += depth) {
    double sum = 0;
    for (Index key = query % width; key < size; key += width) {
      const double score = std::inner_product(&queries[query], &queries[query] + depth, &keys[key], 0.0);
      const double weight = std::exp(score / std::sqrt(depth));
      sum += weight;
      for (Index i = 0; i < depth; ++i) mixed[query + i] += weight * values[key + i];
    }
    for (Index i = 0; i < depth; ++i) mixed[query + i] /= sum;
  }
  return linear(mixed, weights[5], weights[6]);
}

Case attention(const Spec& input, Index heads) {
  const Index width = input.axes.back().size;
  return {"attention", message("heads = ", heads), {input}, message(input), [=](const Given& given) {
            return by_rows(given.x(), input.axis("time").size * width,
                           [&](const Doubles& x) { return attended(x, given.weights, width, heads); });
          }};
}

}  // namespace

std::vector<Case> tensor_cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> cases{
        dense("activation = 'sigmoid'", {{channel}}, {"channel", 150}, sigmoid),
        dense("activation = 'gelu', bias = false", {{steps, frequency}}, {"feature", 37}, gelu),
        softmax_over(steps, false, {{steps, frequency}}),
        softmax_over(frequency, true, {{steps, frequency, {"channel", 3}}}),
        {"layer_norm", "epsilon = 0.01", {{{steps, feature}}}, "[time 9, feature 21]", layer_norm},
        attention({{{"segment", 2, 1}, steps, {"feature", 6}}}, 3),
        attention({{{"time", 259, 0.01}, {"channel", 2}}}, 1),  // in two blocks of queries
    };
    for (const auto family : {arithmetic_cases, map_cases, gathering_cases, axis_cases})
      std::ranges::copy(family(), std::back_inserter(cases));
    return cases;
  }();
  return all;
}

}  // namespace sonoflow::testing
