#include "nodes/kernels/product/linear.hpp"
#include "nodes/kernels/product/primitives.hpp"

namespace sonoflow::kernels {
namespace {

using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

/// Few enough that a piece's weights stay in cache while they are laid out; measured on VGG's fc6 and fc7.
Index outputs_per_piece(Index inputs) {
  constexpr Index many_inputs = 10'000, narrow_piece = 64, usual_piece = 256;
  return inputs > many_inputs ? narrow_piece : usual_piece;
}

}  // namespace

/// Some of the layer's outputs.
class PackedLinear::Piece {
 public:
  Piece(Host host, const LayerWeights& weights, Index first, Index count, Options options)
      : inputs_(weights.depth),
        outputs_(count),
        relu_(options.relu),
        weight_layout_({inputs_, outputs_}, data_type_of(options.precision), Tag::any),
        bias_(weights.bias.begin() + first, weights.bias.begin() + first + count) {
    constexpr Index usual_rows = 16;
    weight_layout_ = describe(usual_rows).weights_desc();
    const auto matrix = host.scratch(inputs_ * outputs_);
    weights.copy_outputs(first, count, matrix.get());
    weights_ = copy_to_layout(host, matrix.get(), {outputs_, 1}, weight_layout_);
  }

  void forward(Host host, Index rows, const Factor& x, float* y) const {
    const Primitive product(host, describe(rows));  // oneDNN keeps what it has compiled
    product(host, {{DNNL_ARG_SRC, x.at(0)},
                   {DNNL_ARG_WEIGHTS, weights_.get()},
                   {DNNL_ARG_BIAS, bias_.data()},
                   {DNNL_ARG_DST, y}});
  }

 private:
  dnnl::matmul::primitive_desc describe(Index rows) const {
    dnnl::post_ops after;
    if (relu_) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    const dnnl::memory::desc input({rows, inputs_}, weight_layout_.get_data_type(), Tag::ab);
    const dnnl::memory::desc bias({1, outputs_}, Type::f32, Tag::ab);
    const dnnl::memory::desc output({rows, outputs_}, Type::f32, Tag::ab);
    return {cpu_engine(), input, weight_layout_, bias, output, shareable_attributes(after)};
  }

  Index inputs_, outputs_;
  bool relu_;
  dnnl::memory::desc weight_layout_;
  Scratch<std::byte> weights_{nullptr, nullptr};
  std::vector<float> bias_;
};

PackedLinear::PackedLinear(Host host, const LayerWeights& weights, Options options)
    : inputs_(weights.depth),
      outputs_(weights.outputs),
      outputs_per_piece_(outputs_per_piece(inputs_)),
      precision_(options.precision),
      pieces_(ceil_div(outputs_, outputs_per_piece_)) {
  host.parallel_pieces(outputs_, outputs_per_piece_, [&](Index first, Index count) {
    pieces_[first / outputs_per_piece_] = std::make_shared<Piece>(host, weights, first, count, options);
  });
}

void PackedLinear::forward(Host host, Index rows, const float* x, float* y) const {
  const Factor values(host, precision_, x, rows * inputs_);
  host.parallel_pieces(outputs_, outputs_per_piece_, [&](Index first, Index count) {
    const auto part = host.scratch(rows * count);
    pieces_[first / outputs_per_piece_]->forward(host, rows, values, part.get());
    for (Index row = 0; row < rows; ++row) std::copy_n(&part[row * count], count, y + row * outputs_ + first);
  });
}

}  // namespace sonoflow::kernels
