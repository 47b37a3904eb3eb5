#pragma once

#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct WriteNpy {
  static constexpr Info info{
      .name = "write_npy",
      .summary =
          "Writes a float32 NumPy array for each input file, with a leading clip axis unless clips are whole files. "
          "A clip that a gate dropped holds NaN.",
      .role = SONO_WRITER,
      .traits = SONO_FILE_PER_INPUT | SONO_STREAMS,
      .extensions = "npy"};

  void write(const Record& record) {
    if (record.closes_file != SONO_NOT_CLOSING) return;
    const Tensor values = record.values();
    Tensor whole = values;
    int axis = 0;
    while (record.step_count > 0 && record.spec->axes[axis].size != any_length) ++axis;
    if (record.step_count > 0) whole.shape[axis] = record.step_count;
    if (record.opens_output != 0) record.emit_header(header_ = header(record, whole));
    if (record.step_count == 0) return record.emit(bytes(values.data, values.size()));

    const auto [outer, steps, inner] = values.around(axis);
    for (Index row = 0; row < outer; ++row) {
      const Index first = (row * record.step_count + record.first_step) * inner;
      record.seek(record.context, std::ssize(header_) + first * Index{sizeof(float)});
      record.emit(bytes(&values[row * steps * inner], steps * inner));
    }
  }

 private:
  static std::string_view bytes(const float* values, Index count) {
    return {reinterpret_cast<const char*>(values), count * sizeof(float)};
  }

  /// Format 1.0: a magic string, a 16-bit length, and a Python literal padded to 64 bytes.
  static std::string header(const Record& record, const Tensor& shape) {
    constexpr Index prefix_size = 10;
    std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
    if (record.whole_file == 0) text += message(record.clip_count, ", ");
    for (int axis = 0; axis < shape.rank; ++axis) text += message(shape.dim(axis), ", ");
    text += ")}";
    text.resize(ceil_div(prefix_size + std::ssize(text) + 1, 64) * 64 - prefix_size, ' ');
    text.back() = '\n';
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() % 256) +
           static_cast<char>(text.size() / 256) + text;
  }

  std::string header_;  // of the current file
};

}  // namespace sonoflow::nodes
