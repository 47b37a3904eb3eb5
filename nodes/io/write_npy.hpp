#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

struct WriteNpy {
  static constexpr Info info{
      .name = "write_npy",
      .summary =
          "Writes a float32 NumPy array for each input file, with a leading clip axis unless clips are whole files. "
          "A clip that a gate dropped holds NaN, and so does the rest of a short last clip.",
      .role = SONO_WRITER,
      .traits = SONO_FILE_PER_INPUT | SONO_STREAMS,
      .extensions = "npy"};

  void write(const Record& record) {
    if (record.closes_file != SONO_NOT_CLOSING) return;
    const Tensor values = record.values();
    Tensor whole = values;
    int axis = 0;
    while (axis < values.rank && record.spec->axes[axis].size != any_length) ++axis;
    if (record.step_count > 0) whole.shape[axis] = record.step_count;
    const auto [outer, steps, inner] = values.around(axis);
    if (record.opens_output != 0) {
      record.emit_header(header_ = header(record, whole));
      first_clip_steps_ = steps;
    }
    if (record.step_count == 0) return write_clip(record, {outer, steps, inner});

    for (Index row = 0; row < outer; ++row) {
      const Index first = (row * record.step_count + record.first_step) * inner;
      record.seek(record.context, std::ssize(header_) + first * Index{sizeof(float)});
      record.emit(bytes(&values[row * steps * inner], steps * inner));
    }
  }

 private:
  /// `extents` lie around the axis of any length, along which the clip is filled up to the length of the first.
  void write_clip(const Record& record, Extents extents) const {
    const Tensor values = record.values();
    if (extents.size >= first_clip_steps_) return record.emit(bytes(values.data, values.size()));
    const std::vector<float> filling((first_clip_steps_ - extents.size) * extents.inner, NAN);
    const Index run = extents.size * extents.inner;
    for (Index row = 0; row < extents.outer; ++row) {
      record.emit(bytes(&values[row * run], run));
      record.emit(bytes(filling.data(), std::ssize(filling)));
    }
  }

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

  // Of the current file.
  std::string header_;
  Index first_clip_steps_ = 0;
};

}  // namespace sonoflow::nodes
