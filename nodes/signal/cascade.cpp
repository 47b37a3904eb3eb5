#include "nodes/signal/cascade.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/signal/cascade.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> doubles;
constexpr hn::Rebind<float, hn::ScalableTag<double>> narrow_floats;
constexpr Index double_lanes = hn::MaxLanes(doubles);

void widen(const float* in, Index count, Index stride, double* out) {
  const Index in_vectors = stride == 1 ? count - count % double_lanes : 0;
  for (Index i = 0; i < in_vectors; i += double_lanes)
    hn::StoreU(hn::PromoteTo(doubles, hn::LoadU(narrow_floats, in + i)), doubles, out + i);
  for (Index i = in_vectors; i < count; ++i) out[i] = in[i * stride];
}

void narrow(const double* in, Index count, Index stride, float* out) {
  const Index in_vectors = stride == 1 ? count - count % double_lanes : 0;
  for (Index i = 0; i < in_vectors; i += double_lanes)
    hn::StoreU(hn::DemoteTo(narrow_floats, hn::LoadU(doubles, in + i)), narrow_floats, out + i);
  for (Index i = in_vectors; i < count; ++i) out[i * stride] = static_cast<float>(in[i]);
}

/// In place.
void filter_blocks(const CascadeStage& stage, double* state, double* values, Index blocks) {
  constexpr Index block = CascadeStage::block, vectors = CascadeStage::size / double_lanes;
  for (double* steps = values; steps < values + blocks * block; steps += block) {
    hn::Vec<decltype(doubles)> sums[vectors];
    for (auto& sum : sums) sum = hn::Zero(doubles);
    HWY_UNROLL(24)
    for (Index column = 0; column < CascadeStage::size; ++column) {
      const auto factor = hn::Set(doubles, column < block ? steps[column] : state[column - block]);
      const Index first_reached = column < block ? column / double_lanes : 0;  // no input changes an earlier output
      HWY_UNROLL(12)
      for (Index v = first_reached; v < vectors; ++v)
        sums[v] = hn::MulAdd(hn::Load(doubles, &stage.columns[column][v * double_lanes]), factor, sums[v]);
    }
    HWY_UNROLL(12)
    for (Index v = 0; v < vectors; ++v) {
      const Index row = v * double_lanes;
      hn::StoreU(sums[v], doubles, row < block ? steps + row : state + (row - block));
    }
  }
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

namespace {

/// One step at a time, in place.
template <class Real>
void filter_steps(const CascadeStage& stage, Real* state, Real* values, Index count) {
  for (Index step = 0; step < count; ++step) {
    Real* own = state;
    for (const Section& section : stage.sections) {
      const Real value = values[step];
      values[step] = section.b0 * value + own[0];
      own[0] = section.b1 * value + own[1] - section.a1 * values[step];
      own[1] = section.b2 * value - section.a2 * values[step];
      own += 2;
    }
  }
}

}  // namespace

Cascade::Cascade(const Sections& sections) : stages_(ceil_div(std::ssize(sections), CascadeStage::section_count)) {
  for (Index i = 0; i < std::ssize(sections); ++i)
    stages_[i / CascadeStage::section_count].sections[i % CascadeStage::section_count] = sections[i];
  for (CascadeStage& stage : stages_) {
    for (Index column = 0; column < CascadeStage::size; ++column) {
      // Poles near 1 move far with an error in the matrix, so it is worked out with digits to spare.
      std::array<long double, CascadeStage::size> response{};
      response[column] = 1;
      filter_steps(stage, &response[CascadeStage::block], response.data(), CascadeStage::block);
      std::ranges::copy(response, stage.columns[column].begin());
    }
  }
}

void Cascade::filter(double* state, const float* in, float* out, Index count, Index stride) const {
  constexpr Index piece = 32 * CascadeStage::block;  // with the matrices, it stays in the first cache
  alignas(64) std::array<double, piece> values{};
  for (Index first = 0; first < count; first += piece) {
    const Index steps = std::min(piece, count - first);
    const Index blocks = steps / CascadeStage::block, rest = steps % CascadeStage::block;
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(widen)(in + first * stride, steps, stride, values.data());
    double* own = state;
    for (const CascadeStage& stage : stages_) {
      HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(filter_blocks)(stage, own, values.data(), blocks);
      filter_steps(stage, own, values.data() + (steps - rest), rest);
      own += CascadeStage::state_size;
    }
    HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(narrow)(values.data(), steps, stride, out + first * stride);
  }
}

}  // namespace sonoflow::kernels
#endif
