// Running oneDNN's primitives on the calling thread, from any number of threads at once.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <sonoflow/host.hpp>
#include <sonoflow/tensor.hpp>

namespace sonoflow::kernels {

/// Call it on the thread that creates a primitive: it also holds that primitive to one thread.
const dnnl::engine& cpu_engine();

/// Only a scratchpad that the caller owns is safe under concurrent calls.
dnnl::primitive_attr shareable_attributes(const dnnl::post_ops& after = {});

class Primitive {
 public:
  Primitive() = default;
  /// Warns if oneDNN has only its reference code for a product, which is a hundred times slower.
  Primitive(Host host, const dnnl::primitive_desc_base& description);

  /// Each argument is a DNNL_ARG_ number and its data.
  void operator()(Host host, std::initializer_list<std::pair<int, const void*>> arguments) const;

 private:
  dnnl::primitive_desc_base description_;
  dnnl::primitive primitive_;
};

/// From [group][output][input] to `layout`, with each output's weights multiplied by its gain.
/// `strides` are those of the layout's axes in [group][input][output].
Scratch<std::byte> pack_weights(Host host, const float* weights, Extents groups, const float* gains,
                                const dnnl::memory::dims& strides, const dnnl::memory::desc& layout);

/// For `precision = "bf16"`: false, with a warning, on a CPU that would only emulate it.
bool use_bf16(Host host, const std::string& precision);

}  // namespace sonoflow::kernels
