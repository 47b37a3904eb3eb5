// Running oneDNN's primitives on the calling thread, from any number of threads at once.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <sonoflow/host.hpp>

#include "nodes/kernels/product/precision.hpp"

namespace sonoflow::kernels {

/// Call it on the thread that creates a primitive: it also holds that primitive to one thread.
const dnnl::engine& cpu_engine();

/// Only a scratchpad that the caller owns is safe under concurrent calls.
dnnl::primitive_attr shareable_attributes(const dnnl::post_ops& after = {});

bool is_reference_code(const dnnl::primitive_desc_base& description);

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

dnnl::memory::data_type data_type_of(Precision precision);

void reorder(Host host, const dnnl::memory::desc& from_layout, const void* from, const dnnl::memory::desc& to_layout,
             void* to);

/// A copy of float `values` in a layout that a primitive has chosen. `strides` are those of that layout's axes in
/// `values`. oneDNN's layouts have a layer's outputs innermost, and it copies much faster from one that does too.
Scratch<std::byte> copy_to_layout(Host host, const float* values, const dnnl::memory::dims& strides,
                                  const dnnl::memory::desc& layout);

}  // namespace sonoflow::kernels
