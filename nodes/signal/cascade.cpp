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

using Doubles = hn::Vec<hn::ScalableTag<double>>;
constexpr Index block = CascadeStage::block;
constexpr Index output_vectors = block / double_lanes, vectors = CascadeStage::size / double_lanes;

HWY_INLINE Doubles entries(const CascadeStage& stage, Index column, Index vector) {
  return hn::Load(doubles, &stage.columns[column][vector * double_lanes]);
}

/// Adds the state's share to a block's `sums`, and stores them as its outputs and the next state.
HWY_INLINE void finish_block(const CascadeStage& stage, Doubles* sums, double* state, double* steps) {
  constexpr Index half = CascadeStage::state_size / 2;
  const auto remembered = [&](Index i) { return hn::Set(doubles, state[i]); };
  HWY_UNROLL(12)
  for (Index v = vectors - 1; v >= 0; --v) {
    // The next block waits for the state, so that is added up in two halves at once.
    const bool is_state = v >= output_vectors;
    const Index in_turn = is_state ? half : CascadeStage::state_size;
    HWY_UNROLL(8)
    for (Index i = 0; i < in_turn; ++i) sums[v] = hn::MulAdd(entries(stage, block + i, v), remembered(i), sums[v]);
    if (!is_state) continue;
    Doubles other = entries(stage, block + half, v) * remembered(half);
    HWY_UNROLL(4)
    for (Index i = half + 1; i < 2 * half; ++i) other = hn::MulAdd(entries(stage, block + i, v), remembered(i), other);
    sums[v] += other;
  }
  HWY_UNROLL(12)
  for (Index v = 0; v < vectors; ++v)
    hn::StoreU(sums[v], doubles, v < output_vectors ? steps + v * double_lanes : state + (v * double_lanes - block));
}

/// In place. The inputs' share is worked out for several blocks at once, as one block's sums would wait for each other.
HWY_FLATTEN void filter_blocks(const CascadeStage& stage, double* state, double* values, Index blocks) {
  constexpr int most_blocks = 12 / vectors;  // whose sums fit in the registers
  for_each_block<most_blocks>(blocks, [&](Index first, auto count) {
    double* steps = values + first * block;
    Doubles sums[count()][vectors];
    HWY_UNROLL(16)
    for (Index column = 0; column < block; ++column) {
      HWY_UNROLL(12)
      for (Index v = column / double_lanes; v < vectors; ++v) {  // no input changes an earlier output
        HWY_UNROLL(4)
        for (int i = 0; i < count(); ++i) {
          const Doubles input = hn::Set(doubles, steps[i * block + column]), factors = entries(stage, column, v);
          sums[i][v] = column == 0 ? factors * input : hn::MulAdd(factors, input, sums[i][v]);
        }
      }
    }
    HWY_UNROLL(4)
    for (int i = 0; i < count(); ++i) finish_block(stage, sums[i], state, steps + i * block);
  });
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
