// Checking a table of values against declared parameters.
#pragma once

#include <span>

#include "engine/document/value.hpp"
#include "engine/plugins/setting.hpp"

namespace sonoflow {

/// Fills in the defaults. `owner` names the table in errors; `other_keys` are allowed in it too.
Settings check_settings(std::span<const sono_parameter> declared, const Value& table, const std::string& owner,
                        const std::vector<std::string>& other_keys = {});

/// What a parameter accepts, such as `a whole number from 1 to 8, or "auto"`.
std::string accepted_values(const sono_parameter& parameter);

std::string to_toml(const sono_parameter& parameter, const Setting& setting);
/// A line of "name = value" for each.
std::string to_toml(std::span<const sono_parameter> declared, const Settings& settings);

}  // namespace sonoflow
