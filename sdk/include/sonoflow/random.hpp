// Random numbers that depend on a key alone, with any compiler and on any thread.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <sonoflow/spec.hpp>
#include <utility>
#include <vector>

namespace sonoflow {

/// A key for one use of `key`, such as a step or a position (SplitMix64's output function).
constexpr std::uint64_t derive_key(std::uint64_t key, std::uint64_t use) {
  std::uint64_t z = key + (use + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

/// The standard library's distributions differ between vendors, so they would not repeat.
class Random {
 public:
  explicit Random(std::uint64_t key) : key_(key) {}

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(derive_key(key_, drawn_++) >> 11U) * 0x1p-53;
  }

  /// In [0, count).
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Uniform within plus or minus `limit`.
  void fill(float* values, Index count, double limit) {
    for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(uniform(-limit, limit));
  }

  /// Normal, drawn again beyond two deviations.
  void fill_truncated_normal(float* values, Index count, double deviation) {
    for (Index i = 0; i < count;) {
      const double value = normal();
      if (std::abs(value) <= 2) values[i++] = static_cast<float>(value * deviation);
    }
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace sonoflow
