// Data sets as their publishers pack them: DCASE 2016 and 2017, TAU, ESC-50 and UrbanSound8K.
#pragma once

#include <optional>

#include "engine/data/dataset.hpp"

namespace sonoflow {

struct PublishedSet {
  fs::path root, table;
  bool is_dcase = false;  // paths start from the root, and folds are lists in evaluation_setup

  /// `path` is the set's root, a folder that holds only that, its folder of audio or tables, or its table.
  static std::optional<PublishedSet> find(const fs::path& path);

  /// Where the paths of a row in this fold start from.
  fs::path audio_folder(const std::string& fold) const;
  /// A DCASE set keeps them outside its table.
  void add_folds(Dataset& dataset, const Reader& reader) const;
};

/// Where the paths in a list or table start from: its own folder or, for a list in a DCASE set's
/// evaluation_setup, the set's root.
fs::path base_of_list(const fs::path& list);

}  // namespace sonoflow
