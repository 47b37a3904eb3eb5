// Files of models on huggingface.co, kept in the folder and layout of its own client, so that both share them.
#pragma once

#include <optional>
#include <vector>

#include "engine/support/files.hpp"

namespace sonoflow {

struct HubFile {
  std::string name;  // "owner/model"
  std::string file = "model.safetensors";
  /// Both empty for whatever the model's main branch holds; the server then says the hash.
  std::string revision{}, sha256{};
  std::string network{}, licence{};
  bool listed = false;

  /// Where it lies, under its SHA-256 as its name; nothing if it has not been downloaded.
  std::optional<fs::path> downloaded() const;
  /// Unless it is there already. It resumes, checks the hash, and is safe beside other processes.
  fs::path download() const;
};

/// The weights that may be downloaded unasked: graphs/parts/weights.toml.
std::vector<HubFile> listed_weights();

/// By a model's name or a listed network's; nothing if `name` has neither form.
std::optional<HubFile> find_hub_file(const std::string& name);

std::string sha256_of(const fs::path& path);

}  // namespace sonoflow
