// A reader: 16-bit little-endian samples with no header, as many field recorders and sensors write.
#include <filesystem>
#include <fstream>
#include <sonoflow/plugin.hpp>

using namespace sonoflow;

struct ReadRaw {
  static constexpr Info info{.name = "read_raw",
                             .summary = "Reads 16-bit samples with no header as clips of [channel, time].",
                             .role = SONO_SOURCE,
                             .extensions = "raw pcm"};

  Index rate = 16000, channels = 1;
  double clip = 1;

  void parameters(Parameters& p) {
    p.add("rate", rate, "That of the files.").unit("Hz").range(1, 1e6);
    p.add("channels", channels, "Those of the files, which are interleaved.").range(1, 1024);
    p.add("clip", clip, "Length of a clip.").unit("s").range(0.001, 3600);
  }

  // The file as it is stored. With no header to check, its name is all that tells it from other files.
  sono_media probe(Host host, const char* path) const {
    const std::filesystem::path extension = std::filesystem::path(path).extension();
    if (extension != ".raw" && extension != ".pcm" && extension != ".RAW" && extension != ".PCM")
      fail("is not a .raw or .pcm file");
    const auto bytes = static_cast<Index>(std::filesystem::file_size(path));
    if (bytes % (2 * channels) != 0) host.warn(path, ": is cut off within a frame");
    return {rate, channels, bytes / (2 * channels)};
  }

  // The file as this reader delivers it.
  sono_layout plan(const sono_media& media) const {
    return {media.rate, media.channels, media.length,
            std::max<Index>(std::llround(clip * static_cast<double>(rate)), 1)};
  }

  // Any range, from many threads at once. A file shorter than the clip is repeated to fill it.
  void read(Host host, const char* path, const sono_media& media, Index start, Tensor samples) const {
    const Index length = samples.dim(-1), frames = std::min(length, media.length - start);
    const auto stored = host.scratch<std::int16_t>(frames * channels);
    std::ifstream file(path, std::ios::binary);
    if (!file.seekg(2 * channels * start).read(reinterpret_cast<char*>(stored.get()), 2 * channels * frames))
      fail("ends before sample ", start + frames);
    for (Index channel = 0; channel < channels; ++channel) {
      for (Index i = 0; i < length; ++i)
        samples[channel * length + i] = static_cast<float>(stored[i % frames * channels + channel]) / 32768;
    }
  }
};

SONOFLOW_PLUGIN(ReadRaw)
