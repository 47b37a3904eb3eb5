#include "engine/weights/pretrained.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <mutex>

#include "engine/data/cache.hpp"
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
  std::array<std::string, 3> words{installation_folder() / "bin/sonoflow-onnx-weights", from, to};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  int status = 0;
  if (const int error = posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ); error != 0) {
    throw Error("cannot run {}: {}", words[0], std::generic_category().message(error));
  }
  if (waitpid(child, &status, 0) != child || status != 0)
    throw Error("cannot read {} as safetensors or as ONNX weights", from.string());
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
