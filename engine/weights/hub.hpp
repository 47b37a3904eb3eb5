// Files of models on huggingface.co, kept in the folder and layout of its own client, so that both share them.
#pragma once

#include <optional>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

/// A file in the cache.
struct HubCopy {
  fs::path path;
  /// The SHA-256 that it should have; empty if neither our list nor the cache tells.
  std::string expected_sha256;

  /// By its content. Where nothing is expected, no damage can be seen.
  bool is_damaged() const;
};

struct HubFile {
  std::string name;  // "owner/model"
  std::string file = "model.safetensors";
  /// Both empty for whatever the model's main branch holds; the server then says the hash.
  std::string revision{}, sha256{};
  std::string network{}, licence{};
  bool listed = false;

  /// Nothing if it has not been downloaded. An intact copy goes before a damaged one.
  std::optional<HubCopy> find_copy() const;
  /// The same, but the file is read afresh, and a hash that is not known is asked of the hub, unless we are offline.
  std::optional<HubCopy> examine_copy() const;
  /// Gives an intact copy, in place of any damaged one. It resumes, and is safe beside other processes.
  HubCopy download() const;
};

/// The weights that may be downloaded unasked: graphs/parts/weights.toml.
std::vector<HubFile> listed_weights();

/// By a model's name or a listed network's; nothing if `name` has neither form.
std::optional<HubFile> find_hub_file(const std::string& name);

}  // namespace sonoflow
