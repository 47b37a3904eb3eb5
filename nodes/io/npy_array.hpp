// An array of numbers in NumPy's .npy format, versions 1 to 3.
#pragma once

#include <vector>

#include "nodes/io/input_file.hpp"

namespace sonoflow::nodes {

class NpyArray {
 public:
  /// Reads the header. Refuses an array that is empty, is cut off, or holds anything but real numbers.
  explicit NpyArray(const InputFile& file);

  const std::vector<Index>& shape() const { return shape_; }
  Index size() const { return size_; }
  /// Whether the file goes on after the array, as it does if several were saved to it.
  bool has_trailing_bytes() const { return data_.size() > size_ * item_bytes_; }

  /// Sees the array as rows that each span its last `row_rank` axes, and gives one, with its last axis varying fastest.
  /// A number that a float cannot hold becomes infinite.
  void read_row(Index row, int row_rank, float* out) const;

 private:
  void parse_type(std::string_view text);
  void parse_shape(std::string_view text);
  /// Items `first`, `first + stride` and so on, in the file's order.
  void read_items(Index first, Index stride, Index count, float* out) const;
  float decode(const char* item) const;

  InputFile data_;  // what follows the header
  std::vector<Index> shape_;
  Index size_ = 1;
  char kind_ = 'f';  // NumPy's letter: 'f' float, 'i' signed, 'u' unsigned, 'b' boolean
  Index item_bytes_ = 0;
  bool is_big_endian_ = false;
  bool is_fortran_order_ = false;  // the first axis varies fastest
};

}  // namespace sonoflow::nodes
