// The safetensors format, for float32 tensors: a header's length, a JSON header, then the values.
#pragma once

#include <map>
#include <vector>

#include "engine/support/buffer.hpp"
#include "engine/support/files.hpp"

namespace sonoflow {

struct StoredTensor {
  std::vector<Index> shape;
  Buffer values;
};

struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, StoredTensor> tensors;
};

bool is_tensor_file(const fs::path& path);
TensorFile read_tensor_file(const fs::path& path);
void write_tensor_file(const TensorFile& content, OutputFile& file);

}  // namespace sonoflow
