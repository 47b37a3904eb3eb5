#include "nodes/kernels/vector/transpose.hpp"

#include <array>
#include <ranges>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/kernels/vector/transpose.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void transpose_square(const float* from, Index from_stride, float* to, Index to_stride) {
  constexpr hn::FixedTag<float, 4> d;
  const auto row = [&](Index i) { return hn::LoadU(d, from + i * from_stride); };
  const auto left_even = hn::InterleaveLower(d, row(0), row(2)), left_odd = hn::InterleaveLower(d, row(1), row(3));
  const auto right_even = hn::InterleaveUpper(d, row(0), row(2)), right_odd = hn::InterleaveUpper(d, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(d, left_even, left_odd), d, to);
  hn::StoreU(hn::InterleaveUpper(d, left_even, left_odd), d, to + to_stride);
  hn::StoreU(hn::InterleaveLower(d, right_even, right_odd), d, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(d, right_even, right_odd), d, to + 3 * to_stride);
}

void transpose_matrix(const float* from, Index rows, Index columns, float* to) {
  if (rows < 4 || columns < 4) {
    for (Index i = 0; i < rows * columns; ++i) to[i % columns * rows + i / columns] = from[i];
    return;
  }
  // Tiles keep both sides in cache. The last square of a row or column overlaps its neighbour.
  const Index tile = columns > 1024 ? 16 : 256;  // far-apart rows compete for the same cache sets
  for (Index first_row = 0; first_row < rows; first_row += tile) {
    for (Index j = 0; j < columns; j += 4) {
      const Index column = HWY_MIN(j, columns - 4);
      for (Index i = first_row; i < HWY_MIN(rows, first_row + tile); i += 4) {
        const Index row = HWY_MIN(i, rows - 4);
        transpose_square(from + row * columns + column, columns, to + column * rows + row, rows);
      }
    }
  }
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void transpose(const float* from, Extents extents, float* to) {
  for (Index at = 0; at < extents.total(); at += extents.size * extents.inner) {
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(transpose_matrix)(from + at, extents.size, extents.inner, to + at);
  }
}

Scratch<> transposed_copy(Host host, const float* from, Extents extents) {
  Scratch<> result = host.scratch(extents.total());
  transpose(from, extents, result.get());
  return result;
}

void reorder_axes(Host host, const Tensor& from, std::span<const int> order, float* to) {
  // The result's last axes that are neighbours in the input too make up a row. A transposition brings the rows' values
  // together, and then whole rows are moved.
  int row_axes = 1;
  while (row_axes < from.rank && order[from.rank - row_axes - 1] == order.back() - row_axes) ++row_axes;
  const int first_row_axis = order.back() + 1 - row_axes;
  const Extents extents = from.around(first_row_axis, first_row_axis + row_axes);
  const std::span<const int> others = order.first(from.rank - row_axes);
  if (extents.inner > 1 && std::ranges::is_sorted(others)) return transpose(from.data, extents, to);

  const Scratch<> turned = extents.inner > 1 ? transposed_copy(host, from.data, extents) : host.scratch(0);
  const float* rows = extents.inner > 1 ? turned.get() : from.data;
  std::array<Index, SONO_MAX_AXES> steps{};  // in `rows`, along each of the input's other axes
  Index step = extents.size;
  for (int axis = from.rank - 1; axis >= 0; --axis) {
    if (axis >= first_row_axis && axis <= order.back()) continue;
    steps[axis] = step;
    step *= from.dim(axis);
  }
  std::array<Index, SONO_MAX_AXES> position{};
  for (Index row = 0; row < extents.outer * extents.inner; ++row) {
    to = std::copy_n(rows, extents.size, to);
    for (const int axis : std::views::reverse(others)) {
      rows += steps[axis];
      if (++position[axis] < from.dim(axis)) break;
      rows -= steps[axis] * position[axis];
      position[axis] = 0;
    }
  }
}

}  // namespace sonoflow::kernels
#endif
