// The safetensors format: a header's length, a JSON header, then the values.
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

  /// A digest of `text` and of the tensors' names and values.
  std::string checksum(std::string text) const;
  /// Moves the values out of the file, which may then be overwritten.
  void copy_values();
};

bool is_tensor_file(const fs::path& path);
/// Gives float32, which is read-only and stays in the file where it can; 16-bit floats are
/// converted, and empty tensors and those of other types are left out.
TensorFile read_tensor_file(const fs::path& path);
void write_tensor_file(const TensorFile& content, OutputFile& file);

}  // namespace sonoflow
