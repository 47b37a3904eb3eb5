// TOML values that remember where they were written, so that every error can say so.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/support/errors.hpp"
#include "engine/support/files.hpp"

namespace sonoflow {

struct Value {
  enum class Kind : std::uint8_t { table, list, boolean, integer, real, text };

  Kind kind = Kind::table;
  std::string key{};  // in the table that holds it
  double number = 0;
  std::string text{};
  std::vector<Value> items{};      // of a table or list, in the order of the file
  std::string origin{};            // "file:line", or the option that set it
  fs::path folder{};               // that paths are relative to
  std::set<std::string> set_by{};  // the NAME of each --set NAME=VALUE that gave or chose this value

  bool is_table() const { return kind == Kind::table; }

  /// Null if the table has no such key.
  const Value* find(std::string_view name) const;
  Value* find(std::string_view name);
  /// The entry, added as an empty table if it is missing.
  Value& operator[](const std::string& name);
  std::vector<std::string> keys() const;

  /// These check the kind.
  const std::vector<Value>& entries() const;
  const std::string& string() const;
  /// One text, or a list of them.
  std::vector<std::string> strings() const;

  /// The `set_by` of this value and of all within it.
  std::set<std::string> setters() const;

  /// As TOML, for a message.
  std::string show() const;

  template <class... Arguments>
  [[noreturn]] void reject(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    throw UsageError(fmt::format("{}: {}", origin, fmt::format(format, std::forward<Arguments>(arguments)...)));
  }
};

Value parse_toml(std::string_view text, const fs::path& path);

/// Of "a.b=c": "a.b".
std::string assigned_name(const std::string& assignment);

/// "a.b=c" as the table {a = {b = c}}. A value that is not valid TOML is text.
Value parse_assignment(const std::string& assignment);

/// As a TOML string.
std::string toml_string(const std::string& text);

}  // namespace sonoflow
