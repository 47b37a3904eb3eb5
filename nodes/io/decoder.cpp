#include "nodes/io/decoder.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <filesystem>

#include "nodes/io/ffmpeg_file.hpp"
#include "nodes/io/sound_file.hpp"
#include "nodes/io/wave_file.hpp"

namespace sonoflow::nodes {

std::unique_ptr<Decoder> open_audio(Host host, const std::string& path) {
  WaveHeader header(path);
  if (header.is_plain()) return std::make_unique<WaveFile>(host, std::move(header));
  try {
    return std::make_unique<SoundFile>(host, path, header.is_cut_off());
  } catch (const std::runtime_error& refusal) {
    const std::string extension = boost::to_lower_copy(std::filesystem::path(path).extension().string());
    const bool named_as_audio =
        !extension.empty() &&
        message(' ', audio_extensions, ' ').find(message(' ', extension.substr(1), ' ')) != std::string::npos;
    if (!named_as_audio) fail("cannot be read as audio: ", refusal.what());
    try {
      return std::make_unique<FfmpegFile>(path);
    } catch (const std::runtime_error& error) {
      fail("cannot be read as audio. libsndfile: ", refusal.what(), " ffmpeg: ", error.what());
    }
  }
}

}  // namespace sonoflow::nodes
