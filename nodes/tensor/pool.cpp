#include "nodes/tensor/pool.hpp"

#include <numeric>

#include "common/posterior.hpp"
#include "nodes/kernels/vector/transpose.hpp"
#include "nodes/tensor/axes.hpp"
#include "nodes/tensor/elementwise.hpp"

namespace sonoflow::nodes {
namespace {

using kernels::Windows;

/// Each entry stands for one stride around the middle of its window.
Axis pooled(const Axis& axis, const Windows& windows) {
  Axis result{axis.name, axis.size == any_length ? any_length : windows.count(axis.size)};
  result.step = axis.step * static_cast<double>(windows.stride);
  result.origin =
      axis.origin + axis.step * static_cast<double>(windows.length - windows.stride - 2 * windows.before()) / 2;
  for (Index i = 0; !axis.centres.empty() && i < result.size; ++i) {
    const auto first = axis.centres.begin() + windows.first(i), end = axis.centres.begin() + windows.end(i, axis.size);
    result.centres.push_back(std::accumulate(first, end, 0.0) / static_cast<double>(end - first));
  }
  return result;
}

/// The loops fill their vectors from the axes after the pooled one. If there are none, those before it take that place.
bool needs_turning(Extents extents) { return extents.inner == 1 && extents.outer > 1; }

Scratch<> turned(Host host, const float* values, Index rows, Index columns) {
  return kernels::transposed_copy(host, values, {1, rows, columns});
}

void pool_axis(Host host, const Windows& windows, const float* x, Extents extents, float* y) {
  if (!needs_turning(extents)) return windows.apply(x, extents, y);
  const Index rows = extents.outer, count = windows.count(extents.size);
  const auto result = host.scratch(rows * count);
  windows.apply(turned(host, x, rows, extents.size).get(), {1, extents.size, rows}, result.get());
  kernels::transpose(result.get(), {1, count, rows}, y);
}

void unpool_axis(Host host, const Windows& windows, const float* x, Extents extents, const float* y,
                 const float* y_gradient, float* out) {
  if (!needs_turning(extents)) return windows.gradient(x, extents, y, y_gradient, out);
  const Index rows = extents.outer, count = windows.count(extents.size);
  const auto result = host.scratch(extents.total());
  windows.gradient(turned(host, x, rows, extents.size).get(), {1, extents.size, rows},
                   turned(host, y, rows, count).get(), turned(host, y_gradient, rows, count).get(), result.get());
  kernels::transpose(result.get(), {1, extents.size, rows}, out);
}

}  // namespace

void Pool::prepare(Setup& setup) {
  Spec spec = setup.input();
  const std::vector<int> axes = find_axes(spec, "over", over);
  const std::vector<Index> lengths = one_for_each_axis("window", window, axes.size());
  const std::vector<Index> strides = stride.empty() ? lengths : one_for_each_axis("stride", stride, axes.size());
  setup.set_local();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Windows windows{
        .length = lengths[i], .stride = strides[i], .takes_maximum = by == "max", .stays_inside = round == "down"};
    Axis& axis = spec.axes[axes[i]];
    if (axis.name == "class")
      fail("cannot pool the classes of ", spec, "; a reduce with over = \"class\" joins them all");
    if (axis.size == any_length) {
      open_windows_ = windows;
      setup.set_local(axis.name, windows.stride, windows.before(), windows.after());
    } else if (windows.stays_inside && axis.size < windows.length) {
      fail("no whole window of ", windows.length, " fits the ", axis.name, " axis of ", setup.input(),
           "; shorten it, or set round = \"up\"");
    }
    list_frequencies(axis);
    axis = pooled(axis, windows);
    stages_.push_back({axes[i], windows});
  }
  std::ranges::sort(stages_, {}, &Stage::axis);
  if (by == "max" && spec.quantity != presence) spec.quantity = quantity_of_multiple(spec.quantity);
  setup.set_macs(setup.input().size());
  setup.add_output(spec);
}

std::vector<Tensor> Pool::tensors_of(const Call& call) const {
  std::vector tensors{call.input()};
  Index kept_size = 0;
  for (std::size_t i = 0; i + 1 < stages_.size(); ++i) {
    Tensor next = tensors.back();
    next.shape[stages_[i].axis] = call.output().dim(stages_[i].axis);
    kept_size += next.size();
    tensors.push_back(next);
  }
  float* kept = kept_size > 0 ? call.keep(kept_size) : nullptr;
  for (std::size_t i = 1; i < tensors.size(); ++i) {
    tensors[i].data = kept;
    kept += tensors[i].size();
  }
  tensors.push_back(call.output());
  return tensors;
}

void Pool::forward(const Call& call) const {
  const std::vector<Tensor> tensors = tensors_of(call);
  for (std::size_t i = 0; i < stages_.size(); ++i)
    pool_axis(call, stages_[i].windows, tensors[i].data, tensors[i].around(stages_[i].axis), tensors[i + 1].data);
}

void Pool::backward(const Call& call) const {
  const std::vector<Tensor> tensors = tensors_of(call);
  std::vector<Scratch<>> between;
  const float* y_gradient = call.output_gradient().data;
  for (Index i = std::ssize(stages_) - 1; i >= 0; --i) {
    const Tensor& x = tensors[i];
    float* out = i == 0 ? call.input_gradient().data : between.emplace_back(call.scratch(x.size())).get();
    unpool_axis(call, stages_[i].windows, x.data, x.around(stages_[i].axis), tensors[i + 1].data, y_gradient, out);
    y_gradient = out;
  }
}

}  // namespace sonoflow::nodes
