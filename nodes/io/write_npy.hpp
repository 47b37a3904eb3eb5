#pragma once

#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct WriteNpy {
  static constexpr Info info{
      .name = "write_npy",
      .summary =
          "Writes a float32 NumPy array for each input file, with a leading clip axis unless clips are whole files.",
      .role = SONO_SINK,
      .traits = SONO_FILE_PER_INPUT,
      .extensions = "npy"};

  static void write(const Record& record) {
    const Tensor values = record.values();
    if (record.opens_output != 0) record.emit(header(record));
    record.emit({reinterpret_cast<const char*>(values.data), values.size() * sizeof(float)});
  }

 private:
  /// Format 1.0: a magic string, a 16-bit length, and a Python literal padded to 64 bytes.
  static std::string header(const Record& record) {
    constexpr Index prefix_size = 10;
    std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
    if (record.whole_file == 0) text += message(record.clip_count, ", ");
    for (int axis = 0; axis < record.tensor.rank; ++axis) text += message(record.tensor.shape[axis], ", ");
    text += ")}";
    text.resize(ceil_div(prefix_size + std::ssize(text) + 1, 64) * 64 - prefix_size, ' ');
    text.back() = '\n';
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() % 256) +
           static_cast<char>(text.size() / 256) + text;
  }
};

}  // namespace sonoflow::nodes
