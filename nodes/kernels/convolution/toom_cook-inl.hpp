// Winograd's transforms along one axis, for kernels that Highway compiles. winograd.cpp explains the method.
#if defined(SONOFLOW_KERNELS_TOOM_COOK) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOFLOW_KERNELS_TOOM_COOK
#undef SONOFLOW_KERNELS_TOOM_COOK
#else
#define SONOFLOW_KERNELS_TOOM_COOK
#endif

#include <array>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {

/// The Toom-Cook transforms for M outputs of a filter with Taps taps. They interpolate at 0, at pairs of opposite
/// points, and at infinity, in that order. A pair shares its even and odd parts.
template <int M, int Taps = 3>
struct Transforms {
  static constexpr int outputs = M, taps = Taps, size = M + Taps - 1, pairs = size / 2 - 1;
  /// The positive point of each pair, chosen for small rounding errors.
  static constexpr std::array<double, 3> points = size == 6 ? std::array{0.625, 1.5, 0.0} : std::array{1.0, 2.0, 0.5};

  /// The coefficients, in x^2, of the product of (x^2 - point^2) over all pairs but one.
  static constexpr std::array<double, pairs + 1> product(int left_out) {
    std::array<double, pairs + 1> coefficients{1};
    for (int pair = 0; pair < pairs; ++pair) {
      if (pair == left_out) continue;
      for (int j = pairs; j >= 0; --j) {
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

  // The transposes of `input`, `output` and `weights`, for gradients.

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
    for (int i = 1; i < Taps - 1; ++i) out[i] = zero();
    out[Taps - 1] = in[size - 1];
    unrolled<pairs>([&](auto pair) {
      const Vector plus = in[2 * pair() + 1], minus = in[2 * pair() + 2];
      unrolled<Taps>([&](auto i) {
        constexpr float factor = tap_factor(decltype(pair)::value, i());
        out[i()] = hn::MulAdd(i() % 2 == 0 ? plus + minus : plus - minus, splat(factor), out[i()]);
      });
    });
  }
};

/// For an axis along which the kernel has a single tap.
struct NoTransforms {
  static constexpr int outputs = 1, taps = 1, size = 1;

  static HWY_INLINE void keep(const Vector* in, Vector* out) { out[0] = in[0]; }
  static constexpr auto input = keep, output = keep, weights = keep;
  static constexpr auto input_transposed = keep, output_transposed = keep, weights_transposed = keep;
};

}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
