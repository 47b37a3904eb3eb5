// An ONNX model, up to one of its tensors. ONNX Runtime itself gives only the outputs, and runs every node.
#pragma once

#include <onnx/onnx_pb.h>

#include <fstream>
#include <set>
#include <sonoflow/error.hpp>

namespace sonoflow::nodes {

/// Adds the names that a node reads, also from inside the graphs of an If or a Loop.
inline void add_inputs(const onnx::NodeProto& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) add_inputs(inner, names);
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.insert(output.name());
  }
}

/// The bytes of a model whose one output is `output`, or the first if that is empty.
inline std::string cut_model(const std::string& path, std::string output) {
  onnx::ModelProto model;
  std::ifstream file(path, std::ios::binary);
  if (!model.ParseFromIstream(&file) || model.graph().output().empty()) fail(path, " is not an ONNX model");
  onnx::GraphProto& graph = *model.mutable_graph();
  if (output.empty()) output = graph.output(0).name();

  std::set<std::string> needed{output};
  std::string latest;  // for the error
  const int count = graph.node_size();
  for (int i = count - 1; i >= 0; --i) {  // nodes are in an order that runs
    const auto& results = graph.node(i).output();
    if (i + 20 >= count && !results.empty()) latest += ' ' + results[0];
    if (std::ranges::any_of(results, [&](const std::string& name) { return !name.empty() && needed.contains(name); })) {
      add_inputs(graph.node(i), needed);
    } else {
      graph.mutable_node()->DeleteSubrange(i, 1);
    }
  }
  if (graph.node().empty()) fail(path, " has no tensor \"", output, "\"; its last ones are", latest);
  for (int i = graph.input_size() - 1; i >= 0; --i) {
    if (!needed.contains(graph.input(i).name())) graph.mutable_input()->DeleteSubrange(i, 1);
  }
  for (const onnx::TensorProto& weights : graph.initializer()) {
    if (weights.data_location() == onnx::TensorProto::EXTERNAL)
      fail(path, " keeps its weights in another file, which a model could not pin; export it as one file");
  }
  graph.clear_output();
  graph.add_output()->set_name(output);
  return model.SerializeAsString();
}

}  // namespace sonoflow::nodes
