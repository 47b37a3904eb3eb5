// The optional onnx node, on a model small enough to write and to work out here.
#include <onnx/onnx_pb.h>

#include <cstring>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

/// [batch, 1, length] -> "scaled" = gain * x -> "rectified" -> "level", its mean over the length.
void write_model(const Workspace& space, float gain, const std::string& name = "model.onnx") {
  onnx::ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(17);
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("test");
  graph.add_input()->set_name("x");
  onnx::TypeProto::Tensor& type = *graph.mutable_input(0)->mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  type.mutable_shape()->add_dim()->set_dim_value(1);
  type.mutable_shape()->add_dim()->set_dim_value(80);
  onnx::TensorProto& weight = *graph.add_initializer();
  weight.set_name("gain");
  weight.set_data_type(onnx::TensorProto::FLOAT);
  weight.add_float_data(gain);
  for (const std::vector<const char*>& words :
       std::vector<std::vector<const char*>>{{"Mul", "scaled", "x", "gain"},
                                             {"Relu", "rectified", "scaled"},
                                             {"GlobalAveragePool", "level", "rectified"}}) {
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(words[0]);
    node.add_output(words[1]);
    for (const char* input : std::span(words).subspan(2)) node.add_input(input);
  }
  graph.add_output()->set_name("level");
  space.write(name, model.SerializeAsString());
}

std::vector<float> values_in(const std::string& npy) {
  std::vector<float> values((npy.size() - 128) / sizeof(float));
  std::memcpy(values.data(), &npy[128], npy.size() - 128);
  return values;
}

TEST_CASE("the onnx node runs a model on each segment, cuts it at a tensor, and is pinned in a trained model" *
          doctest::skip(!fs::exists(installation_folder() / "lib/sonoflow/optional/onnx.so"))) {
  const Workspace space;
  write_model(space, -3);
  const std::vector<float> samples = synthetic::make_scene(2, {8000, 1, 0.11}, 1);
  synthetic::write_audio(space / "a.wav", samples, 8000, 1, 0x10006);
  space.write("graph.toml", R"([nodes]
audio = { type = "read_audio" }
segments = { type = "segment", input = "audio", length = 0.01, hop = 0.01 }
net = { type = "onnx", input = "segments", model = "model.onnx" }
)");
  space.succeed("run graph.toml a.wav -o level.npy");
  space.succeed("run graph.toml a.wav -o scaled.npy --set net.output=scaled");
  CHECK_CONTAINS(space.read("scaled.npy").substr(10, 118), "(11, 80, )");
  const std::vector<float> levels = values_in(space.read("level.npy"));
  CHECK(values_in(space.read("scaled.npy")).back() == -3 * samples.back());
  std::vector<double> expected(11);
  for (std::size_t i = 0; i < samples.size(); ++i) expected[i / 80] += std::max(-3.0 * samples[i], 0.0) / 80;
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(levels.at(i) == doctest::Approx(expected[i]));

  CHECK_CONTAINS(space.sonoflow("run graph.toml a.wav --set net.output=fc7").err,
                 "its last ones are level rectified scaled");
  CHECK_CONTAINS(space.sonoflow("run graph.toml a.wav --set segments.length=0.02").err, "needs [any, 1, 80], but got");
  CHECK_CONTAINS(space.sonoflow("run graph.toml a.wav --set net.model=a.wav").err, "is not an ONNX model");

  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.1}, 1);
  space.write("head.toml", R"(include = "graph.toml"
[nodes]
logits = { type = "dense", input = "net", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
posteriors = { type = "softmax", input = "logits" }
)");
  space.succeed("train head.toml data -o trained");
  const std::string labels = space.succeed("run trained a.wav").out;
  space.succeed("train ensemble data -o joined --set first=trained --set second=trained");
  CHECK(space.succeed("run joined a.wav --tap a.posteriors --format csv").out == labels);
  write_model(space, 2);
  CHECK_CONTAINS(space.sonoflow("run joined a.wav").err, "was trained with pretrained weights of SHA-256");
  CHECK_CONTAINS(space.sonoflow("run trained a.wav").err, "was trained with pretrained weights of SHA-256");
}

TEST_CASE("onnx files of one name in two folders stay two, in the graph and in a model that moves with them" *
          doctest::skip(!fs::exists(installation_folder() / "lib/sonoflow/optional/onnx.so"))) {
  const Workspace space;
  write_model(space, 1, "project/a/model.onnx");
  write_model(space, 2, "project/b/model.onnx");
  write_model(space, 7);  // the current folder's is not the one meant
  for (const std::string folder : {"a", "b"})
    space.write("project/" + folder + "/part.toml",
                "[nodes]\nnet = { type = 'onnx', input = 'input', model = 'model.onnx' }");
  space.write("project/graph.toml", R"([nodes]
audio = { type = "read_audio" }
segments = { type = "segment", input = "audio", length = 0.01, hop = 0.01 }
a = { type = "graph", file = "a/part.toml", input = "segments" }
b = { type = "graph", file = "b/part.toml", input = "segments" }
both = { type = "concat", input = ["a", "b"] }
logits = { type = "dense", input = "both", units = "classes" }
loss = { type = "cross_entropy", input = "logits" }
posteriors = { type = "softmax", input = "logits" }
)");
  space.write_scene("a.wav", {8000, 1, 0.1});
  space.succeed("run project/graph.toml a.wav --tap both -o graph.npy");
  space.succeed("run project/graph.toml a.wav --tap a -o first.npy");
  const std::vector<float> both = values_in(space.read("graph.npy")), first = values_in(space.read("first.npy"));
  REQUIRE(both.size() == 2 * first.size());
  CHECK(std::ranges::max(first) > 0);
  for (std::size_t i = 0; i < first.size(); ++i) CHECK((both[2 * i] == first[i] && both[2 * i + 1] == 2 * first[i]));

  synthetic::write_scenes(space / "data", 2, {8000, 1, 0.1}, 1);
  space.succeed("train project/graph.toml data -o project/models/trained --set train.epochs=1");
  fs::rename(space / "project", space / "moved");
  space.succeed("run moved/models/trained a.wav --tap both -o model.npy");
  CHECK(values_in(space.read("model.npy")) == both);
}

}  // namespace
}  // namespace sonoflow::testing
