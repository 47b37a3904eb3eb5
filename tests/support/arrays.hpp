// Reading the float32 arrays that write_npy writes.
#pragma once

#include <cstring>
#include <string>
#include <vector>

namespace sonoflow::testing {

/// All values of a .npy file, in order.
inline std::vector<float> values_of_npy(const std::string& bytes) {
  const std::size_t start = bytes.find('\n', 10) + 1;
  std::vector<float> values((bytes.size() - start) / sizeof(float));
  std::memcpy(values.data(), &bytes[start], bytes.size() - start);
  return values;
}

}  // namespace sonoflow::testing
