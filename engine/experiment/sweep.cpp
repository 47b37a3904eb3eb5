#include "engine/experiment/sweep.hpp"

#include <charconv>

#include "engine/document/value.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/files.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

constexpr std::size_t max_points = 10'000;

/// At the commas outside brackets and quotes.
std::vector<std::string> split_values(const std::string& text, const std::string& origin) {
  std::vector<std::string> values(1);
  int depth = 0;
  char quote = 0;
  for (const char c : text) {
    if (quote != 0) {
      quote = c == quote ? '\0' : quote;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else {
      depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    }
    c == ',' && depth == 0 && quote == 0 ? values.emplace_back() : values.back() += c;
  }
  if (values.size() > max_points) throw UsageError(fmt::format("a sweep may have at most {} points", max_points));
  std::ranges::transform(values, values.begin(), trimmed);
  for (const std::string& value : values) {
    if (value.empty()) throw UsageError(fmt::format("{}: a value is empty", origin));
    if (std::ranges::count(values, value) > 1) throw UsageError(fmt::format("{}: {} is there twice", origin, value));
  }
  return values;
}

std::uint64_t parse_seed(const std::string& text) {
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error != std::errc() || end != text.data() + text.size())
    throw UsageError(fmt::format("--sweep seed: {} is not a whole number from 0 up", text));
  return seed;
}

std::string safe_name(const std::string& text) {
  constexpr std::size_t longest = 160;
  std::string name = text.substr(0, longest);
  std::ranges::replace_if(name, !(boost::is_alnum() || boost::is_any_of("_-+=.,")), '_');
  return name == text ? name : fmt::format("{}-{:.8}", name, digest(text));
}

}  // namespace

Sweep::Sweep(const std::string& graphs, const std::vector<std::string>& axes,
             const std::vector<std::string>& assignments, std::uint64_t seed)
    : points{{graphs, assignments, seed}} {
  std::vector<std::string> used;
  const auto multiply = [&](const std::string& name, const std::vector<std::string>& values, const auto& apply) {
    if (contains(used, name)) throw UsageError(fmt::format("--sweep: {} is swept twice", name));
    if (points.size() * values.size() > max_points)
      throw UsageError(fmt::format("a sweep may have at most {} points", max_points));
    used.push_back(name);
    if (name != "seed") names.push_back(name);
    std::vector<SweepPoint> grid;
    for (const SweepPoint& base : points) {
      for (const std::string& value : values) {
        SweepPoint& point = grid.emplace_back(base);
        apply(point, value);
        if (name != "seed") point.values.push_back(value);
        point.folder += fmt::format("{}{}={}", point.folder.empty() ? "" : ",", name, value);
      }
    }
    points = std::move(grid);
  };
  if (std::error_code error; graphs.find(',') != std::string::npos && !fs::exists(graphs, error))
    multiply("graph", split_values(graphs, graphs), [](SweepPoint& point, const auto& value) { point.graph = value; });
  for (const std::string& axis : axes) {
    const std::size_t equals = axis.find('=');
    const std::string name = assigned_name(axis);
    if (equals == std::string::npos || name.empty())
      throw UsageError(fmt::format("--sweep {}: expected NAME=A,B,..., such as seed=0,1,2", axis));
    if (name == "seed" && seed != 0)
      throw UsageError(fmt::format("--seed would have no effect: --sweep {} overrides it", axis));
    for (const std::string& assignment : assignments) {
      if (assigned_name(assignment) == name)
        throw UsageError(fmt::format("--set {} would have no effect: --sweep {} overrides it", assignment, axis));
    }
    multiply(name, split_values(axis.substr(equals + 1), "--sweep " + axis), [&](SweepPoint& point, const auto& value) {
      if (name == "seed") {
        point.seed = parse_seed(value);
      } else {
        point.assignments.push_back(name + '=' + value);
      }
    });
  }
  for (SweepPoint& point : points) point.folder = safe_name(point.folder);
}

}  // namespace sonoflow
