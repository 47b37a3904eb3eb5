#include "engine/weights/pretrained.hpp"

#include <mutex>
#include <sonoflow/process.hpp>

#include "engine/storage/cache.hpp"
#include "engine/support/errors.hpp"
#include "engine/weights/hub.hpp"

namespace sonoflow {
namespace {

/// Several nodes often name one large file.
std::string remembered_sha256(const fs::path& path) {
  static std::mutex mutex;
  static std::map<std::string, std::string> hashes;
  const std::scoped_lock lock(mutex);
  std::string& hash = hashes[file_version(path)];
  if (hash.empty()) hash = sha256_of(path);
  return hash;
}

void convert_onnx(const fs::path& from, const fs::path& to) {
  Process converter({installation_folder() / "bin/sonoflow-onnx-weights", from, to});
  if (!converter.succeeded())
    throw Error("cannot read {} as safetensors or as ONNX weights: {}", from.string(), converter.errors());
}

}  // namespace

PretrainedFile find_pretrained(const std::string& name, const fs::path& folder) {
  for (const fs::path& path : {fs::path(name), folder / name}) {
    if (std::error_code error; fs::is_regular_file(path, error)) return {path, remembered_sha256(path)};
  }
  const std::optional<HubFile> hub = find_hub_file(name);
  if (!hub) throw Error("the weights \"{}\" are neither a file nor a model's name, such as timm/vgg16.tv_in1k", name);
  if (!hub->listed && !hub->downloaded()) {
    throw Error(
        "the weights \"{0}\" are not a file, nor among those downloaded unasked; run `sonoflow weights download {0}`",
        name);
  }
  const fs::path path = hub->download();
  return {path, path.filename().string()};
}

TensorFile read_pretrained(const PretrainedFile& file) {
  if (is_tensor_file(file.path)) return read_tensor_file(file.path);
  const fs::path converted = Cache::default_folder() / "onnx" / (file.sha256 + ".safetensors");
  if (!fs::exists(converted)) convert_onnx(file.path, converted);
  return read_tensor_file(converted);
}

}  // namespace sonoflow
