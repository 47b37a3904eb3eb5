// `nodes --markdown` and `schema`: the registry, for readers and for editors.
#include <boost/algorithm/string/replace.hpp>
#include <boost/json.hpp>
#include <cmath>

#include "engine/cli/commands.hpp"
#include "engine/document/weight_keys.hpp"
#include "engine/graph/stages.hpp"
#include "engine/support/text.hpp"

namespace sonoflow::cli {
namespace {

namespace json = boost::json;

json::object schema_of(const sono_parameter& parameter) {
  json::array choices;
  if (parameter.kind == SONO_BOOLEAN || parameter.kind == SONO_TEXT) {
    choices.push_back(json::object{{"type", parameter.kind == SONO_TEXT ? "string" : "boolean"}});
  } else if (parameter.kind != SONO_WORD) {
    json::object number{{"type", parameter.kind == SONO_REAL ? "number" : "integer"}};
    if (std::isfinite(parameter.minimum)) number["minimum"] = parameter.minimum;
    if (std::isfinite(parameter.maximum)) number["maximum"] = parameter.maximum;
    choices.push_back(number);
    if (parameter.kind == SONO_INTEGERS) choices.push_back(json::object{{"type", "array"}, {"items", number}});
  }
  if (*parameter.words != '\0') choices.push_back(json::object{{"enum", json::value_from(words_of(parameter.words))}});
  choices.push_back(json::object{{"$ref", "#/definitions/parameter"}});
  return {{"description", fmt::format("{} Default: {}.", parameter.description, default_of(parameter))},
          {"anyOf", choices}};
}

/// A table that has the declared keys and `others`, and no more.
json::object table_of(std::span<const sono_parameter> declared, json::object others) {
  for (const sono_parameter& parameter : declared) others[parameter.name] = schema_of(parameter);
  return {{"type", "object"}, {"properties", others}, {"additionalProperties", false}};
}

json::object tables_of(const json::value& each) { return {{"type", "object"}, {"additionalProperties", each}}; }

}  // namespace

std::string default_of(const sono_parameter& parameter) {
  return parameter.required != 0 ? "(required)" : to_toml(parameter, Setting(parameter.default_value));
}

void print_node_reference(const Registry& registry) {
  fmt::print("# Nodes\n\n`sonoflow nodes --markdown` writes this page from the nodes' own declarations.\n");
  std::multimap<std::string, const NodeType*> by_plugin;
  for (const auto& [name, type] : registry.types()) by_plugin.emplace(type.library.stem().string(), &type);
  const auto cell = [](const std::string& text) { return boost::replace_all_copy(text, "|", "\\|"); };
  std::string heading;
  for (const auto& [plugin, type] : by_plugin) {
    if (std::exchange(heading, plugin) != plugin) fmt::print("\n## {}\n", plugin);
    fmt::print("\n### `{}`\n\n{}\n", type->name, type->summary);
    if (type->parameter_count > 0) fmt::print("\n| Key | Default | Accepts | Meaning |\n|---|---|---|---|\n");
    for (const sono_parameter& parameter : type->declared()) {
      fmt::print("| `{}` | `{}` | {} | {} |\n", parameter.name, cell(default_of(parameter)),
                 cell(accepted_values(parameter)), cell(parameter.description));
    }
  }
}

ExitCode schema(const Options& /*options*/, CallContext& context) {
  const json::object text{{"type", "string"}}, reference{{"$ref", "#/definitions/parameter"}};
  const json::object names{{"anyOf", json::array{text, json::object{{"type", "array"}, {"items", text}}}}};
  // A node without a type changes an included one, and a subgraph's keys are its file's, so neither can be checked.
  json::array types{"graph", "model"}, rules;
  for (const auto& [name, type] : context.registry.types()) {
    types.emplace_back(name);
    const json::object is_type{{"properties", json::object{{"type", json::object{{"const", name}}}}},
                               {"required", json::array{"type"}}};
    json::object engine_keys{{"type", json::object{{"description", type.summary}}}, {"input", names}};
    if (type.role == SONO_LOSS) engine_keys["weight"] = true;
    if (type.initialize != nullptr || type.fit != nullptr || type.has(SONO_RANDOM)) {
      for (const char* key : WeightKeys::names) engine_keys[key] = true;
    }
    json::object keys = table_of(type.declared(), engine_keys);
    rules.push_back(json::object{{"if", is_type}, {"then", keys}});
  }
  const json::object type{{"anyOf", json::array{json::object{{"enum", types}}, reference}}};
  const json::object node{
      {"type", "object"}, {"properties", json::object{{"type", type}, {"input", names}}}, {"allOf", rules}};
  const json::object stage = table_of(stage_parameters(), {{"frozen", names}});
  json::object graph =
      table_of({}, {{"include", text},
                    {"description", text},
                    {"output", text},
                    {"outputs", tables_of(text)},
                    {"parameters", tables_of(true)},
                    {"nodes", tables_of(node)},
                    {"train", table_of(stage_parameters(), {{"frozen", names}, {"stages", tables_of(stage)}})},
                    {"variants", tables_of(tables_of(tables_of(true)))}});
  graph["$schema"] = "http://json-schema.org/draft-07/schema#";
  graph["title"] = "sonoflow graph";
  graph["definitions"].emplace_object()["parameter"] = {{"type", "string"}, {"pattern", "^\\$"}};
  fmt::print("{}\n", json::serialize(graph));
  return all_done;
}

}  // namespace sonoflow::cli
