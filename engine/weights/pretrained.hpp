// From the name of pretrained weights to their tensors.
#pragma once

#include "engine/storage/safetensors.hpp"

namespace sonoflow {

struct PretrainedFile {
  fs::path path;
  std::string sha256;  // of its content
  /// Its name in the hub cache's shared store, which is another hash of its content. Empty unless `sha256` is what
  /// the hub stated.
  std::string store_name{};

  /// Whether this is the file that a model was trained with. Models of 0.2.0 may hold the store's name.
  bool matches_pin(const std::string& pin) const { return pin == sha256 || (!pin.empty() && pin == store_name); }
};

/// `name` is a file, here or in `folder`, or a model on huggingface.co. Only listed ones are downloaded.
PretrainedFile find_pretrained(const std::string& name, const fs::path& folder);

/// A safetensors file, or the initialisers of an ONNX one.
TensorFile read_pretrained(const PretrainedFile& file);

}  // namespace sonoflow
