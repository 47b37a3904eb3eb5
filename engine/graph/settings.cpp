#include "engine/graph/settings.hpp"

#include <cmath>

#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

bool is_in_range(const sono_parameter& parameter, const Value& value) {
  const bool whole = std::trunc(value.number) == value.number && std::abs(value.number) <= 0x1p53;
  return (value.kind == Value::Kind::integer || value.kind == Value::Kind::real) && std::isfinite(value.number) &&
         (whole || parameter.kind == SONO_REAL) && value.number >= parameter.minimum &&
         value.number <= parameter.maximum;
}

std::optional<Setting> convert(const sono_parameter& parameter, const Value& value) {
  Setting setting;
  if (value.kind == Value::Kind::text) {
    if (parameter.kind != SONO_TEXT && !contains(words_of(parameter.words), value.text)) return std::nullopt;
    setting.text = value.text;
  } else if (parameter.kind == SONO_INTEGERS) {
    for (const Value& item : value.kind == Value::Kind::list ? value.items : std::vector{value}) {
      if (!is_in_range(parameter, item)) return std::nullopt;
      setting.integers.push_back(static_cast<Index>(item.number));
    }
  } else {
    const bool numeric = parameter.kind == SONO_INTEGER || parameter.kind == SONO_REAL;
    const bool boolean = parameter.kind == SONO_BOOLEAN && value.kind == Value::Kind::boolean;
    if (!boolean && (!numeric || !is_in_range(parameter, value))) return std::nullopt;
    setting.number = value.number;
  }
  return setting;
}

}  // namespace

Settings check_settings(std::span<const sono_parameter> declared, const Value& table, const std::string& owner,
                        const std::vector<std::string>& other_keys) {
  std::vector<std::string> known = other_keys;
  for (const sono_parameter& parameter : declared) known.emplace_back(parameter.name);
  for (const Value& entry : table.entries()) {
    if (!contains(known, entry.key))
      entry.reject("{} has no key \"{}\"; it accepts {}", owner, entry.key, fmt::join(known, ", "));
  }
  Settings settings;
  for (const sono_parameter& parameter : declared) {
    const Value* value = table.find(parameter.name);
    if (value == nullptr) {
      if (parameter.required != 0) table.reject("{} needs {}: {}", owner, parameter.name, accepted_values(parameter));
      settings.emplace_back(parameter.default_value);
    } else if (const auto setting = convert(parameter, *value)) {
      settings.push_back(*setting);
    } else {
      value->reject("{}: {} is {}, but must be {}", owner, parameter.name, value->show(), accepted_values(parameter));
    }
  }
  return settings;
}

std::string accepted_values(const sono_parameter& parameter) {
  if (parameter.kind == SONO_BOOLEAN) return "true or false";
  if (parameter.kind == SONO_TEXT) return "text";
  std::vector<std::string> choices;
  if (parameter.kind != SONO_WORD) {
    std::string number = parameter.kind == SONO_REAL      ? "a number"
                         : parameter.kind == SONO_INTEGER ? "a whole number"
                                                          : "a list of whole numbers";
    if (std::isfinite(parameter.minimum)) number += fmt::format(" from {}", parameter.minimum);
    if (std::isfinite(parameter.maximum)) number += fmt::format(" to {}", parameter.maximum);
    choices.push_back(*parameter.unit != '\0' ? number + ' ' + parameter.unit : number);
  }
  for (const std::string& word : words_of(parameter.words)) choices.push_back(toml_string(word));
  return fmt::format("{}", fmt::join(choices, " or "));
}

std::string to_toml(const sono_parameter& parameter, const Setting& setting) {
  if (setting.text) return toml_string(*setting.text);
  if (parameter.kind == SONO_BOOLEAN) return setting.number != 0 ? "true" : "false";
  if (parameter.kind == SONO_INTEGERS) return fmt::format("{}", setting.integers);
  return fmt::format("{}", setting.number);  // the shortest text that reads back the same
}

std::string to_toml(std::span<const sono_parameter> declared, const Settings& settings) {
  std::string text;
  for (std::size_t i = 0; i < declared.size(); ++i) {
    text += fmt::format("{} = {}\n", declared[i].name, to_toml(declared[i], settings[i]));
  }
  return text;
}

}  // namespace sonoflow
