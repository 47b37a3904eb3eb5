// A file that spares an interrupted command some work: a checkpoint, or a finished fold.
#pragma once

#include <boost/json/value.hpp>
#include <optional>

#include "engine/storage/safetensors.hpp"

namespace sonoflow {

struct State {
  boost::json::value facts;
  std::map<std::string, StoredTensor> tensors{};
};

/// It never fails: what it cannot give is worked out again.
struct SavedState {
  fs::path path{};     // empty: nothing is kept
  std::string task{};  // a digest of everything that determines the state

  /// Nothing if the file is missing, damaged or of another task.
  std::optional<State> load() const;
  void save(const State& state) const;
};

}  // namespace sonoflow
