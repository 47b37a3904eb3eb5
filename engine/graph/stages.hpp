// The [train] table of a graph.
#pragma once

#include <sonoflow/parameters.hpp>

#include "engine/graph/assignment.hpp"
#include "engine/graph/settings.hpp"

namespace sonoflow {

struct Stage {
  std::string name;
  std::vector<std::string> frozen;  // nodes or subgraphs
  std::string origin;
  Settings settings;
  bool has_set_batch = false, has_set_repeats = false;  // with --set

  Index epochs = 60;
  double epochs_scale = 1;
  Index repeats = 1;
  Index min_clips = 1;
  Index batch = 32;
  Index min_batches = 1;
  std::string optimizer = "adam";
  double learning_rate = 1e-3;
  double learning_rate_scale = 1;
  double weight_decay = 0.01;
  double warmup = 0;
  double clip_norm = 0;
  std::string schedule = "cosine";
  Index plateau_patience = 3;
  NumberOr<double> validation{"auto"};
  Index patience = 10;
  Index min_epochs = 0;
  std::string keep = "best";
  std::string class_weights = "none";
  Index calibration_batches = 20;

  void parameters(Parameters& p);

  Index epoch_count() const;
  /// Times that an epoch uses each of this many clips.
  Index repeats_of(Index clips) const { return std::max(repeats, ceil_div(min_clips, clips)); }
  /// Steps in an epoch of this many clips, with their repeats.
  Index batch_count(Index clips) const { return std::max(ceil_div(clips, batch), std::min(min_batches, clips)); }
  double starting_rate() const { return learning_rate * learning_rate_scale; }
  /// 0 for none.
  double validation_share() const;
};

std::span<const sono_parameter> stage_parameters();

/// The tables under train.stages, each on top of [train]; or [train] alone.
/// It records in `assignments` what each one reached.
std::vector<Stage> check_stages(const Value& train, Assignments& assignments);

}  // namespace sonoflow
