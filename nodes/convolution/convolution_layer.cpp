#include "nodes/convolution/convolution_layer.hpp"

#include <cmath>
#include <span>

#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/neural/batch_normalization.hpp"
#include "nodes/neural/frame_tiles.hpp"

namespace sonoflow::nodes {
namespace {

using kernels::Convolution;
using Normalization = kernels::BatchNormalization;
using Use = kernels::ConvolutionUse;

int kernel_weight(const ConvolutionLayer& layer) { return layer.norm ? Normalization::weight_count : 0; }
constexpr int bias_weight = 1;

kernels::LayerWeights weights_of(const ConvolutionLayer& layer, Weights weights) {
  kernels::LayerWeights described{.values = weights[kernel_weight(layer)],
                                  .order = kernels::LayerWeights::Order::outputs_last,
                                  .outputs = layer.shape.outputs,
                                  .depth = layer.shape.depth()};
  if (layer.bias) std::copy_n(weights[bias_weight], described.outputs, described.bias.begin());
  return described;
}

bool pools(const ConvolutionLayer& layer) { return layer.pooled_rows > 1 || layer.pooled_columns > 1; }

bool convolution_can_pool(const ConvolutionLayer& layer) {
  return layer.pooled_rows == 2 && layer.pooled_columns == 2 && Convolution::can_pool(layer.shape, Use::forward);
}

/// Whole windows of convolved rows, which stay in the first-level cache from one loop to the next.
struct Strip {
  Normalization::Part rows;
  Index pooled_offset;  // in the node's output
  kernels::BandPooling down, across;

  Index size() const { return rows.extents.total(); }

  /// It may overwrite `spare`, which has room for a strip and may be `values`.
  void pool(const float* values, float* spare, float* output) const {
    float* pooled = output + pooled_offset;
    if (across.window == 1) return down.apply(values, pooled);
    down.apply(values, spare);
    for (Index row = 0; row < down.pooled_bands(); ++row)
      across.apply(spare + row * down.row_size, pooled + row * across.pooled_size());
  }

  /// Takes the node's output gradient back to that of `values`. `out` may be `values`.
  void undo_pooling(const float* values, const float* output_gradient, float* spare, float* out) const {
    const float* pooled = output_gradient + pooled_offset;
    if (across.window == 1) return down.gradient(values, pooled, out);
    down.apply(values, spare);
    for (Index row = 0; row < down.pooled_bands(); ++row) {
      float* maxima = spare + row * down.row_size;
      across.gradient(maxima, pooled + row * across.pooled_size(), maxima);
    }
    down.gradient(values, spare, out);
  }
};

/// One call's images.
class Images {
 public:
  Images(const ConvolutionLayer& layer, const Call& call)
      : layer_(&layer),
        call_(call),
        shape_(layer.shape_for(call.input().dim(layer.time_axis))),
        count_(call.input().size() / shape_.input_size()),
        pooled_size_(call.output().size() / count_),
        row_size_(shape_.columns.output_size() * shape_.outputs),
        rows_per_strip_(ceil_div(strip_values, layer.pooled_rows * row_size_) * layer.pooled_rows),
        per_task_(ceil_div(pixels_per_task, shape_.output_size() / shape_.outputs)) {}

  /// `convolution` does all but the pooling, and that too if `has_pooled`. A backward pass may follow if `keeps`.
  void forward_at_once(const Convolution& convolution, bool has_pooled, bool keeps) const {
    const bool pools_after = pools(*layer_) && !has_pooled;
    float* kept = keeps && pools_after ? call_.keep(count_ * shape_.output_size()) : nullptr;
    call_.parallel_pieces(count_, per_task_, [&](Index first, Index count) {
      if (!pools_after) return convolve(convolution, first, count, &call_.output()[first * pooled_size_]);
      const Index start = first * shape_.output_size();
      const auto own = call_.scratch(kept != nullptr ? 0 : count * shape_.output_size());
      const auto spare = strip_scratch();
      float* values = kept != nullptr ? kept + start : own.get();
      convolve(convolution, first, count, values);
      for (Index image = first; image < first + count; ++image) {
        for_each_strip(image, [&](const Strip& strip) {
          strip.pool(values + (strip.rows.offset - start), spare.get(), call_.output().data);
        });
      }
    });
  }

  /// Normalisation and ReLU keep or reverse each channel's order. So the pooling can choose its values before them,
  /// while an image is still in cache, and two of the normalisation's passes read those values alone.
  void forward_with_norm() const {
    float* kept = keep_for_norm();
    const Normalization norm = normalization(kept);
    const Convolution convolution(call_, shape_, weights_of(*layer_, call_.weights()), {.use = Use::forward});
    const auto produce = [&](Index first, Index count) {
      convolve(convolution, first, count, kept + first * shape_.output_size());
      for (Index image = first; pools(*layer_) && image < first + count; ++image) choose_values(image, kept);
    };
    norm.forward(produce, [&](const Normalization::Part& image) {
      norm.apply(chosen_part(image.number), &call_.output()[image.number * pooled_size_]);
    });
  }

  void backward_with_norm() const {
    const Normalization norm = normalization(keep_for_norm());
    const auto observe = [&](const Normalization::Part& image) {
      Normalization::Part rest = chosen_part(image.number);
      const float* gradient = &call_.output_gradient()[image.number * pooled_size_];
      const Index pixels = rest.extents.outer, step = ceil_div(strip_values, shape_.outputs);
      for (Index first = 0; first < pixels; first += step) {
        rest.extents.outer = std::min(step, pixels - first);
        norm.observe_gradient(rest, gradient + first * shape_.outputs);
        rest.offset += step * shape_.outputs;
      }
    };
    const TaskSums kernel_sums(*this, kernel_weight(*layer_), shape_.weight_count());
    const Convolution convolution = for_backward();
    norm.backward(observe, [&](Index first, Index count) {
      const auto finished = call_.scratch(count * shape_.output_size());
      for (Index i = 0; i < count; ++i) undo_pooling_and_norm(first + i, norm, &finished[i * shape_.output_size()]);
      undo_convolution(convolution, first, count, finished.get(), kernel_sums);
    });
    kernel_sums.add_to_gradient();
  }

  void backward_without_norm() const {
    const float* values = pools(*layer_) ? call_.keep(count_ * shape_.output_size()) : call_.output().data;
    const TaskSums kernel_sums(*this, kernel_weight(*layer_), shape_.weight_count());
    const TaskSums bias_sums(*this, bias_weight, layer_->bias ? shape_.outputs : 0);
    const Convolution convolution = for_backward();
    const bool changes_gradient = pools(*layer_) || layer_->relu;
    call_.parallel_pieces(count_, per_task_, [&](Index first, Index count) {
      const Index start = first * shape_.output_size(), size = count * shape_.output_size();
      const auto own = call_.scratch(changes_gradient ? size : 0);
      for (Index image = first; changes_gradient && image < first + count; ++image)
        undo_pooling_and_relu(image, values, &own[image * shape_.output_size() - start]);
      const float* gradient = changes_gradient ? own.get() : &call_.output_gradient()[start];
      if (float* sums = bias_sums.of_task(first)) {
        std::fill_n(sums, shape_.outputs, 0.0F);
        kernels::add_rows(gradient, size / shape_.outputs, shape_.outputs, 1, sums);
      }
      undo_convolution(convolution, first, count, gradient, kernel_sums);
    });
    kernel_sums.add_to_gradient();
    bias_sums.add_to_gradient();
  }

  const kernels::ConvolutionShape& shape() const { return shape_; }

 private:
  static constexpr Index strip_values = 2048;
  static constexpr Index pixels_per_task = 640;  // enough to repay reading the weights, as measured on compact-cnn

  /// One weight's gradient, which each task finds for its own images. They are added in order.
  class TaskSums {
   public:
    TaskSums(const Images& images, int weight, Index size)
        : gradient_(size > 0 ? images.call_.weight_gradient(weight) : nullptr),
          size_(size),
          per_task_(images.per_task_),
          tasks_(gradient_ != nullptr ? ceil_div(images.count_, per_task_) : 0),
          sums_(images.call_.scratch(tasks_ * size)) {}

    /// To overwrite; null if the gradient is not wanted.
    float* of_task(Index first_image) const { return tasks_ > 0 ? &sums_[first_image / per_task_ * size_] : nullptr; }

    void add_to_gradient() const {
      for (Index task = 0; task < tasks_; ++task) kernels::add_scaled(&sums_[task * size_], 1, gradient_, size_);
    }

   private:
    float* gradient_;
    Index size_, per_task_, tasks_;
    Scratch<float> sums_;
  };

  Scratch<float> strip_scratch() const { return call_.scratch(rows_per_strip_ * row_size_); }

  template <class Body>
  void for_each_strip(Index image, const Body& body) const {
    const Index rows = shape_.rows.output_size(), columns = shape_.columns.output_size(), channels = shape_.outputs;
    const kernels::BandPooling across{
        .bands = columns, .window = layer_->pooled_columns, .padding = 0, .row_size = channels};
    const Index first_pooled_row = image * ceil_div(rows, layer_->pooled_rows);
    for (Index row = 0; row < rows; row += rows_per_strip_) {
      const Index height = std::min(rows_per_strip_, rows - row);
      body(Strip{.rows = {.number = image,
                          .offset = (image * rows + row) * row_size_,
                          .extents = {height * columns, channels}},
                 .pooled_offset = (first_pooled_row + row / layer_->pooled_rows) * across.pooled_size(),
                 .down = {.bands = height, .window = layer_->pooled_rows, .padding = 0, .row_size = row_size_},
                 .across = across});
    }
  }

  void convolve(const Convolution& convolution, Index first, Index count, float* output) const {
    convolution.forward(call_,
                        {.count = count, .input = &call_.input()[first * shape_.input_size()], .output = output});
  }

  /// An image's values that reach the output, among those that are kept.
  Normalization::Part chosen_part(Index image) const {
    const Index start = pools(*layer_) ? count_ * shape_.output_size() : 0;
    return {.number = image,
            .offset = start + image * pooled_size_,
            .extents = {pooled_size_ / shape_.outputs, shape_.outputs}};
  }

  /// Each window's largest value, or its smallest in a channel that the normalisation turns over.
  void choose_values(Index image, float* kept) const {
    const std::span scales(Normalization::stored(call_.weights()).scale, shape_.outputs);
    const bool turns_some = std::ranges::min(scales) < 0;
    const std::vector<float> zeros(scales.size());
    std::vector<float> signs(scales.size());
    std::ranges::transform(scales, signs.begin(), [](float scale) { return scale < 0 ? -1.0F : 1.0F; });
    const kernels::Affine turn{.centre = zeros.data(), .gain = signs.data(), .shift = zeros.data()};

    const auto spare = strip_scratch();
    for_each_strip(image, [&](const Strip& strip) {
      const float* values = kept + strip.rows.offset;
      if (turns_some) kernels::apply_affine(turn, values, strip.rows.extents, spare.get());
      strip.pool(turns_some ? spare.get() : values, spare.get(), kept + chosen_part(0).offset);
    });
    const Normalization::Part chosen = chosen_part(image);
    if (turns_some) kernels::apply_affine(turn, kept + chosen.offset, chosen.extents, kept + chosen.offset);
  }

  void undo_pooling_and_norm(Index image, const Normalization& norm, float* out) const {
    const auto spare = strip_scratch();
    for_each_strip(image, [&](const Strip& strip) {
      float* gradient = out + (strip.rows.offset - image * shape_.output_size());
      if (pools(*layer_)) {
        norm.apply(strip.rows, gradient);
        strip.undo_pooling(gradient, call_.output_gradient().data, spare.get(), gradient);
      }
      const float* so_far = pools(*layer_) ? gradient : &call_.output_gradient()[strip.rows.offset];
      norm.finish_gradient(strip.rows, so_far, gradient);
    });
  }

  /// `values` are those of all images before the pooling, and `out` is for one image.
  void undo_pooling_and_relu(Index image, const float* values, float* out) const {
    const auto spare = strip_scratch();
    for_each_strip(image, [&](const Strip& strip) {
      const Index offset = strip.rows.offset;
      float* gradient = out + (offset - image * shape_.output_size());
      if (pools(*layer_)) strip.undo_pooling(values + offset, call_.output_gradient().data, spare.get(), gradient);
      const float* so_far = pools(*layer_) ? gradient : &call_.output_gradient()[offset];
      if (layer_->relu) kernels::pass_positive(values + offset, so_far, gradient, strip.size());
    });
  }

  Convolution for_backward() const {
    return {call_, shape_, weights_of(*layer_, call_.weights()), {.use = Use::backward}};
  }

  void undo_convolution(const Convolution& convolution, Index first, Index count, const float* gradient,
                        const TaskSums& kernel_sums) const {
    const Index start = first * shape_.input_size();
    convolution.backward(call_, {.count = count,
                                 .input = &call_.input()[start],
                                 .output_gradient = gradient,
                                 .input_gradient = call_.input_gradient() ? &call_.input_gradient()[start] : nullptr,
                                 .weight_gradient = kernel_sums.of_task(first)});
  }

  /// The convolved images; the values that the pooling chose, if there is one; and what the normalisation keeps.
  float* keep_for_norm() const {
    return call_.keep(chosen_part(count_).offset + Normalization::kept_size(shape_.outputs));
  }

  /// Each image is a part.
  Normalization normalization(float* convolved) const {
    const Index pixels = shape_.output_size() / shape_.outputs;
    const Normalization::Layout layout{.values = convolved,
                                       .extents = {count_ * pixels, shape_.outputs},
                                       .count = count_ * pixels,
                                       .rows_per_part = pixels,
                                       .parts_per_task = per_task_,
                                       .relu = layer_->relu};
    return {call_, layout, convolved + chosen_part(count_).offset};
  }

  const ConvolutionLayer* layer_;
  Call call_;
  kernels::ConvolutionShape shape_;
  Index count_, pooled_size_, row_size_, rows_per_strip_, per_task_;
};

}  // namespace

kernels::ConvolutionShape ConvolutionLayer::shape_for(Index rows) const {
  kernels::ConvolutionShape sized = shape;
  sized.rows.size = rows;
  return sized;
}

Index ConvolutionLayer::output_rows(Index rows) const {
  return ceil_div(shape_for(rows).rows.output_size(), pooled_rows);
}

Index ConvolutionLayer::output_columns() const { return ceil_div(shape.columns.output_size(), pooled_columns); }

void ConvolutionLayer::add_weights(Setup& setup) const {
  if (norm) Normalization::add_weights(setup, shape.outputs);
  std::vector<Index> sizes{shape.inputs / shape.groups, shape.rows.taps};
  if (two_dimensional) sizes.push_back(shape.columns.taps);
  sizes.push_back(shape.outputs);
  setup.add_weight("kernel", sizes);
  if (bias) setup.add_weight("bias", {shape.outputs});
}

void ConvolutionLayer::initialize(Weights weights, Random& random) const {
  const double limit = 1 / std::sqrt(shape.depth());
  if (norm) Normalization::initialize(weights, shape.outputs);
  random.fill(weights[kernel_weight(*this)], shape.weight_count(), limit);
  if (bias) random.fill(weights[bias_weight], shape.outputs, limit);
}

Convolution ConvolutionLayer::bind(Host host, Weights weights) const {
  kernels::LayerWeights folded = weights_of(*this, weights);
  if (norm) folded.fold(Normalization::stored(weights));
  return {host, shape, folded, {.use = Use::forward, .relu = relu, .pool = convolution_can_pool(*this)}};
}

void ConvolutionLayer::forward(const Call& call) const {
  const Images images(*this, call);
  if (const auto* bound = call.bound<Convolution>()) {
    images.forward_at_once(bound->with_rows(images.shape().rows.size), convolution_can_pool(*this), false);
  } else if (norm) {
    images.forward_with_norm();
  } else {
    const kernels::ConvolutionOptions options{.use = Use::forward, .relu = relu};
    images.forward_at_once({call, images.shape(), weights_of(*this, call.weights()), options}, false, true);
  }
}

void ConvolutionLayer::backward(const Call& call) const {
  const Images images(*this, call);
  if (norm) {
    images.backward_with_norm();
  } else {
    images.backward_without_norm();
  }
}

}  // namespace sonoflow::nodes
