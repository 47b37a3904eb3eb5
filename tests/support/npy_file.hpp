// The bytes of a NumPy file, laid out as numpy.save does.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

namespace sonoflow::testing {

struct NpyHeader {
  std::string shape;  // a Python tuple
  std::string type = "<f4";
  bool fortran_order = false;
  int version = 1;
};

inline std::string npy_file(const NpyHeader& header, const std::string& data) {
  const std::string text = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}   \n", header.type,
                                       header.fortran_order ? "True" : "False", header.shape);
  std::string length(header.version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(text.size());
  return std::string("\x93NUMPY") + static_cast<char>(header.version) + '\0' + length + text + data;
}

inline std::string npy_file(const NpyHeader& header, const std::vector<float>& values) {
  return npy_file(header, std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)));
}

}  // namespace sonoflow::testing
