#include "engine/graph/stages.hpp"

#include <algorithm>
#include <cmath>

#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

/// Empty if the stage uses the key.
std::string obstacle_to(const std::string& key, const Stage& stage) {
  if (stage.epoch_count() == 0 && key != "epochs_scale") return fmt::format("the stage {} is skipped", stage.name);
  if (key == "weight_decay" && stage.optimizer != "adamw") return "weight_decay needs train.optimizer=adamw";
  if (key == "plateau_patience" && stage.schedule != "plateau") return "plateau_patience needs train.schedule=plateau";
  const bool needs_validation = key == "patience" || key == "min_epochs" || key == "keep";
  if (needs_validation && stage.validation_share() == 0) return key + " needs train.validation above 0";
  return "";
}

void record_assignments(const Value& table, const Stage& stage, Assignments& assignments) {
  for (const std::string& name : table.set_by) assignments[name].changes_training = true;
  for (const Value& entry : table.items) {
    if (entry.key == "stages") continue;
    const std::string obstacle = obstacle_to(entry.key, stage);
    for (const std::string& name : entry.setters()) {
      if (obstacle.empty()) {
        assignments[name].changes_training = true;
      } else {
        assignments[name].obstacle = obstacle;
      }
    }
  }
}

/// Whether --set named this key of training itself, rather than a parameter that stands for it.
bool is_set_directly(const Value& entry) {
  return std::ranges::any_of(entry.set_by,
                             [](const std::string& name) { return name == "train" || name.starts_with("train."); });
}

bool all_list(const Value& stages, const std::string& key) {
  return std::ranges::all_of(stages.items, [&](const Value& stage) { return stage.find(key) != nullptr; });
}

/// The nodes of `change`, and those of `own` that set a stage apart from the others.
Value frozen_with(const Value& change, const Value& own, const Value& stages) {
  std::vector<std::string> names = change.strings();
  for (const std::string& name : own.strings()) {
    const bool is_common = all_list(stages, own.key) && std::ranges::all_of(stages.items, [&](const Value& stage) {
                             return contains(stage.find(own.key)->strings(), name);
                           });
    if (!is_common || is_set_directly(own)) names.push_back(name);
  }
  Value list{.kind = Value::Kind::list, .key = own.key, .origin = change.origin, .set_by = change.set_by};
  list.set_by.merge(own.setters());
  for (const std::string& name : names) list.items.push_back({.kind = Value::Kind::text, .text = name});
  return list;
}

/// One stage's table on top of [train]. A key that every stage lists, as in a model, still yields to --set train.KEY.
Value stage_table(const Value& train, const Value& stages, const Value& stage) {
  Value table{.origin = train.origin, .set_by = train.set_by};
  table.set_by.insert(stage.set_by.begin(), stage.set_by.end());
  for (const Value& entry : train.items) {
    if (entry.key != "stages") table.items.push_back(entry);
  }
  for (const Value& own : stage.entries()) {
    Value& entry = table[own.key];
    if (is_set_directly(entry) && own.key == "frozen") {
      entry = frozen_with(entry, own, stages);
    } else if (!is_set_directly(entry) || is_set_directly(own)) {
      entry = own;
    } else if (!all_list(stages, own.key)) {
      notify::warn(fmt::format("{0}: the stage {1} keeps its own {2}; train.stages.{1}.{2} changes that", entry.origin,
                               stage.key, own.key));
      entry = own;
    }
  }
  return table;
}

void record_frozen(const Value& table, Assignments& assignments) {
  const Value* frozen = table.find("frozen");
  if (frozen == nullptr) return;
  for (const std::string& name : frozen->set_by) assignments[name].frozen = frozen->strings();
}

Stage check_stage(const Value& table, const std::string& name, Assignments& assignments) {
  Stage stage;
  stage.name = name;
  stage.origin = table.origin;
  stage.settings = check_settings(stage_parameters(), table, "train", {"frozen", "stages"});
  const std::vector<sono_value> values = raw_values(stage.settings);
  Parameters binder(values.data());
  stage.parameters(binder);
  const auto is_set = [&](const char* key) { return table.find(key) != nullptr && is_set_directly(*table.find(key)); };
  stage.has_set_batch = is_set("batch");
  stage.has_set_repeats = is_set("repeats");
  if (const Value* frozen = table.find("frozen")) {
    stage.frozen = frozen->strings();
    stage.origin = frozen->origin;
  }
  if (stage.schedule == "plateau" && stage.validation_share() == 0) {
    table.reject("train: the plateau schedule follows the validation loss, so validation cannot be 0");
  }
  record_assignments(table, stage, assignments);
  return stage;
}

}  // namespace

void Stage::parameters(Parameters& p) {
  p.add("epochs", epochs, "Passes over the training clips, at most.").range(1, 1e6);
  p.add("epochs_scale", epochs_scale, "Multiplies epochs; 0 skips a stage.").range(0, 100);
  p.add("repeats", repeats, "Times that an epoch uses each clip.").range(1, 10000);
  p.add("min_clips", min_clips, "Clips in an epoch, at least; a smaller set is repeated.").range(1, 1e6);
  p.add("batch", batch, "Clips in a step, at most; an epoch's batches are of even size.").range(1, 65536);
  p.add("min_batches", min_batches, "Steps in an epoch, at least; batches shrink to give them.").range(1, 65536);
  p.add("optimizer", optimizer, "").words("adam adamw rmsprop");
  p.add("learning_rate", learning_rate, "At the start of a stage.").range(0, 1e30);
  p.add("learning_rate_scale", learning_rate_scale, "Multiplies learning_rate.").range(0, 100);
  p.add("weight_decay", weight_decay, "Of adamw, on weights with two axes or more.").range(0, 100);
  p.add("warmup", warmup, "Share of the steps over which the rate rises from 0.").range(0, 0.9);
  p.add("clip_norm", clip_norm, "Largest norm of the whole gradient; 0 for no limit.").range(0, 1e30);
  p.add("schedule", schedule, "").words("cosine plateau constant");
  p.add("plateau_patience", plateau_patience, "Epochs without a better validation loss that halve the rate.")
      .range(1, 1e6);
  p.add("validation", validation, "Share of the data to hold out. auto: 0.08 with plateau, else 0.")
      .range(0, 0.5)
      .words("auto");
  p.add("patience", patience, "Epochs without a better validation loss that end the stage.").range(1, 1e6);
  p.add("min_epochs", min_epochs, "Epochs before the validation loss counts.").range(0, 1e6);
  p.add("keep", keep, "The weights that a stage with validation ends with.").words("best last");
  p.add("class_weights", class_weights, "balanced: each class weighs the same in the loss.").words("none balanced");
  p.add("calibration_batches", calibration_batches, "Batches on which batch norm is measured again, without dropout.")
      .range(0, 1e6);
}

Index Stage::epoch_count() const {
  return epochs_scale == 0 ? 0 : std::max<Index>(std::llround(static_cast<double>(epochs) * epochs_scale), 1);
}

double Stage::validation_share() const {
  if (validation.word.empty()) return validation.number;
  return schedule == "plateau" ? 0.08 : 0;
}

std::span<const sono_parameter> stage_parameters() { return declared_parameters<Stage>(); }

std::vector<Stage> check_stages(const Value& train, Assignments& assignments) {
  std::vector<Stage> stages;
  const Value* tables = train.find("stages");
  const bool staged = tables != nullptr && !tables->entries().empty();
  if (!staged) stages.push_back(check_stage(train, "train", assignments));
  record_frozen(train, assignments);
  for (const Value& table : staged ? std::span(tables->items) : std::span<const Value>()) {
    stages.push_back(check_stage(stage_table(train, *tables, table), table.key, assignments));
    record_frozen(table, assignments);
    if (stages.back().validation_share() != stages[0].validation_share()) {
      table.reject("all stages hold out the same clips, so set validation once, in [train]");
    }
  }
  std::erase_if(stages, [](const Stage& stage) { return stage.epoch_count() == 0; });
  return stages;
}

}  // namespace sonoflow
