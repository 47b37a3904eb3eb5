#include "engine/weights/pretrained.hpp"

#include <fstream>

#include "engine/storage/disk_cache.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/process.hpp"
#include "engine/weights/hub.hpp"
#include "engine/weights/sha256.hpp"

namespace sonoflow {
namespace {

void convert_onnx(const fs::path& from, const fs::path& to) {
  const fs::path program = installation_folder() / "bin/sonoflow-onnx-weights";
  if (!fs::exists(program)) {
    throw Error(fmt::format(
        "{} is not a safetensors file, and this sonoflow cannot read ONNX weights: it was built without the ONNX and "
        "Protobuf libraries, so {} is missing",
        from.string(), program.string()));
  }
  Process converter({program, from, to});
  if (!converter.succeeded())
    throw Error(fmt::format("cannot read {} as safetensors or as ONNX weights: {}", from.string(), converter.errors()));
}

}  // namespace

PretrainedFile find_pretrained(const std::string& name, const fs::path& folder) {
  for (const fs::path& path : {fs::path(name), folder / name}) {
    if (std::error_code error; fs::is_regular_file(path, error)) return {path, remembered_sha256(path)};
  }
  const std::optional<HubFile> hub = find_hub_file(name);
  if (!hub)
    throw Error(
        fmt::format("the weights \"{}\" are neither a file nor a model's name, such as timm/vgg16.tv_in1k", name));
  std::optional<HubCopy> copy = hub->find_copy();
  if (!hub->listed && !copy) {
    throw Error(fmt::format(
        "the weights \"{0}\" are not a file, nor among those downloaded unasked; run `sonoflow weights download {0}`",
        name));
  }
  if (!copy) copy = hub->download();
  if (copy->is_damaged()) {
    throw Error(fmt::format("the weights in {} are damaged; `sonoflow weights download {}` replaces them",
                            copy->path.string(), hub->name));
  }
  return {.path = copy->path,
          .sha256 = remembered_sha256(copy->path),
          .store_name = copy->expected_sha256.empty() ? "" : fs::canonical(copy->path).filename().string()};
}

TensorFile read_pretrained(const PretrainedFile& file) {
  if (is_tensor_file(file.path)) return read_tensor_file(file.path);
  const fs::path converted = DiskCache::default_folder() / "onnx" / (file.sha256 + ".safetensors");
  const fs::path checksum = converted.string() + ".sha256";
  std::string as_converted;
  std::ifstream(checksum) >> as_converted;
  if (!fs::exists(converted) || remembered_sha256(converted) != as_converted) {
    convert_onnx(file.path, converted);
    write_file(checksum, remembered_sha256(converted));
  }
  return read_tensor_file(converted);
}

}  // namespace sonoflow
