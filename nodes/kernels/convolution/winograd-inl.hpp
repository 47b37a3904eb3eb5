// Winograd's transforms on tiles of images, for kernels that Highway compiles. winograd.cpp explains the method.
#if defined(SONOFLOW_KERNELS_WINOGRAD) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_WINOGRAD
#undef SONOFLOW_KERNELS_WINOGRAD
#else
#define SONOFLOW_KERNELS_WINOGRAD
#endif

#include "nodes/kernels/convolution/toom_cook-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

/// Of images of [row][column][channel], which the convolution leaves at their size unless it pools.
struct Shape {
  Index rows, columns, inputs, outputs;
  bool relu, pool;
};

/// Applies a transform from In to Out values along both axes of a square.
/// load(row, column) gives a value; store(row, values) takes a finished row.
template <int In, int Out, auto Transform, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  Vector half[Out][In], from[In], to[Out];
  for (int column = 0; column < In; ++column) {
    HWY_UNROLL(8)
    for (int row = 0; row < In; ++row) from[row] = load(row, column);
    Transform(from, to);
    HWY_UNROLL(8)
    for (int row = 0; row < Out; ++row) half[row][column] = to[row];
  }
  for (int row = 0; row < Out; ++row) {
    Transform(half[row], to);
    store(row, to);
  }
}

template <int Count>
HWY_INLINE void store_row(const Vector* values, float* to, Index stride) {
  HWY_UNROLL(8)
  for (int i = 0; i < Count; ++i) AllLanes::store(values[i], to + i * stride);
}

/// `taps` is [input][row][column][output in the panel].
template <int M, int Taps = 3>
HWY_FLATTEN void transform_weights(const float* taps, Index inputs, Index panel, float* out) {
  constexpr int span = M + Taps - 1;
  for (Index input = 0; input < inputs; ++input) {
    for (Index i = 0; i < panel; i += lanes) {
      transform_square<Taps, span, Transforms<M, Taps>::weights>(
          [&](int row, int column) {
            return AllLanes::load(taps + ((input * Taps + row) * Taps + column) * panel + i);
          },
          [&](int row, const Vector* values) {
            store_row<span>(values, out + (row * span * inputs + input) * panel + i, inputs * panel);
          });
    }
  }
}

struct Corner {
  Index image, row, column;
};

template <int M>
Corner corner_of(const Shape& shape, Index tile) {
  const Index across = ceil_div(shape.columns, M), down = ceil_div(shape.rows, M);
  return {tile / (across * down), tile / across % down * M, tile % across * M};
}

/// Writes the tile's value at each position `stride` apart.
template <int M, int Taps = 3>
HWY_FLATTEN void transform_input(const Shape& shape, const float* images, Index tile, float* out, Index stride) {
  constexpr int span = M + Taps - 1, margin = Taps / 2;
  const Corner at = corner_of<M>(shape, tile);
  const Index channels = shape.inputs, row_size = shape.columns * channels;
  const Index origin = (at.image * shape.rows + at.row - margin) * row_size + (at.column - margin) * channels;
  const auto transform = [&](const auto& is_inside) {
    for (Index c = 0; c < channels; c += lanes) {
      transform_square<span, span, Transforms<M, Taps>::input>(
          [&](int row, int column) {
            if (column >= Taps - 1)  // what the next tile adds
              __builtin_prefetch(images + (origin + row * row_size + (column + M) * channels + c), 0, 2);
            return is_inside(row, column) ? AllLanes::load(images + (origin + row * row_size + column * channels + c))
                                          : zero();
          },
          [&](int row, const Vector* values) { store_row<span>(values, out + row * span * stride + c, stride); });
    }
  };
  if (at.row > 0 && at.column > 0 && at.row + M + margin <= shape.rows && at.column + M + margin <= shape.columns) {
    transform([](int, int) { return true; });
  } else {
    transform([&](int row, int column) {
      return at.row + row >= margin && at.row + row < shape.rows + margin && at.column + column >= margin &&
             at.column + column < shape.columns + margin;
    });
  }
}

/// For `count` channels; `bias`, `residual` and `images` point at the first of them.
template <int M, int Taps = 3>
HWY_FLATTEN void transform_output(const Shape& shape, const float* products, Index stride, Index tile, Index count,
                                  const float* bias, const float* residual, float* images) {
  constexpr int span = M + Taps - 1;
  const Corner at = corner_of<M>(shape, tile);
  const Index rows = HWY_MIN(M, shape.rows - at.row), columns = HWY_MIN(M, shape.columns - at.column);
  const auto pooled = [&](Index size) { return shape.pool ? ceil_div(size, 2) : size; };
  const Index row_size = pooled(shape.columns) * shape.outputs;
  const Index origin = (at.image * pooled(shape.rows) + pooled(at.row)) * row_size + pooled(at.column) * shape.outputs;
  const Index next_tile = pooled(M) * shape.outputs;
  const Vector lowest = splat(shape.relu ? 0 : hwy::LowestValue<float>());
  for (Index c = 0; c < count; c += lanes) {
    const auto finish = [&](Vector value, Index row, Index column) {
      const Index place = origin + row * row_size + column * shape.outputs + c;
      __builtin_prefetch(images + place + next_tile, 1, 2);
      value += AllLanes::load(bias + c);
      if (residual != nullptr) value += AllLanes::load(residual + place);
      AllLanes::store(hn::Max(lowest, value), images + place);
    };
    Vector above[M / 2] = {};
    transform_square<span, M, Transforms<M, Taps>::output>(
        [&](int row, int column) { return AllLanes::load(products + (row * span + column) * stride + c); },
        [&](int row, const Vector* values) {
          if (row >= rows) return;
          if (!shape.pool) {
            HWY_UNROLL(8)
            for (int column = 0; column < M; ++column) {
              if (column < columns) finish(values[column], row, column);
            }
            return;
          }
          HWY_UNROLL(8)
          for (int column = 0; column < M; column += 2) {
            if (column >= columns) break;
            Vector highest = values[column];
            if (column + 1 < columns) highest = hn::Max(highest, values[column + 1]);
            if (row % 2 == 1) highest = hn::Max(highest, above[column / 2]);
            if (row % 2 == 1 || row + 1 == rows) finish(highest, row / 2, column / 2);
            above[column / 2] = highest;
          }
        });
  }
}

// Gradients are for a kernel of 3 x 3, on tiles of 4 x 4 outputs.
inline constexpr int gradient_tile = 4, gradient_span = gradient_tile + 2;

/// The transpose of transform_output.
inline HWY_FLATTEN void spread_gradient(const Shape& shape, const float* images, Index tile, float* out, Index stride) {
  const Corner at = corner_of<gradient_tile>(shape, tile);
  const Index channels = shape.outputs, row_size = shape.columns * channels;
  const float* origin = images + (at.image * shape.rows + at.row) * row_size + at.column * channels;
  for (Index c = 0; c < channels; c += lanes) {
    transform_square<gradient_tile, gradient_span, Transforms<gradient_tile>::output_transposed>(
        [&](int row, int column) {
          const bool inside = at.row + row < shape.rows && at.column + column < shape.columns;
          return inside ? AllLanes::load(origin + row * row_size + column * channels + c) : zero();
        },
        [&](int row, const Vector* values) {
          store_row<gradient_span>(values, out + row * gradient_span * stride + c, stride);
        });
  }
}

/// The transpose of transform_input. Tiles overlap, so it adds.
inline HWY_FLATTEN void add_input_gradient(const Shape& shape, const float* spread, Index stride, Index tile,
                                           float* images) {
  const Corner at = corner_of<gradient_tile>(shape, tile);
  const Index channels = shape.inputs, row_size = shape.columns * channels;
  const Index origin = (at.image * shape.rows + at.row - 1) * row_size + (at.column - 1) * channels;
  for (Index c = 0; c < channels; c += lanes) {
    transform_square<gradient_span, gradient_span, Transforms<gradient_tile>::input_transposed>(
        [&](int row, int column) { return AllLanes::load(spread + (row * gradient_span + column) * stride + c); },
        [&](int row, const Vector* values) {
          if (at.row + row < 1 || at.row + row > shape.rows) return;
          HWY_UNROLL(8)
          for (int column = 0; column < gradient_span; ++column) {
            if (at.column + column < 1 || at.column + column > shape.columns) continue;
            float* place = images + (origin + row * row_size + column * channels + c);
            AllLanes::store(AllLanes::load(place) + values[column], place);
          }
        });
  }
}

/// The transpose of transform_weights.
inline HWY_FLATTEN void gather_weights(const Shape& shape, const float* spread, float* taps) {
  const Index matrix = shape.inputs * shape.outputs;
  for (Index input = 0; input < shape.inputs; ++input) {
    for (Index c = 0; c < shape.outputs; c += lanes) {
      transform_square<gradient_span, 3, Transforms<gradient_tile>::weights_transposed>(
          [&](int row, int column) {
            return AllLanes::load(spread + (row * gradient_span + column) * matrix + input * shape.outputs + c);
          },
          [&](int row, const Vector* values) {
            store_row<3>(values, taps + (input * 3 + row) * 3 * shape.outputs + c, shape.outputs);
          });
    }
  }
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
