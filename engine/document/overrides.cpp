#include "engine/document/overrides.hpp"

#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

/// A model's node names have dots in them, which --set reads as nested tables.
void override_node(Value& nodes, const std::string& name, Value change) {
  if (nodes.find(name) != nullptr || change.find("type") != nullptr) {
    change.key = name;
    merge(nodes[name], change);
    return;
  }
  for (const Value& entry : change.items) {
    if (!entry.is_table()) change.reject("there is no node \"{}\"; there are {}", name, fmt::join(nodes.keys(), ", "));
    override_node(nodes, name + '.' + entry.key, entry);
  }
}

/// Applies the tables among `overrides`: `train`, `nodes`, and those named after a node.
void override_tables(Value& document, const Value& overrides) {
  for (const Value& entry : overrides.entries()) {
    if (entry.key == "train") {
      merge(document["train"], entry);
    } else if (entry.key == "nodes") {
      for (const Value& node : entry.entries()) override_node(document["nodes"], node.key, node);
    } else if (entry.is_table()) {
      override_node(document["nodes"], entry.key, entry);
    }
  }
}

/// Applies the other entries, which name parameters.
void override_parameters(Value& parameters, const Value& overrides) {
  for (const Value& entry : overrides.entries()) {
    if (entry.is_table()) continue;
    if (parameters.find(entry.key) == nullptr) {
      entry.reject("the graph has no parameter \"{}\"; it has {}. A node's key is set as NODE.KEY", entry.key,
                   parameters.items.empty() ? "none" : fmt::to_string(fmt::join(parameters.keys(), ", ")));
    }
    parameters[entry.key] = entry;
  }
}

/// Replaces each "$name", and collects the names.
void substitute(Value& value, const Value& parameters, std::set<std::string>& used) {
  for (Value& item : value.items) substitute(item, parameters, used);
  if (value.kind != Value::Kind::text || !value.text.starts_with('$')) return;
  const Value* parameter = parameters.find(value.text.substr(1));
  if (parameter == nullptr) value.reject("{} is not in [parameters], which has {}", value.text, parameters.keys());
  if (count_entries(*parameter) > 100) parameter->reject("a parameter may hold at most 100 values");
  used.insert(parameter->key);
  const std::string key = value.key;
  std::set<std::string> set_by = value.set_by;
  value = *parameter;
  value.key = key;
  value.set_by.merge(set_by);
}

std::string variant_name(const Value& value) { return value.kind == Value::Kind::text ? value.text : value.show(); }

bool is_auto_labels(const Value& parameter) { return parameter.key == "labels" && parameter.text == "auto"; }

/// A choice decides about every table that any of its variants changes, whichever variant it picks.
void credit_choice(Value& document, const Value& choices, const Value& parameter) {
  const auto credit = [&](Value* table) {
    if (table != nullptr) table->set_by.merge(parameter.setters());
  };
  for (const Value& variant : choices.items) {
    for (const Value& entry : variant.items) {
      if (entry.key == "train") {
        credit(&document["train"]);
      } else if (entry.key == "nodes") {
        for (const Value& node : entry.items) credit(document["nodes"].find(node.key));
      } else {
        credit(document["nodes"].find(entry.key));
      }
    }
  }
}

const Value* stages_of(const Value& document) {
  const Value* train = document.find("train");
  return train != nullptr ? train->find("stages") : nullptr;
}

/// --set may add a stage, but a misspelt name must not pass for one that the graph has.
void check_added_stages(const Value& document, const Value& overrides) {
  const Value *own = stages_of(document), *changed = stages_of(overrides);
  if (changed == nullptr) return;
  const std::vector<std::string> names = own != nullptr ? own->keys() : std::vector<std::string>();
  for (const Value& stage : changed->entries()) {
    if (contains(names, stage.key)) continue;
    const Value* scale = stage.find("epochs_scale");
    if (scale != nullptr && scale->show() == "0")
      scale->reject("there is no stage \"{}\" to skip; the graph has {}", stage.key, names);
    if (!names.empty())
      notify::warn(fmt::format("{}: adds the stage {} after {}", stage.origin, stage.key, fmt::join(names, ", ")));
  }
}

}  // namespace

std::size_t count_entries(const Value& value) {
  std::size_t count = 1;
  for (const Value& item : value.items) count += count_entries(item);
  return count;
}

void merge(Value& base, const Value& change) {
  if (!base.is_table() || !change.is_table()) {
    base = Value(change);
    return;
  }
  const Value *old_type = base.find("type"), *new_type = change.find("type");
  if (old_type != nullptr && new_type != nullptr && old_type->show() != new_type->show()) {
    std::erase_if(base.items, [](const Value& entry) { return entry.key != "input"; });
  }
  if (base.items.empty() || new_type != nullptr) base.origin = change.origin;
  base.set_by.insert(change.set_by.begin(), change.set_by.end());
  for (const Value& entry : change.items) merge(base[entry.key], entry);
}

Value parse_assignments(const std::vector<std::string>& assignments) {
  Value overrides;
  for (const std::string& assignment : assignments) {
    // Unlike `merge`, this keeps every key when a type comes last.
    const Value change = parse_assignment(assignment);
    const Value* leaf = &change;
    Value* place = &overrides;
    for (; place->is_table() && leaf->is_table() && leaf->items.size() == 1; leaf = leaf->items.data()) {
      place->origin = leaf->origin;
      place = &(*place)[leaf->items[0].key];
    }
    merge(*place, *leaf);
  }
  return overrides;
}

void specialize(Value& document, const Value& overrides) {
  const Value defaults = document["parameters"], variants = document["variants"];
  Value parameters = defaults;
  override_parameters(parameters, overrides);
  std::set<std::string> used;
  for (Value& parameter : parameters.items) {
    if (!is_auto_labels(parameter)) continue;
    parameter.text = "one";
    used.insert(parameter.key);
  }
  for (const Value& choices : variants.entries()) {
    const Value* parameter = parameters.find(choices.key);
    if (parameter == nullptr)
      choices.reject("variants.{} is not in [parameters], which has {}", choices.key, parameters.keys());
    const Value* variant = choices.find(variant_name(*parameter));
    if (variant == nullptr) continue;
    used.insert(choices.key);
    for (const Value& entry : variant->entries()) {
      if (!entry.is_table()) entry.reject("a variant sets NODE.KEY or train.KEY, not \"{}\"", entry.key);
    }
    override_tables(document, *variant);
  }
  check_added_stages(document, overrides);
  override_tables(document, overrides);
  for (const Value& choices : variants.items) credit_choice(document, choices, parameters[choices.key]);
  for (const char* section : {"nodes", "train"}) substitute(document[section], parameters, used);

  // A misspelt choice must not pass as the default.
  for (const Value& choices : variants.items) {
    const Value& usual = *defaults.find(choices.key);
    std::vector<std::string> accepted = choices.keys();
    if (is_auto_labels(usual) && !contains(accepted, "one")) accepted.emplace_back("one");
    if (!contains(accepted, variant_name(usual))) accepted.push_back(variant_name(usual));
    const Value& chosen = parameters[choices.key];
    if (used.contains(choices.key) || contains(accepted, variant_name(chosen))) continue;
    chosen.reject("{} is {}, but must be one of {}", choices.key, chosen.show(), fmt::join(accepted, ", "));
  }
}

bool has_auto_labels(const Value& document, const Value& overrides) {
  const Value* parameters = document.find("parameters");
  const Value* labels = parameters != nullptr ? parameters->find("labels") : nullptr;
  const Value* changed = overrides.find("labels");
  return labels != nullptr && is_auto_labels(changed != nullptr ? *changed : *labels);
}

}  // namespace sonoflow
