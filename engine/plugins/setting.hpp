#pragma once

#include <optional>
#include <sonoflow/spec.hpp>
#include <string>
#include <vector>

namespace sonoflow {

/// A parameter's checked value: an sono_value that owns its memory.
struct Setting {
  std::optional<std::string> text;
  double number = 0;
  std::vector<Index> integers;

  Setting() = default;
  explicit Setting(const sono_value& value)
      : number(value.number), integers(value.integers, value.integers + value.integer_count) {
    if (value.text != nullptr) text = value.text;
  }

  bool operator==(const Setting&) const = default;
};

/// One for each declared parameter, in order.
using Settings = std::vector<Setting>;

inline std::vector<sono_value> raw_values(const Settings& settings) {
  std::vector<sono_value> values;
  for (const Setting& each : settings) {
    values.push_back(
        {each.text ? each.text->c_str() : nullptr, each.number, each.integers.data(), each.integers.size()});
  }
  return values;
}

}  // namespace sonoflow
