#include "nodes/tensor/attention.hpp"

#include <array>
#include <cmath>

#include "nodes/kernels/product/matmul.hpp"
#include "nodes/kernels/vector/curve.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/softmax.hpp"
#include "nodes/tensor/axes.hpp"

namespace sonoflow::nodes {
namespace {

using kernels::Matmul;
using kernels::transposed;

/// The positions of a linear layer's weights among the node's.
struct Layer {
  const char* name;
  int matrix, bias;

  bool has_bias() const { return bias >= 0; }
};

constexpr Layer query_layer{"query", 0, 1}, key_layer{"key", 2, -1}, value_layer{"value", 3, 4},
    output_layer{"output", 5, 6};
constexpr std::array all_layers{query_layer, key_layer, value_layer, output_layer};

/// What lies between the layers, or its gradient. Each is [frame][head][feature of the head].
struct Stages {
  static constexpr Index count = 4;

  Stages(float* memory, Index size)
      : queries(memory), keys(memory + size), values(memory + 2 * size), mixed(memory + 3 * size) {}

  float *queries, *keys, *values, *mixed;
};

/// The attention itself. It holds the scores of one block of queries at a time, so its memory grows only as the frames
/// do, and `backward` computes them again.
class Heads {
 public:
  Heads(const Call& call, Index heads)
      : host_(call),
        heads_(heads),
        frames_(call.input().dim(-2)),
        width_(call.input().dim(-1)),
        depth_(width_ / heads),
        count_(call.input().around(-2).outer * heads) {
    constexpr Index most_queries = 256;  // each block's products copy all keys and values; measured on 1,500 frames
    const Index blocks = ceil_div(frames_, most_queries);
    queries_per_block_ = ceil_div(frames_, blocks);
  }

  /// The queries must have been multiplied by this.
  float query_scale() const { return 1 / std::sqrt(static_cast<float>(depth_)); }

  void forward(const Stages& stages) const {
    host_.parallel_for(count_, [&](Index head) {
      host_.parallel_pieces(frames_, queries_per_block_, [&](Index first, Index rows) {
        const Index start = start_of(head), block = start + first * width_;
        const Scratch<> weights = weights_of(stages.queries + block, rows, stages.keys + start);
        Matmul{rows, depth_, frames_}.assign({weights.get(), frames_}, {stages.values + start, width_},
                                             stages.mixed + block, width_);
      });
    });
  }

  /// From the gradient of `mixed` to the other three. Those of the keys and values are added to.
  void backward(const Stages& stages, const Stages& gradients) const {
    host_.parallel_for(count_, [&](Index head) {
      const auto slopes = host_.scratch(queries_per_block_ * frames_);
      for (Index first = 0; first < frames_; first += queries_per_block_) {
        const Index rows = std::min(queries_per_block_, frames_ - first);
        const Index start = start_of(head), block = start + first * width_;
        const Scratch<> weights = weights_of(stages.queries + block, rows, stages.keys + start);
        const kernels::Operand mixed_gradient{gradients.mixed + block, width_};
        const Matmul for_all_frames{frames_, depth_, rows};
        for_all_frames.add(transposed(weights.get(), frames_), mixed_gradient, gradients.values + start, width_);
        Matmul{rows, frames_, depth_}.assign(mixed_gradient, transposed(stages.values + start, width_), slopes.get(),
                                             frames_);
        kernels::softmax_gradient(weights.get(), slopes.get(), {rows, frames_}, slopes.get());
        Matmul{rows, depth_, frames_}.assign({slopes.get(), frames_}, {stages.keys + start, width_},
                                             gradients.queries + block, width_);
        for_all_frames.add(transposed(slopes.get(), frames_), {stages.queries + block, width_}, gradients.keys + start,
                           width_);
      }
    });
  }

 private:
  Index start_of(Index head) const { return head / heads_ * frames_ * width_ + head % heads_ * depth_; }

  /// [rows][frames]: how much each query takes of each frame.
  Scratch<> weights_of(const float* queries, Index rows, const float* keys) const {
    Scratch<> weights = host_.scratch(rows * frames_);
    Matmul{rows, frames_, depth_}.assign({queries, width_}, transposed(keys, width_), weights.get(), frames_);
    kernels::softmax(weights.get(), {rows, frames_}, weights.get());
    return weights;
  }

  Host host_;
  Index heads_, frames_, width_, depth_;
  Index count_;  // of the heads of all sequences
  Index queries_per_block_ = 0;
};

}  // namespace

void Attention::prepare(Setup& setup) {
  const Spec& input = setup.input();
  const Index width = feature_count(input);
  if (input.find("time") < 0)
    fail("needs an input of [..., time, feature], but got ", input, "; put it before the node that removes time");
  if (input.find("time") != input.rank() - 2)
    fail("needs an input of [..., time, feature], but got ", input,
         "; add a flatten, or a reshape that joins the axes after time");
  if (width % heads != 0)
    fail("heads = ", heads, " does not divide the last axis of ", input,
         "; change it, or add a dense with units = ", ceil_div(width, heads) * heads);
  layer_ = {width, width};
  for (const Layer& layer : all_layers) {
    setup.add_weight(message(layer.name, "_weights"), {width, width});
    if (layer.has_bias()) setup.add_weight(message(layer.name, "_bias"), {width});
  }
  const Index frames = input.axis("time").size;
  setup.set_macs(input.size() * (std::ssize(all_layers) * width + 2 * frames));
  if (frames != any_length) setup.set_local();
  setup.add_output({input.axes, "", input.sample_rate});
}

void Attention::initialize(Weights weights, Random& random) const {
  for (const Layer& layer : all_layers)
    random.fill(weights[layer.matrix], layer_.inputs * layer_.outputs, 1 / std::sqrt(layer_.inputs));
}

void Attention::forward(const Call& call) const {
  const Tensor x = call.input();
  const Index size = x.size();
  const auto apply = [&](const Layer& layer, const float* input, float* out) {
    const float* bias = layer.has_bias() ? call.weight(layer.bias) : nullptr;
    layer_.forward(call, size / layer_.inputs, input, call.weight(layer.matrix), bias, out);
  };
  const Stages stages(call.keep(Stages::count * size), size);
  const Heads attention(call, heads);
  apply(query_layer, x.data, stages.queries);
  kernels::scale_and_shift(stages.queries, attention.query_scale(), 0, stages.queries, size);
  apply(key_layer, x.data, stages.keys);
  apply(value_layer, x.data, stages.values);
  attention.forward(stages);
  apply(output_layer, stages.mixed, call.output().data);
}

void Attention::backward(const Call& call) const {
  const Tensor x = call.input();
  const Index size = x.size();
  const auto undo = [&](const Layer& layer, const float* input, const float* output_gradient, float* input_gradient) {
    float* bias_gradient = layer.has_bias() ? call.weight_gradient(layer.bias) : nullptr;
    layer_.backward(call, size / layer_.inputs, input, call.weight(layer.matrix), output_gradient,
                    {input_gradient, call.weight_gradient(layer.matrix), bias_gradient});
  };
  const Stages stages(call.keep(Stages::count * size), size);
  const auto memory = call.zeros(Stages::count * size);
  const Stages gradients(memory.get(), size);
  const Heads attention(call, heads);
  undo(output_layer, stages.mixed, call.output_gradient().data, gradients.mixed);
  attention.backward(stages, gradients);
  kernels::scale_and_shift(gradients.queries, attention.query_scale(), 0, gradients.queries, size);

  float* x_gradient = call.input_gradient().data;
  float* share = x_gradient != nullptr ? gradients.mixed : nullptr;  // that room is free again
  undo(query_layer, x.data, gradients.queries, x_gradient);
  for (const auto& [layer, gradient] :
       {std::pair(key_layer, gradients.keys), std::pair(value_layer, gradients.values)}) {
    undo(layer, x.data, gradient, share);
    if (x_gradient != nullptr) kernels::add_scaled(share, 1, x_gradient, size);
  }
}

}  // namespace sonoflow::nodes
