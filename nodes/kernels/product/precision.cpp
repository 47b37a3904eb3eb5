#include "nodes/kernels/product/precision.hpp"

#include <oneapi/dnnl/dnnl.h>

#include "nodes/kernels/vector/pointwise.hpp"

namespace sonoflow::kernels {

Precision choose_precision(Host host, const std::string& name) {
  if (name != "bf16") return Precision::f32;
  const auto needed = static_cast<unsigned>(dnnl_cpu_isa_avx512_core_bf16);
  if ((static_cast<unsigned>(dnnl_get_effective_cpu_isa()) & needed) == needed) return Precision::bf16;
  host.warn("this CPU has no bf16 instructions, so precision = \"bf16\" computes in f32");
  return Precision::f32;
}

Factor::Factor(Host host, Precision precision, const float* values, Index count)
    : precision_(precision), values_(values) {
  if (precision == Precision::f32) return;
  constexpr Index values_per_piece = 65'536;  // enough work to repay handing it to another thread
  rounded_ = host.scratch<std::uint16_t>(count);
  host.parallel_pieces(count, values_per_piece,
                       [&](Index first, Index size) { to_bf16(values + first, &rounded_[first], size); });
}

const void* Factor::at(Index position) const {
  if (precision_ == Precision::f32) return values_ + position;
  return &rounded_[position];
}

}  // namespace sonoflow::kernels
