// Turns node structs into a plugin: SONOFLOW_PLUGIN(First, Second).
//
// A node has `static constexpr Info info` and the methods that it needs, which throw to fail.
// <sonoflow/abi.h> and the headers in <sonoflow/extensions/> give each one's contract.
//
//   any        void parameters(Parameters&)
//   transform  void prepare(Setup&)
//   or loss    void load(Setup&)
//              Index output_length(Index input_length) const
//              void initialize(Weights, Random&) const
//              T bind(Host, Weights) const, for any T that Call::bound<T> then gives
//              void forward(const Call&) const
//              void backward(const Call&) const
//              bool keeps_clip(const Call&) const
//              void constrain(Weights) const
//              void observe(const Call&, double* sums) const
//              void fit(const double* sums, Weights) const
//   reader     sono_media probe(Host, const char* path) const
//              sono_layout plan(const sono_media&) const
//              void read(Host, const char* path, const sono_media&, Index start, Tensor samples) const
//              void describe(const char* path, const sono_media&, ClipDescription&) const
//              void probe_memory(Host, const char* name, sono_memory&) const
//              void read_memory(Host, const char* name, const sono_memory&, Index start, Tensor samples) const
//   writer     void write(const Record&)
//              void write_dropped(const Record&)
#pragma once

#include <sonoflow/extensions/bind.h>
#include <sonoflow/extensions/gate.h>
#include <sonoflow/extensions/reader.h>

#include <memory>
#include <sonoflow/clip_description.hpp>
#include <sonoflow/node.hpp>
#include <string>
#include <vector>

namespace sonoflow::detail {

template <class Body>
sono_error guarded(const Body& body) noexcept {
  thread_local std::runtime_error last_error("");
  try {
    try {
      body();
      return nullptr;
    } catch (const std::bad_alloc&) {
      return "out of memory";
    } catch (const std::exception& error) {
      last_error = std::runtime_error(error.what());
      return last_error.what();
    }
  } catch (...) {
    return "threw something that is not a std::exception";
  }
}

template <class Body>
sono_error with_setup(sono_setup& raw, const Body& body) {
  return guarded([&] {
    Setup setup(raw);
    body(setup);
  });
}

template <class Node>
const Node& as(const void* node) {
  return *static_cast<const Node*>(node);
}

template <class Node>
void connect_parameters(sono_node_type& type) {
  if constexpr (requires { &Node::parameters; }) {
    const std::vector<sono_parameter>& declared = declared_parameters<Node>();
    type.parameters = declared.data();
    type.parameter_count = declared.size();
  }
  type.create = [](const sono_value* values, void** created) {
    return guarded([&] {
      auto node = std::make_unique<Node>();
      Parameters parameters(values);
      if constexpr (requires { &Node::parameters; }) node->parameters(parameters);
      *created = node.release();
    });
  };
  type.destroy = [](void* node) { delete static_cast<Node*>(node); };
}

template <class Node>
void connect_computation(sono_node_type& type) {
  if constexpr (requires { &Node::prepare; }) {
    type.prepare = [](void* node, sono_setup* raw) {
      return with_setup(*raw, [&](Setup& setup) { static_cast<Node*>(node)->prepare(setup); });
    };
  }
  if constexpr (requires { &Node::load; }) {
    type.load = [](void* node, sono_setup* raw) {
      return with_setup(*raw, [&](Setup& setup) { static_cast<Node*>(node)->load(setup); });
    };
  }
  if constexpr (requires { &Node::output_length; }) {
    type.output_length = [](const void* node, Index input_length, Index* length) {
      return guarded([&] { *length = as<Node>(node).output_length(input_length); });
    };
  }
  if constexpr (requires { &Node::forward; }) {
    type.forward = [](const void* node, const sono_call* call) {
      return guarded([&] { as<Node>(node).forward(Call(*call)); });
    };
  }
  if constexpr (requires { &Node::backward; }) {
    type.backward = [](const void* node, const sono_call* call) {
      return guarded([&] { as<Node>(node).backward(Call(*call)); });
    };
  }
}

template <class Node>
void connect_weights(sono_node_type& type) {
  if constexpr (requires { &Node::initialize; }) {
    type.initialize = [](const void* node, Weights weights, std::uint64_t key) {
      Random random(key);
      return guarded([&] { as<Node>(node).initialize(weights, random); });
    };
  }
  if constexpr (requires { &Node::constrain; }) {
    type.constrain = [](const void* node, Weights weights) {
      return guarded([&] { as<Node>(node).constrain(weights); });
    };
  }
  if constexpr (requires { &Node::fit; }) {
    type.observe = [](const void* node, const sono_call* call, double* sums) {
      return guarded([&] { as<Node>(node).observe(Call(*call), sums); });
    };
    type.fit = [](const void* node, const double* sums, Weights weights) {
      return guarded([&] { as<Node>(node).fit(sums, weights); });
    };
  }
}

template <class Node>
void connect_files(sono_node_type& type) {
  if constexpr (Node::info.role == SONO_READER) {
    type.min_inputs = type.max_inputs = 0;
    type.probe = [](const void* node, const sono_host* host, const char* path, sono_media* media) {
      return guarded([&] { *media = as<Node>(node).probe(host, path); });
    };
    type.plan = [](const void* node, const sono_media* media, sono_layout* layout) {
      return guarded([&] { *layout = as<Node>(node).plan(*media); });
    };
    type.read = [](const void* node, const sono_host* host, const char* path, const sono_media* media, Index start,
                   const sono_tensor* samples) {
      return guarded([&] { as<Node>(node).read(host, path, *media, start, *samples); });
    };
  }
  if constexpr (Node::info.role == SONO_WRITER) {
    type.write = [](void* node, const sono_record* record) {
      return guarded([&] { static_cast<Node*>(node)->write(Record(*record)); });
    };
  }
}

template <class Node>
sono_node_type describe() {
  sono_node_type type{};
  type.name = Node::info.name;
  type.summary = Node::info.summary;
  type.role = Node::info.role;
  type.traits = Node::info.traits;
  type.min_inputs = Node::info.min_inputs;
  type.max_inputs = Node::info.max_inputs;
  type.extensions = Node::info.extensions;
  connect_parameters<Node>(type);
  connect_computation<Node>(type);
  connect_weights<Node>(type);
  connect_files<Node>(type);
  return type;
}

template <class Node>
const sono_bind* bind_extension() {
  if constexpr (requires { &Node::bind; }) {
    using Bound = decltype(std::declval<const Node&>().bind(nullptr, nullptr));
    static const sono_bind table{
        .bind = [](const void* node, const sono_host* host, Weights weights,
                   void** bound) { return guarded([&] { *bound = new Bound(as<Node>(node).bind(host, weights)); }); },
        .release = [](void* bound) { delete static_cast<Bound*>(bound); }};
    return &table;
  }
  return nullptr;
}

template <class Node>
sono_reader reader_functions() {
  sono_reader table{};
  if constexpr (requires(const Node& node, ClipDescription& clips) { node.describe("", sono_media{}, clips); }) {
    table.describe = [](const void* node, const char* path, const sono_media* media, sono_clips* raw) {
      ClipDescription clips(*raw);
      return guarded([&] { as<Node>(node).describe(path, *media, clips); });
    };
  }
  if constexpr (requires { &Node::probe_memory; }) {
    table.probe_memory = [](const void* node, const sono_host* host, const char* name, sono_memory* memory) {
      return guarded([&] { as<Node>(node).probe_memory(host, name, *memory); });
    };
  }
  if constexpr (requires { &Node::read_memory; }) {
    table.read_memory = [](const void* node, const sono_host* host, const char* name, const sono_memory* memory,
                           Index start, const sono_tensor* samples) {
      return guarded([&] { as<Node>(node).read_memory(host, name, *memory, start, *samples); });
    };
  }
  return table;
}

template <class Node>
const sono_reader* reader_extension() {
  if constexpr (Node::info.role == SONO_READER) {
    static const sono_reader table = reader_functions<Node>();
    return &table;
  }
  return nullptr;
}

template <class Node>
sono_gate gate_functions() {
  sono_gate table{};
  if constexpr (requires { &Node::keeps_clip; }) {
    table.keeps_clip = [](const void* node, const sono_call* call, std::int32_t* keeps) {
      return guarded([&] { *keeps = as<Node>(node).keeps_clip(Call(*call)) ? 1 : 0; });
    };
  }
  if constexpr (requires { &Node::write_dropped; }) {
    table.write_dropped = [](void* node, const sono_record* record) {
      return guarded([&] { static_cast<Node*>(node)->write_dropped(Record(*record)); });
    };
  }
  return table;
}

template <class Node>
const sono_gate* gate_extension() {
  static const sono_gate table = gate_functions<Node>();
  return table.keeps_clip != nullptr || table.write_dropped != nullptr ? &table : nullptr;
}

template <class Node>
const void* extension_of(std::string_view id) {
  if (id == SONO_GATE) return gate_extension<Node>();
  if (id == SONO_READER_EXTENSION) return reader_extension<Node>();
  if (id == SONO_BIND) return bind_extension<Node>();
  return nullptr;
}

template <class... Nodes>
const sono_plugin* plugin() {
  static const sono_node_type types[] = {describe<Nodes>()...};
  static const sono_plugin description{SONO_ABI_VERSION, types, sizeof...(Nodes)};
  return &description;
}

template <class... Nodes>
const void* extension(const sono_node_type* type, const char* id) {
  constexpr const void* (*finders[])(std::string_view) = {extension_of<Nodes>...};
  return finders[type - plugin<Nodes...>()->node_types](id);
}

}  // namespace sonoflow::detail

#define SONOFLOW_PLUGIN(...)                                                                            \
  extern "C" const sono_plugin* sonoflow_plugin() { return ::sonoflow::detail::plugin<__VA_ARGS__>(); } \
  extern "C" const void* sonoflow_extension(const sono_node_type* type, const char* id) {               \
    return ::sonoflow::detail::extension<__VA_ARGS__>(type, id);                                        \
  }
