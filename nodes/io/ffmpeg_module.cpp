#include "nodes/io/ffmpeg_module.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace sonoflow::nodes {
namespace {

using OpenFunction = decltype(&sonoflow_ffmpeg_open);

/// The module stays loaded until the process ends.
OpenFunction load_module() {
  Dl_info plugin{};
  dladdr(reinterpret_cast<void*>(&load_module), &plugin);
  const std::filesystem::path path = std::filesystem::path(plugin.dli_fname).parent_path() / "../decoders/ffmpeg.so";
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = module != nullptr ? dlsym(module, "sonoflow_ffmpeg_open") : nullptr;
  if (function == nullptr) fail("needs FFmpeg's libraries, which cannot be loaded: ", dlerror());
  return reinterpret_cast<OpenFunction>(function);
}

}  // namespace

SoundTrack open_with_ffmpeg(const InputFile& file, const FfmpegHints& hints) {
  static const OpenFunction open = load_module();
  SoundTrack sound;
  open(file, hints, sound);
  return sound;
}

}  // namespace sonoflow::nodes
