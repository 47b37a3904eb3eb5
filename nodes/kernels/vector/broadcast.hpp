// Loops over a whole tensor and smaller ones that lack some of its axes, and are repeated along those.
//
// The whole tensor is cut into tiles that stay in the first-level cache. So several of these loops on one tile still
// make one pass over memory.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <sonoflow/tensor.hpp>
#include <span>

namespace sonoflow::kernels {

/// By their positions in the whole tensor.
using AxisSet = std::bitset<SONO_MAX_AXES>;

inline constexpr Index largest_tile = 2048;

/// Consecutive values of the whole tensor, seen as a matrix.
struct Tile {
  Index first, rows, columns;

  Index size() const { return rows * columns; }
};

/// What a smaller tensor has for one tile.
struct Repeated {
  float* data;
  Index row_step;    // 0 if all rows share their values
  bool has_columns;  // false if one value serves a whole row
};

/// The result is NaN if either value is, except with `is_equal`, which gives 1 or 0, and `second`.
enum class Operation : std::uint8_t { add, multiply, maximum, minimum, subtract, is_equal, second };

/// out = values (operation) other. `values` and `out` start at the tile, and may be the same array.
void combine(Operation operation, Tile tile, const float* values, Repeated other, float* out);

/// Takes each value into the result that it belongs to, by `add`, `maximum` or `minimum`.
void accumulate(Operation operation, Tile tile, const float* values, Repeated results);

class Tiling {
 public:
  /// For one clip. `parts` has the axes of each of the smaller tensors.
  Tiling(const Tensor& whole, std::span<const AxisSet> parts);

  /// Calls body(tile) in the order of memory.
  template <class Body>
  void for_each(const Body& body) const {
    const Index columns = runs_[0].size;
    const Index rows = runs_[1].size;
    const Index columns_per_tile = std::min(columns, largest_tile);
    const Index rows_per_tile = largest_tile / columns_per_tile;
    for (Index plane = 0; plane < size_; plane += rows * columns) {
      for (Index row = 0; row < rows; row += rows_per_tile) {
        for (Index column = 0; column < columns; column += columns_per_tile) {
          body(Tile{.first = plane + row * columns + column,
                    .rows = std::min(rows_per_tile, rows - row),
                    .columns = std::min(columns_per_tile, columns - column)});
        }
      }
    }
  }

  /// For a tensor whose axes are one of the `parts`.
  Repeated locate(Tile tile, float* data, AxisSet axes) const;

 private:
  /// Neighbouring axes that every part either has or lacks as a whole.
  struct Run {
    Index size = 1;
    int axis = 0;  // any one of them
  };

  std::array<Run, SONO_MAX_AXES> runs_{};  // from the last axis to the first
  int run_count_ = 0;
  Index size_;
};

}  // namespace sonoflow::kernels
