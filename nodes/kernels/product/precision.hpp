// The number formats in which products read their factors. Sums and results are always float.
#pragma once

#include <sonoflow/host.hpp>

namespace sonoflow::kernels {

enum class Precision : std::uint8_t { f32, bf16 };

/// For a node's `precision` parameter. On a CPU that would only emulate the format, it warns and gives f32.
Precision choose_precision(Host host, const std::string& name);

/// Floats as a product of some precision reads them: the values themselves, or a rounded copy.
class Factor {
 public:
  /// The values must outlast it.
  Factor(Host host, Precision precision, const float* values, Index count);

  Precision precision() const { return precision_; }
  /// The address of an element, in the format of `precision()`.
  const void* at(Index position) const;

 private:
  Precision precision_;
  const float* values_;
  Scratch<std::uint16_t> rounded_{nullptr, nullptr};
};

}  // namespace sonoflow::kernels
