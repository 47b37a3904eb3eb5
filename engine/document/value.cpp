#include "engine/document/value.hpp"

#include <algorithm>
#include <sstream>

#include "common/toml.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

constexpr int max_depth = 32;

/// With no `option`, origins are lines of the file.
Value convert(const toml::node& node, const fs::path& file, const std::string& option, int depth) {
  Value value;
  value.origin = option.empty() ? fmt::format("{}:{}", file.string(), node.source().begin.line) : option;
  value.folder = file.parent_path();
  if (depth > max_depth) value.reject("values are nested more than {} deep", max_depth);
  if (const toml::table* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [key, entry] : *table) entries.emplace_back(&key, &entry);
    std::ranges::sort(entries, [](auto a, auto b) { return a.first->source().begin < b.first->source().begin; });
    for (const auto& [key, entry] : entries) {
      value.items.push_back(convert(*entry, file, option, depth + 1));
      value.items.back().key = key->str();
    }
  } else if (const toml::array* list = node.as_array()) {
    value.kind = Value::Kind::list;
    for (const toml::node& item : *list) value.items.push_back(convert(item, file, option, depth + 1));
  } else if (node.is_string()) {
    value.kind = Value::Kind::text;
    value.text = node.ref<std::string>();
  } else if (node.is_boolean()) {
    value.kind = Value::Kind::boolean;
    value.number = node.ref<bool>() ? 1 : 0;
  } else if (node.is_number()) {
    value.kind = node.is_integer() ? Value::Kind::integer : Value::Kind::real;
    value.number = node.is_integer() ? static_cast<double>(node.ref<std::int64_t>()) : node.ref<double>();
  } else {
    value.reject("found a date or time; put it in quotes if it is text");
  }
  return value;
}

void mark_as_set(Value& value, const std::string& name) {
  value.set_by = {name};
  for (Value& item : value.items) mark_as_set(item, name);
}

}  // namespace

const Value* Value::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &Value::key);
  return found == items.end() ? nullptr : &*found;
}

Value* Value::find(std::string_view name) { return const_cast<Value*>(std::as_const(*this).find(name)); }

Value& Value::operator[](const std::string& name) {
  Value* found = find(name);
  return found != nullptr ? *found : items.emplace_back(Value{.key = name, .origin = origin});
}

std::vector<std::string> Value::keys() const {
  std::vector<std::string> names(entries().size());
  std::ranges::transform(items, names.begin(), &Value::key);
  return names;
}

const std::vector<Value>& Value::entries() const {
  if (!is_table()) reject("{} must be a table, but is {}", key, show());
  return items;
}

const std::string& Value::string() const {
  if (kind != Kind::text) reject("{} must be text in quotes, but is {}", key.empty() ? "an item" : key, show());
  return text;
}

std::vector<std::string> Value::strings() const {
  if (kind != Kind::list) return {string()};
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), &Value::string);
  return texts;
}

std::set<std::string> Value::setters() const {
  std::set<std::string> names = set_by;
  for (const Value& item : items) names.merge(item.setters());
  return names;
}

std::string Value::show() const {
  if (is_table()) return "a table";
  if (kind == Kind::text) return toml_string(text);
  if (kind == Kind::boolean) return number != 0 ? "true" : "false";
  if (kind != Kind::list) return fmt::format("{}", number);
  std::vector<std::string> shown(items.size());
  std::ranges::transform(items, shown.begin(), &Value::show);
  return fmt::format("[{}]", fmt::join(shown, ", "));
}

Value parse_toml(std::string_view text, const fs::path& path) {
  // toml++ limits the nesting of brackets, but recurses without limit on a.b.c... keys.
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::count(line, '.') > 1000)
      throw UsageError(fmt::format("{}: a line has more than 1000 dots", path.string()));
  }
  try {
    return convert(toml::parse(text), path, "", 0);
  } catch (const toml::parse_error& error) {
    throw UsageError(
        fmt::format("{}:{}: not valid TOML: {}", path.string(), error.source().begin.line, error.description()));
  }
}

std::string assigned_name(const std::string& assignment) { return trimmed(assignment.substr(0, assignment.find('='))); }

Value parse_assignment(const std::string& assignment) {
  const std::string origin = "--set " + assignment;
  const std::size_t equals = assignment.find('=');
  std::string path = assigned_name(assignment);
  if (equals == std::string::npos || path.empty() || std::ranges::count(path, '.') > max_depth) {
    throw UsageError(fmt::format("{}: expected NAME=VALUE, such as train.epochs=5", origin));
  }
  Value value{.kind = Value::Kind::text, .text = trimmed(assignment.substr(equals + 1)), .origin = origin};
  try {
    const toml::table parsed = toml::parse("value = " + value.text);
    value = convert(parsed.at("value"), "", origin, 0);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it stays text
  }
  mark_as_set(value, path);
  for (std::size_t dot = 0; dot != std::string::npos; path.resize(std::min(dot, path.size()))) {
    dot = path.rfind('.');
    value.key = path.substr(dot + 1);  // npos + 1 is 0
    value = Value{.items = {value}, .origin = origin};
  }
  return value;
}

std::string toml_string(const std::string& text) {
  const toml::value<std::string> value(text);
  std::ostringstream out;
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace sonoflow
