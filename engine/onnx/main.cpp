// Copies the float32 initialisers of an ONNX model into a safetensors file.
#include <onnx/onnx_pb.h>

#include <cstring>
#include <fstream>

#include "engine/plugins/node_instance.hpp"
#include "engine/storage/safetensors.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

void convert(const fs::path& from, const fs::path& to) {
  onnx::ModelProto model;
  std::ifstream stream(from, std::ios::binary);
  if (!model.ParseFromIstream(&stream) || model.graph().initializer().empty())
    throw Error("it is not an ONNX model with weights");
  TensorFile content;
  for (const onnx::TensorProto& tensor : model.graph().initializer()) {
    if (tensor.data_type() != onnx::TensorProto::FLOAT || std::ranges::count(tensor.dims(), 0) > 0) continue;
    const std::vector<Index> shape(tensor.dims().begin(), tensor.dims().end());
    const Index size = checked_size(shape);
    const std::string_view bytes =
        tensor.has_raw_data() ? tensor.raw_data() : bytes_of(tensor.float_data().data(), tensor.float_data_size());
    if (bytes.size() != size * sizeof(float))
      throw Error(fmt::format("the values of {} are not in the file", tensor.name()));
    const Buffer values = make_buffer(size);
    std::memcpy(values.get(), bytes.data(), bytes.size());
    content.tensors[std::string(tensor.name())] = {shape, values};
  }
  OutputFile file(to);
  write_tensor_file(content, file);
  file.commit();
}

}  // namespace
}  // namespace sonoflow

int main(int argc, char** argv) try {
  if (argc != 3) throw sonoflow::Error("usage: sonoflow-onnx-weights MODEL.onnx OUT.safetensors");
  sonoflow::convert(argv[1], argv[2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
