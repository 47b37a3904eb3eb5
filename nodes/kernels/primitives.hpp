// Running oneDNN's primitives on the calling thread, from any number of threads at once.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <sonoflow/host.hpp>

namespace sonoflow::kernels {

/// Call it on the thread that creates a primitive: it also holds that primitive to one thread.
const dnnl::engine& cpu_engine();

/// Only a scratchpad that the caller owns is safe under concurrent calls.
dnnl::primitive_attr shareable_attributes();

class Primitive {
 public:
  Primitive() = default;
  explicit Primitive(const dnnl::primitive_desc_base& description)
      : description_(description), primitive_(description.get()) {}

  /// Each argument is a DNNL_ARG_ number and its data.
  void operator()(Host host, std::initializer_list<std::pair<int, const void*>> arguments) const;

 private:
  dnnl::primitive_desc_base description_;
  dnnl::primitive primitive_;
};

/// Converts between layouts and types.
void reorder(Host host, const dnnl::memory::desc& from, const void* data, const dnnl::memory::desc& to, void* out);

/// For `precision = "bf16"`: false, with a warning, on a CPU that would only emulate it.
bool use_bf16(Host host, const std::string& precision);

}  // namespace sonoflow::kernels
