#include "engine/graph/stages.hpp"

#include <algorithm>
#include <cmath>

namespace sonoflow {
namespace {

Stage check_stage(const Value& table, const std::string& name) {
  Stage stage;
  stage.name = name;
  stage.origin = table.origin;
  stage.settings = check_settings(stage_parameters(), table, "train", {"frozen", "stages"});
  const std::vector<sono_value> values = raw_values(stage.settings);
  Parameters binder(values.data());
  stage.parameters(binder);
  if (const Value* frozen = table.find("frozen")) {
    stage.frozen = frozen->strings();
    stage.origin = frozen->origin;
  }
  if (stage.schedule == "plateau" && stage.validation_share() == 0) {
    table.reject("train: the plateau schedule follows the validation loss, so validation cannot be 0");
  }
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

std::vector<Stage> check_stages(const Value& train) {
  std::vector<Stage> stages;
  const Value* tables = train.find("stages");
  const bool staged = tables != nullptr && !tables->entries().empty();
  if (!staged) stages.push_back(check_stage(train, "train"));
  for (const Value& table : staged ? std::span(tables->items) : std::span<const Value>()) {
    Value combined = train;
    for (const Value& entry : table.entries()) combined[entry.key] = entry;
    stages.push_back(check_stage(combined, table.key));
    if (stages.back().validation_share() != stages[0].validation_share()) {
      table.reject("all stages hold out the same clips, so set validation once, in [train]");
    }
  }
  std::erase_if(stages, [](const Stage& stage) { return stage.epoch_count() == 0; });
  return stages;
}

}  // namespace sonoflow
