// Winograd's transforms on tiles of images, for kernels that Highway compiles. See winograd.hpp.
#if defined(SONOFLOW_KERNELS_WINOGRAD) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_WINOGRAD
#undef SONOFLOW_KERNELS_WINOGRAD
#else
#define SONOFLOW_KERNELS_WINOGRAD
#endif

#include <array>

#include "nodes/kernels/convolution/winograd.hpp"
#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

using Shape = WinogradConvolution::Shape;

/// The Toom-Cook transforms for M outputs of a filter with Taps taps. They interpolate at 0, at pairs of opposite
/// points, and at infinity, in that order. A pair shares its even and odd parts.
template <int M, int Taps = 3>
struct Transforms {
  static constexpr int size = M + Taps - 1, pairs = size / 2 - 1;
  static constexpr std::array<double, 3> points = size == 6 ? std::array{0.625, 1.5, 0.0} : std::array{1.0, 2.0, 0.5};

  /// The coefficients, in x^2, of the product of (x^2 - point^2) over all pairs but one.
  static constexpr std::array<double, pairs + 1> product(int left_out) {
    std::array<double, pairs + 1> coefficients{1};
    for (int pair = 0; pair < pairs; ++pair) {
      for (int j = pairs; j >= 0 && pair != left_out; --j) {
        coefficients[j] = (j > 0 ? coefficients[j - 1] : 0) - points[pair] * points[pair] * coefficients[j];
      }
    }
    return coefficients;
  }

  static constexpr double power(double base, int exponent) {
    return exponent == 0 ? 1 : base * power(base, exponent - 1);
  }

  /// Calls body(i) with a compile-time i, so that the coefficients become constants.
  template <int Count, class Body>
  static HWY_INLINE void unrolled(const Body& body) {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      (body(std::integral_constant<int, I>{}), ...);
    }(std::make_integer_sequence<int, Count>{});
  }

  /// The product without pair LeftOut, applied to every second value.
  template <int LeftOut>
  static HWY_INLINE Vector apply_product(const Vector* values) {
    constexpr int degree = LeftOut < 0 ? pairs : pairs - 1;
    Vector sum = values[2 * degree];
    unrolled<degree>([&](auto j) {
      constexpr auto coefficient = static_cast<float>(product(LeftOut)[j()]);
      sum = hn::MulAdd(values[2 * j()], splat(coefficient), sum);
    });
    return sum;
  }

  static HWY_INLINE void input(const Vector* in, Vector* out) {
    out[0] = apply_product<-1>(in);
    out[size - 1] = apply_product<-1>(in + 1);
    unrolled<pairs>([&](auto pair) {
      const Vector even = apply_product<pair()>(in + 2), odd = apply_product<pair()>(in + 1);
      out[2 * pair() + 1] = hn::MulAdd(odd, splat(static_cast<float>(points[pair()])), even);
      out[2 * pair() + 2] = hn::NegMulAdd(odd, splat(static_cast<float>(points[pair()])), even);
    });
  }

  static HWY_INLINE void output(const Vector* in, Vector* out) {
    unrolled<M>([&](auto i) {
      Vector sum = i() == 0 ? in[0] : i() == M - 1 ? in[size - 1] : zero();
      unrolled<pairs>([&](auto pair) {
        constexpr auto factor = static_cast<float>(power(points[pair()], decltype(i)::value));
        const Vector plus = in[2 * pair() + 1], minus = in[2 * pair() + 2];
        sum = hn::MulAdd(i() % 2 == 0 ? plus + minus : plus - minus, splat(factor), sum);
      });
      out[i()] = sum;
    });
  }

  /// What the pair's weights are multiplied by, for tap `i`.
  static constexpr float tap_factor(int pair, int i) {
    double divisor = 2 * points[pair] * points[pair];
    for (int other = 0; other < pairs; ++other)
      divisor *= other == pair ? 1 : points[pair] * points[pair] - points[other] * points[other];
    return static_cast<float>(power(points[pair], i) / divisor);
  }

  static HWY_INLINE void weights(const Vector* in, Vector* out) {
    out[0] = in[0] * splat(static_cast<float>(1 / product(-1)[0]));
    out[size - 1] = in[Taps - 1];
    unrolled<pairs>([&](auto pair) {
      Vector parts[2] = {zero(), zero()};  // even and odd
      unrolled<Taps>([&](auto i) {
        constexpr float factor = tap_factor(decltype(pair)::value, i());
        parts[i() % 2] = hn::MulAdd(in[i()], splat(factor), parts[i() % 2]);
      });
      out[2 * pair() + 1] = parts[0] + parts[1];
      out[2 * pair() + 2] = parts[0] - parts[1];
    });
  }

  // The transposes of those three, for gradients; with 3 taps only.

  static HWY_INLINE void input_transposed(const Vector* in, Vector* out) {
    unrolled<pairs + 1>([&](auto j) {
      constexpr auto coefficient = static_cast<float>(product(-1)[j()]);
      out[2 * j()] = in[0] * splat(coefficient);
      out[2 * j() + 1] = in[size - 1] * splat(coefficient);
    });
    unrolled<pairs>([&](auto pair) {
      const Vector even = in[2 * pair() + 1] + in[2 * pair() + 2], odd = in[2 * pair() + 1] - in[2 * pair() + 2];
      unrolled<pairs>([&](auto j) {
        constexpr double coefficient = product(decltype(pair)::value)[j()], point = points[decltype(pair)::value];
        out[2 * j() + 2] = hn::MulAdd(even, splat(static_cast<float>(coefficient)), out[2 * j() + 2]);
        out[2 * j() + 1] = hn::MulAdd(odd, splat(static_cast<float>(coefficient * point)), out[2 * j() + 1]);
      });
    });
  }

  static HWY_INLINE void output_transposed(const Vector* in, Vector* out) {
    out[0] = in[0];
    out[size - 1] = in[M - 1];
    unrolled<pairs>([&](auto pair) {
      Vector parts[2] = {in[0], zero()};  // even and odd
      unrolled<M - 1>([&](auto i) {
        constexpr auto factor = static_cast<float>(power(points[decltype(pair)::value], i() + 1));
        parts[(i() + 1) % 2] = hn::MulAdd(in[i() + 1], splat(factor), parts[(i() + 1) % 2]);
      });
      out[2 * pair() + 1] = parts[0] + parts[1];
      out[2 * pair() + 2] = parts[0] - parts[1];
    });
  }

  static HWY_INLINE void weights_transposed(const Vector* in, Vector* out) {
    out[0] = in[0] * splat(static_cast<float>(1 / product(-1)[0]));
    out[1] = zero();
    out[2] = in[size - 1];
    unrolled<pairs>([&](auto pair) {
      constexpr std::array factors{tap_factor(pair(), 0), tap_factor(pair(), 1), tap_factor(pair(), 2)};
      const Vector plus = in[2 * pair() + 1], minus = in[2 * pair() + 2];
      for (int i = 0; i < 3; ++i) out[i] = hn::MulAdd(i == 1 ? plus - minus : plus + minus, splat(factors[i]), out[i]);
    });
  }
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
HWY_FLATTEN void transform_weights(const float* taps, const float* gains, Index inputs, Index panel, float* out) {
  constexpr int span = M + Taps - 1;
  for (Index input = 0; input < inputs; ++input) {
    for (Index i = 0; i < panel; i += lanes) {
      transform_square<Taps, span, Transforms<M, Taps>::weights>(
          [&](int row, int column) {
            return AllLanes::load(taps + ((input * Taps + row) * Taps + column) * panel + i) *
                   AllLanes::load(gains + i);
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
HWY_FLATTEN void transform_input(Shape shape, const float* images, Index tile, float* out, Index stride) {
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
HWY_FLATTEN void transform_output(Shape shape, const float* products, Index stride, Index tile, Index count,
                                  const float* bias, const float* residual, float* images) {
  constexpr int span = M + Taps - 1;
  const Corner at = corner_of<M>(shape, tile);
  const Index rows = HWY_MIN(M, shape.rows - at.row), columns = HWY_MIN(M, shape.columns - at.column);
  const Index shrink = shape.pool ? 2 : 1, row_size = shape.columns / shrink * shape.outputs;
  const Index origin = (at.image * shape.rows + at.row) / shrink * row_size + at.column / shrink * shape.outputs;
  const Vector lowest = splat(shape.relu ? 0 : hwy::LowestValue<float>());
  for (Index c = 0; c < count; c += lanes) {
    const auto finish = [&](Vector value, Index row, Index column) {
      const Index place = origin + row * row_size + column * shape.outputs + c;
      __builtin_prefetch(images + place + M / shrink * shape.outputs, 1, 2);  // the next tile's
      value += AllLanes::load(bias + c);
      if (residual != nullptr) value += AllLanes::load(residual + place);
      AllLanes::store(hn::Max(lowest, value), images + place);
    };
    Vector above[M / 2] = {};
    transform_square<span, M, Transforms<M, Taps>::output>(
        [&](int row, int column) { return AllLanes::load(products + (row * span + column) * stride + c); },
        [&](int row, const Vector* values) {
          if (row >= rows) return;
          HWY_UNROLL(8)
          for (int column = 0; column < M; ++column) {
            if (column >= columns) break;
            if (!shape.pool) {
              finish(values[column], row, column);
            } else if (column % 2 == 1) {
              const Vector pair = hn::Max(values[column - 1], values[column]);
              if (row % 2 == 1) finish(hn::Max(pair, above[column / 2]), row / 2, column / 2);
              above[column / 2] = pair;
            }
          }
        });
  }
}

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
