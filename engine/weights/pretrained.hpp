// From the name of pretrained weights to their tensors.
#pragma once

#include "engine/storage/safetensors.hpp"

namespace sonoflow {

struct PretrainedFile {
  fs::path path;
  std::string sha256;
};

/// `name` is a file, here or in `folder`, or a model on huggingface.co. Only listed ones are downloaded.
PretrainedFile find_pretrained(const std::string& name, const fs::path& folder);

/// A safetensors file, or the initialisers of an ONNX one.
TensorFile read_pretrained(const PretrainedFile& file);

}  // namespace sonoflow
