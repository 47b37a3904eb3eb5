#include "nodes/kernels/product/primitives.hpp"

#include "nodes/kernels/product/one_thread.hpp"

namespace sonoflow::kernels {

const dnnl::engine& cpu_engine() {
  hold_onednn_to_this_thread();
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::primitive_attr shareable_attributes(const dnnl::post_ops& after) {
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

bool is_reference_code(const dnnl::primitive_desc_base& description) {
  return std::string_view(description.impl_info_str()).starts_with("ref");
}

Primitive::Primitive(Host host, const dnnl::primitive_desc_base& description)
    : description_(description), primitive_(description.get()) {
  const dnnl::primitive::kind kind = primitive_.get_kind();
  const bool is_product = kind == dnnl::primitive::kind::convolution || kind == dnnl::primitive::kind::matmul;
  if (is_product && is_reference_code(description)) host.warn("oneDNN has only a slow kernel for a layer on this CPU");
}

void Primitive::operator()(Host host, std::initializer_list<std::pair<int, const void*>> arguments) const {
  const dnnl::engine& engine = cpu_engine();
  const dnnl::memory::desc scratchpad = description_.scratchpad_desc();
  const auto scratch = host.scratch<std::byte>(static_cast<Index>(scratchpad.get_size()));
  std::unordered_map<int, dnnl::memory> memories{{DNNL_ARG_SCRATCHPAD, {scratchpad, engine, scratch.get()}}};
  for (const auto& [number, data] : arguments) {
    if (data == nullptr) continue;
    memories.try_emplace(number, description_.query_md(dnnl::query::exec_arg_md, number), engine,
                         const_cast<void*>(data));
  }
  primitive_.execute(dnnl::stream(engine), memories);  // a stream with no thread pool runs right here
}

dnnl::memory::data_type data_type_of(Precision precision) {
  return precision == Precision::bf16 ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
}

void reorder(Host host, const dnnl::memory::desc& from_layout, const void* from, const dnnl::memory::desc& to_layout,
             void* to) {
  const dnnl::reorder::primitive_desc description(cpu_engine(), from_layout, cpu_engine(), to_layout,
                                                  shareable_attributes());
  Primitive(host, description)(host, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

Scratch<std::byte> copy_to_layout(Host host, const float* values, const dnnl::memory::dims& strides,
                                  const dnnl::memory::desc& layout) {
  auto packed = host.scratch<std::byte>(static_cast<Index>(layout.get_size()));
  const dnnl::memory::desc plain(layout.get_dims(), dnnl::memory::data_type::f32, strides);
  reorder(host, plain, values, layout, packed.get());
  return packed;
}

}  // namespace sonoflow::kernels
