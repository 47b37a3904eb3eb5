#include "nodes/cnn/operations.hpp"

#include <cmath>

#include "nodes/kernels/convolution/direct_convolution.hpp"
#include "nodes/kernels/convolution/winograd.hpp"
#include "nodes/kernels/product/packed_dense.hpp"
#include "nodes/kernels/vector/pointwise.hpp"
#include "nodes/kernels/vector/transpose.hpp"

namespace sonoflow::nodes {
namespace {

using kernels::DirectConvolution;
using kernels::PackedDense;
using kernels::WinogradConvolution;

/// y = gain * (weights x) + bias
struct LayerWeights {
  const float* weights = nullptr;
  std::vector<float> gains, bias;
};

LayerWeights find_weights(const Setup& setup, const Layer& layer, Index per_output) {
  const Index outputs = layer.shape.channels;
  const auto find = [&](const std::string& name, Index size, bool required) -> const float* {
    const Tensor tensor = setup.find_tensor(name);
    if (!tensor && required)
      fail("the weights have no tensor ", name, " for the layer ", layer.name, "; are they this network's?");
    if (tensor && (tensor.size() != size || tensor.rank == 0 || tensor.dim(0) != outputs)) {
      fail("the tensor ", name, " has ", tensor.size(), " values, but the layer ", layer.name, " needs ", outputs,
           " times ", size / outputs, "; are the weights this network's, and the image of its size?");
    }
    return tensor.data;
  };
  // "name" stands for name.weight and name.bias; in "name_*_0", the star is w or b.
  const auto named = [](std::string name, const std::string& part) {
    const std::size_t star = name.find('*');
    return star == std::string::npos ? name + '.' + part : name.replace(star, 1, 1, part[0]);
  };
  std::string stem = layer.tensors.at(0);
  for (const std::string& other : layer.tensors) stem = setup.find_tensor(named(other, "weight")) ? other : stem;

  LayerWeights found{find(named(stem, "weight"), outputs * per_output, true), std::vector<float>(outputs, 1),
                     std::vector<float>(outputs)};
  if (const float* bias = find(named(stem, "bias"), outputs, layer.norm.empty()))
    found.bias.assign(bias, bias + outputs);
  if (layer.norm.empty()) return found;
  const auto norm = [&](const char* part) { return find(named(layer.norm, part), outputs, true); };
  const float *scale = norm("weight"), *shift = norm("bias"), *mean = norm("running_mean"),
              *variance = norm("running_var");
  for (Index i = 0; i < outputs; ++i) {
    const double gain = scale[i] / std::sqrt(variance[i] + 1e-5);
    found.gains[i] = static_cast<float>(gain);
    found.bias[i] = static_cast<float>((found.bias[i] - mean[i]) * gain + shift[i]);
  }
  return found;
}

bool suits_winograd(const Layer& layer, const MapShape& input) {
  return layer.type == Layer::Type::conv && (layer.kernel == 3 || layer.kernel == 5) && layer.stride == 1 &&
         layer.padding == layer.kernel / 2 && layer.groups == 1 &&
         WinogradConvolution::suits(input.channels, layer.shape.channels);
}

/// Calls body(the values as they are, or rounded to bf16).
template <class Body>
void with_precision(Host host, bool bf16, const float* values, Index count, const Body& body) {
  const auto rounded = host.scratch<std::uint16_t>(bf16 ? count : 0);
  if (bf16) kernels::to_bf16(values, rounded.get(), count);
  body(bf16 ? static_cast<const void*>(rounded.get()) : values);
}

Operation convolution(const Setup& setup, const Layer& layer, const MapShape& in, bool pool, bool bf16) {
  const LayerWeights p = find_weights(setup, layer, in.channels / layer.groups * layer.kernel * layer.kernel);
  if (suits_winograd(layer, in)) {  // in f32 whatever the precision: that is faster than direct bf16
    const auto kernel = std::make_shared<WinogradConvolution>(
        setup,
        WinogradConvolution::Shape{in.rows, in.columns, in.channels, layer.shape.channels, layer.relu, pool,
                                   layer.kernel},
        p.weights, p.gains.data(), p.bias.data());
    return {[kernel](auto... arguments) { (*kernel)(arguments...); }, kernel->wants_batch()};
  }
  // Rounding before an early batch norm costs most: it takes ResNet-50's features from a cosine of 0.9998 to 0.997.
  if (!layer.norm.empty() && layer.shape.rows >= 48) bf16 = false;
  const DirectConvolution::Shape shape{in.rows,      in.columns,          in.channels,   layer.shape.channels,
                                       layer.kernel, layer.stride,        layer.padding, layer.groups,
                                       layer.relu,   layer.residual >= 0, bf16};
  const auto kernel = std::make_shared<DirectConvolution>(setup, shape, p.weights, p.gains.data(), p.bias.data());
  return {[=, size = layer.shape.size()](Host host, Index images, const float* input, const float* residual,
                                         float* output) {
    host.parallel_for(images, [&](Index i) {
      with_precision(host, bf16, input + i * in.size(), in.size(), [&](const void* image) {
        (*kernel)(host, image, residual != nullptr ? residual + i * size : nullptr, output + i * size);
      });
    });
  }};
}

/// In pieces that each give some of the outputs.
Operation dense(const Setup& setup, const Layer& layer, const MapShape& in, bool bf16) {
  const Index inputs = in.size(), outputs = layer.shape.channels;
  const Index outputs_per_piece = inputs > 10'000 ? 64 : 256;  // so that laying out a piece stays in cache
  const LayerWeights p = find_weights(setup, layer, inputs);
  std::vector<std::shared_ptr<PackedDense>> pieces(ceil_div(outputs, outputs_per_piece));
  setup.parallel_pieces(outputs, outputs_per_piece, [&](Index first, Index count) {
    pieces[first / outputs_per_piece] =
        std::make_shared<PackedDense>(setup, PackedDense::Shape{inputs, count, layer.relu, bf16},
                                      p.weights + first * inputs, &p.gains[first], &p.bias[first]);
  });
  const auto run = [=](Host host, Index images, const float* input, const float* /*residual*/, float* output) {
    const auto flat = host.scratch(images * inputs);  // the weights expect channel, row, column
    kernels::transpose(input, {images, in.rows * in.columns, in.channels}, flat.get());
    with_precision(host, bf16, flat.get(), images * inputs, [&](const void* rows) {
      host.parallel_pieces(outputs, outputs_per_piece, [&](Index first, Index count) {
        const auto part = host.scratch(images * count);
        (*pieces[first / outputs_per_piece])(host, images, rows, part.get());
        for (Index i = 0; i < images; ++i) std::copy_n(&part[i * count], count, output + i * outputs + first);
      });
    });
  };
  return {run, true};
}

Operation without_weights(Host host, const Layer& layer, const MapShape& in) {
  const auto layout = [](const MapShape& map) {
    return dnnl::memory::desc({1, map.channels, map.rows, map.columns}, dnnl::memory::data_type::f32,
                              dnnl::memory::format_tag::nhwc);
  };
  const MapShape out = layer.shape;
  constexpr auto inference = dnnl::prop_kind::forward_inference;
  const auto pooling = [&](dnnl::algorithm algorithm, const dnnl::memory::dims& window, Index stride, Index padding) {
    const auto overhang = [&](Index from, Index to, Index size) {
      return std::max((to - 1) * stride + size - from - padding, padding);
    };
    return kernels::Primitive(
        host,
        dnnl::pooling_forward::primitive_desc(
            kernels::cpu_engine(), inference, algorithm, layout(in), layout(out), {stride, stride}, window, {0, 0},
            {padding, padding}, {overhang(in.rows, out.rows, window[0]), overhang(in.columns, out.columns, window[1])},
            kernels::shareable_attributes()));
  };
  kernels::Primitive primitive;
  if (layer.type == Layer::Type::max_pool) {
    primitive = pooling(dnnl::algorithm::pooling_max, {layer.kernel, layer.kernel}, layer.stride, layer.padding);
  } else if (layer.type == Layer::Type::mean) {
    primitive = pooling(dnnl::algorithm::pooling_avg_exclude_padding, {in.rows, in.columns}, 1, 0);
  } else {  // AlexNet's: x / (1 + 1e-4 * the mean of x^2 over 5 channels)^0.75
    primitive =
        kernels::Primitive(host, dnnl::lrn_forward::primitive_desc(
                                     kernels::cpu_engine(), inference, dnnl::algorithm::lrn_across_channels, layout(in),
                                     layout(out), 5, 1e-4F, 0.75F, 1, kernels::shareable_attributes()));
  }
  return {[=](Host, Index images, const float* input, const float* /*residual*/, float* output) {
    host.parallel_for(images, [&](Index i) {
      primitive(host, {{DNNL_ARG_SRC, input + i * in.size()}, {DNNL_ARG_DST, output + i * out.size()}});
    });
  }};
}

}  // namespace

bool can_absorb(const Layer& layer, const MapShape& input, const Layer& pooling) {
  return suits_winograd(layer, input) && layer.residual < 0 && input.rows % 2 == 0 && input.columns % 2 == 0 &&
         pooling.type == Layer::Type::max_pool && pooling.kernel == 2 && pooling.stride == 2 && pooling.padding == 0;
}

Operation make_operation(const Setup& setup, const Layer& layer, const MapShape& input, bool pool, bool bf16) {
  if (layer.type == Layer::Type::conv) return convolution(setup, layer, input, pool, bf16);
  return layer.type == Layer::Type::dense ? dense(setup, layer, input, bf16) : without_weights(setup, layer, input);
}

}  // namespace sonoflow::nodes
