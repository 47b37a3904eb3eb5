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

/// One of the transforms along one axis, which takes In values to Out.
template <int In, int Out, auto Function>
struct Step {
  static constexpr int in = In, out = Out;
  static HWY_INLINE void apply(const Vector* from, Vector* to) { Function(from, to); }
};

template <class T>
using WeightStep = Step<T::taps, T::size, T::weights>;
template <class T>
using InputStep = Step<T::size, T::size, T::input>;
template <class T>
using OutputStep = Step<T::size, T::outputs, T::output>;
template <class T>
using WeightGradientStep = Step<T::size, T::taps, T::weights_transposed>;
template <class T>
using InputGradientStep = Step<T::size, T::size, T::input_transposed>;
template <class T>
using OutputGradientStep = Step<T::outputs, T::size, T::output_transposed>;

template <int Count>
HWY_INLINE void store_row(const Vector* values, float* to, Index stride) {
  HWY_UNROLL(8)
  for (int i = 0; i < Count; ++i) AllLanes::store(values[i], to + i * stride);
}

/// The transforms of a tile, from those along its rows and its columns. A tile's value at each position of the
/// transform is `stride` after the last.
template <class Down, class Across>
struct Tile {
  static constexpr int height = Down::outputs, width = Across::outputs, positions = Down::size * Across::size;

  /// `taps` is [input][row][column][output in the panel].
  static HWY_FLATTEN void transform_weights(const float* taps, Index inputs, Index panel, float* out) {
    for (Index input = 0; input < inputs; ++input) {
      for (Index i = 0; i < panel; i += lanes) {
        transform<WeightStep>(
            [&](int row, int column) {
              return AllLanes::load(taps + ((input * Down::taps + row) * Across::taps + column) * panel + i);
            },
            [&](int row, const Vector* values) {
              store_row<Across::size>(values, out + (row * Across::size * inputs + input) * panel + i, inputs * panel);
            });
      }
    }
  }

  static HWY_FLATTEN void transform_input(const Shape& shape, const float* images, Index tile, float* out,
                                          Index stride) {
    const Window window(shape, tile);
    const Index channels = shape.inputs;
    const auto transform_channels = [&](const auto& is_inside) {
      for (Index c = 0; c < channels; c += lanes) {
        transform<InputStep>(
            [&](int row, int column) {
              if (width > 1 && column >= Across::taps - 1)  // what the next tile adds
                __builtin_prefetch(images + (window.place(row, column + width) + c), 0, 2);
              return is_inside(row, column) ? AllLanes::load(images + (window.place(row, column) + c)) : zero();
            },
            [&](int row, const Vector* values) {
              store_row<Across::size>(values, out + row * Across::size * stride + c, stride);
            });
      }
    };
    if (window.has(0, 0) && window.has(Down::size - 1, Across::size - 1)) {
      transform_channels([](int, int) { return true; });
    } else {
      transform_channels([&](int row, int column) { return window.has(row, column); });
    }
  }

  /// For `count` channels; `bias`, `residual` and `images` point at the first of them.
  static HWY_FLATTEN void transform_output(const Shape& shape, const float* products, Index stride, Index tile,
                                           Index count, const float* bias, const float* residual, float* images) {
    const Corner at = corner_of(shape, tile);
    const Index rows = HWY_MIN(height, shape.rows - at.row), columns = HWY_MIN(width, shape.columns - at.column);
    const auto pooled = [&](Index size) { return shape.pool ? ceil_div(size, 2) : size; };
    const Index row_size = pooled(shape.columns) * shape.outputs;
    const Index origin =
        (at.image * pooled(shape.rows) + pooled(at.row)) * row_size + pooled(at.column) * shape.outputs;
    const Index next_tile = pooled(width) * shape.outputs;
    const Vector lowest = splat(shape.relu ? 0 : hwy::LowestValue<float>());
    for (Index c = 0; c < count; c += lanes) {
      const auto finish = [&](Vector value, Index row, Index column) {
        const Index place = origin + row * row_size + column * shape.outputs + c;
        if constexpr (width > 1) __builtin_prefetch(images + place + next_tile, 1, 2);
        value += AllLanes::load(bias + c);
        if (residual != nullptr) value += AllLanes::load(residual + place);
        AllLanes::store(hn::Max(lowest, value), images + place);
      };
      Vector above[ceil_div(width, 2)] = {};
      transform<OutputStep>(
          [&](int row, int column) { return AllLanes::load(products + (row * Across::size + column) * stride + c); },
          [&](int row, const Vector* values) {
            if (row >= rows) return;
            if (width == 1 || !shape.pool) {
              HWY_UNROLL(8)
              for (int column = 0; column < width; ++column) {
                if (column < columns) finish(values[column], row, column);
              }
              return;
            }
            HWY_UNROLL(8)
            for (int column = 0; column + 1 < width; column += 2) {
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

  /// The transpose of transform_output.
  static HWY_FLATTEN void spread_gradient(const Shape& shape, const float* images, Index tile, float* out,
                                          Index stride) {
    const Corner at = corner_of(shape, tile);
    const Index channels = shape.outputs, row_size = shape.columns * channels;
    const float* origin = images + (at.image * shape.rows + at.row) * row_size + at.column * channels;
    for (Index c = 0; c < channels; c += lanes) {
      transform<OutputGradientStep>(
          [&](int row, int column) {
            const bool inside = at.row + row < shape.rows && at.column + column < shape.columns;
            return inside ? AllLanes::load(origin + row * row_size + column * channels + c) : zero();
          },
          [&](int row, const Vector* values) {
            store_row<Across::size>(values, out + row * Across::size * stride + c, stride);
          });
    }
  }

  /// The transpose of transform_input. Tiles overlap, so it adds.
  static HWY_FLATTEN void add_input_gradient(const Shape& shape, const float* spread, Index stride, Index tile,
                                             float* images) {
    const Window window(shape, tile);
    for (Index c = 0; c < shape.inputs; c += lanes) {
      transform<InputGradientStep>(
          [&](int row, int column) { return AllLanes::load(spread + (row * Across::size + column) * stride + c); },
          [&](int row, const Vector* values) {
            HWY_UNROLL(8)
            for (int column = 0; column < Across::size; ++column) {
              if (!window.has(row, column)) continue;
              float* place = images + (window.place(row, column) + c);
              AllLanes::store(AllLanes::load(place) + values[column], place);
            }
          });
    }
  }

  /// The transpose of transform_weights.
  static HWY_FLATTEN void gather_weights(const Shape& shape, const float* spread, float* taps) {
    const Index matrix = shape.inputs * shape.outputs;
    for (Index input = 0; input < shape.inputs; ++input) {
      for (Index c = 0; c < shape.outputs; c += lanes) {
        transform<WeightGradientStep>(
            [&](int row, int column) {
              return AllLanes::load(spread + (row * Across::size + column) * matrix + input * shape.outputs + c);
            },
            [&](int row, const Vector* values) {
              float* first = taps + (input * Down::taps + row) * Across::taps * shape.outputs + c;
              store_row<Across::taps>(values, first, shape.outputs);
            });
      }
    }
  }

 private:
  /// A tile's first output.
  struct Corner {
    Index image, row, column;
  };

  static HWY_INLINE Corner corner_of(const Shape& shape, Index tile) {
    const Index across = ceil_div(shape.columns, width), down = ceil_div(shape.rows, height);
    return {tile / (across * down), tile / across % down * height, tile % across * width};
  }

  /// The inputs that a tile reads, some of which may be padding.
  class Window {
   public:
    HWY_INLINE Window(const Shape& shape, Index tile) : shape_(shape), first_(corner_of(shape, tile)) {
      first_.row -= Down::taps / 2;
      first_.column -= Across::taps / 2;
    }

    HWY_INLINE bool has(int row, int column) const {
      return first_.row + row >= 0 && first_.row + row < shape_.rows && first_.column + column >= 0 &&
             first_.column + column < shape_.columns;
    }

    HWY_INLINE Index place(int row, int column) const {
      return ((first_.image * shape_.rows + first_.row + row) * shape_.columns + first_.column + column) *
             shape_.inputs;
    }

   private:
    Shape shape_;
    Corner first_;
  };

  /// Applies a step along both axes. load(row, column) gives a value; store(row, values) takes a finished row.
  template <template <class> class StepOf, class Load, class Store>
  static HWY_INLINE void transform(const Load& load, const Store& store) {
    using First = StepOf<Down>;
    using Second = StepOf<Across>;
    Vector half[First::out][Second::in];
    for (int column = 0; column < Second::in; ++column) {
      Vector from[First::in], to[First::out];
      HWY_UNROLL(8)
      for (int row = 0; row < First::in; ++row) from[row] = load(row, column);
      First::apply(from, to);
      HWY_UNROLL(8)
      for (int row = 0; row < First::out; ++row) half[row][column] = to[row];
    }
    for (int row = 0; row < First::out; ++row) {
      Vector to[Second::out];
      Second::apply(half[row], to);
      store(row, to);
    }
  }
};

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
