#include "nodes/neural/gru_cell.hpp"

#include "nodes/kernels/vector/curve.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nodes/neural/gru_cell.cpp"
#include <hwy/foreach_target.h>

#include "nodes/kernels/vector/functions-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sonoflow::kernels::HWY_NAMESPACE {
namespace {

void open_gates(GruCell cell, float* reset_state) {
  sigmoid(cell.gates, cell.gates, 2 * cell.units);
  for_each_vector(cell.units, [=](Index i, auto at) {
    at.store(at.load(cell.gates + cell.units + i) * at.load(cell.previous + i), reset_state + i);
  });
}

void update(GruCell cell, float* next) {
  float* candidates = cell.gates + 2 * cell.units;
  for_each_vector(cell.units, [=](Index i, auto at) {
    const Vector candidate = hn::Tanh(floats, at.load(candidates + i));
    at.store(candidate, candidates + i);
    at.store(hn::MulAdd(at.load(cell.gates + i), at.load(cell.previous + i) - candidate, candidate), next + i);
  });
}

void update_gradient(GruCell cell, float* state, float* gate_gradients) {
  for_each_vector(cell.units, [=](Index i, auto at) {
    const Vector u = at.load(cell.gates + i), c = at.load(cell.gates + 2 * cell.units + i), slope = at.load(state + i);
    const Vector to_candidate = hn::NegMulAdd(slope, u, slope);
    at.store(to_candidate * u * (at.load(cell.previous + i) - c), gate_gradients + i);
    at.store(to_candidate * hn::NegMulAdd(c, c, splat(1)), gate_gradients + 2 * cell.units + i);
    at.store(slope * u, state + i);
  });
}

void reset_gradient(GruCell cell, const float* reset_state, float* state, float* gate_gradients) {
  for_each_vector(cell.units, [=](Index i, auto at) {
    const Vector r = at.load(cell.gates + cell.units + i), to_state = at.load(reset_state + i) * r;
    at.store(to_state * at.load(cell.previous + i) * (splat(1) - r), gate_gradients + cell.units + i);
    at.store(at.load(state + i) + to_state, state + i);
  });
}

}  // namespace
}  // namespace sonoflow::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoflow::kernels {

void GruCell::open_gates(float* reset_state) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(open_gates)(*this, reset_state);
}

void GruCell::update(float* next) const { HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(update)(*this, next); }

void GruCell::update_gradient(float* state, float* gate_gradients) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(update_gradient)(*this, state, gate_gradients);
}

void GruCell::reset_gradient(const float* reset_state, float* state, float* gate_gradients) const {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(reset_gradient)(*this, reset_state, state, gate_gradients);
}

}  // namespace sonoflow::kernels
#endif
