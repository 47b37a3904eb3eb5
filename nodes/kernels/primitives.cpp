#include "nodes/kernels/primitives.hpp"

#include <oneapi/dnnl/dnnl_threadpool.h>

namespace sonoflow::kernels {

const dnnl::engine& cpu_engine() {
  dnnl_threadpool_interop_set_max_concurrency(1);  // a thread-local setting
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::primitive_attr shareable_attributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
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

void reorder(Host host, const dnnl::memory::desc& from, const void* data, const dnnl::memory::desc& to, void* out) {
  const dnnl::engine& engine = cpu_engine();
  const Primitive primitive(dnnl::reorder::primitive_desc(engine, from, engine, to, shareable_attributes()));
  primitive(host, {{DNNL_ARG_FROM, data}, {DNNL_ARG_TO, out}});
}

bool use_bf16(Host host, const std::string& precision) {
  if (precision != "bf16") return false;
  const auto needed = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  const bool native = (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & needed) == needed;
  if (!native) host.warn("this CPU has no bf16 instructions, so precision = \"bf16\" computes in f32");
  return native;
}

}  // namespace sonoflow::kernels
