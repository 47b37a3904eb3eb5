// What labels = "auto" means for one data set.
#pragma once

#include "engine/data/dataset.hpp"
#include "engine/runtime/model.hpp"

namespace sonoflow {

/// It reads the data once, however many graphs ask.
class LabelChoice {
 public:
  /// `start` is the model to fine-tune, or null. It and the registry must outlast this.
  LabelChoice(fs::path data, DataRequest options, const Model* start, const Registry& registry)
      : data_(std::move(data)), options_(std::move(options)), start_(start), registry_(&registry) {}

  /// `graph` came from `name` and `assignments`. Gives its variant for the data if it has one, and says which.
  Graph settled(Graph graph, const std::string& name, const std::vector<std::string>& assignments);

 private:
  bool is_inherited() const;

  fs::path data_;
  DataRequest options_;
  const Model* start_;
  const Registry* registry_;
  std::optional<TargetKind> suited_;
  bool has_said_ = false;
};

}  // namespace sonoflow
