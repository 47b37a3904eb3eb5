#include "nodes/io/wave_file.hpp"

#include <cstring>

#include "nodes/kernels/samples.hpp"

namespace sonoflow::nodes {
namespace {

constexpr int max_chunks = 1000;  // before the audio
constexpr Index max_channels = 1024, unknown_size = 0xffffffff;

/// The start of one chunk: enough for its name, its size and the fields that we need.
struct Chunk {
  Chunk(const Descriptor& file, Index start) : held(pread(file.number(), bytes.data(), bytes.size(), start)) {}

  std::string_view name(Index at = 0) const { return {&bytes[at], 4}; }

  Index number(Index at, int size, bool big_endian) const {
    std::uint64_t value = 0;
    for (int i = 0; i < size; ++i)
      value = value << 8U | static_cast<std::uint8_t>(bytes[at + (big_endian ? i : size - 1 - i)]);
    return static_cast<Index>(value & INT64_MAX);
  }

  std::array<char, 48> bytes{};
  Index held;
};

void read_format(const Chunk& chunk, WaveHeader& header) {
  const auto field = [&](Index at, int size) { return chunk.number(8 + at, size, header.big_endian); };
  const Index encoding = field(0, 2) == 0xfffe ? field(24, 2) : field(0, 2), frame_bytes = field(12, 2),
              bits = field(14, 2);
  header.is_integer = encoding == 1;
  header.channels = field(2, 2);
  header.rate = field(4, 4);
  if (header.channels < 1 || header.channels > max_channels)
    fail("has ", header.channels, " channels; sonoflow reads 1 to ", max_channels);
  if (header.rate < 1) fail("is malformed: its sample rate is 0");
  if (!header.is_integer) return;
  // Some writers leave the size of a frame wrong, but the bytes per second right.
  const Index needed = header.channels * ceil_div(bits, 8);
  if (frame_bytes < needed && (frame_bytes != 0 || field(8, 4) != needed * header.rate)) {
    fail("is malformed: its header has frames of ", frame_bytes, " bytes, too few for ", header.channels,
         " channel(s) of ", bits, " bits");
  }
  header.sample_bytes = frame_bytes == needed ? ceil_div(bits, 8) : 0;  // libsndfile knows the odd writers
}

}  // namespace

WaveHeader::WaveHeader(const std::string& path) : file(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  const Chunk outer(file, 0);
  if (outer.held == 0) fail("holds no audio: the file is empty");
  big_endian = outer.name() == "RIFX";
  if ((outer.name() != "RIFF" && outer.name() != "RF64" && !big_endian) || outer.name(8) != "WAVE") return;
  const Index file_size = lseek(file.number(), 0, SEEK_END);
  Index long_size = -1;
  for (Index start = 12, count = 0; count < max_chunks; ++count) {
    const Chunk chunk(file, start);
    if (chunk.held < 8 && outer.number(4, 4, big_endian) + 8 > file_size)
      fail("cannot be read as audio: it is cut off in its header, before any sample");
    if (chunk.held < 8) return;  // perhaps a chunk lacks its padding, which libsndfile forgives
    const Index size = chunk.number(4, 4, big_endian);
    if (chunk.name() == "ds64") long_size = chunk.number(16, 8, false);
    if (chunk.name() == "fmt " && chunk.held >= 24) read_format(chunk, *this);
    if (chunk.name() == "data") {
      data_start = start + 8;
      const Index available = file_size - data_start;
      // A writer to a pipe cannot know the size, and one that passes 4 GB may wrap it.
      const bool open_ended = size >= unknown_size - 1 || size == INT32_MAX || available - size > unknown_size;
      promised_bytes = long_size >= 0 ? long_size : open_ended ? available : size;
      data_bytes = std::min(promised_bytes, available);
      return;
    }
    start += 8 + size + size % 2;
  }
  fail("has more than ", max_chunks, " chunks before its audio");
}

WaveFile::WaveFile(Host host, WaveHeader header)
    : host_(host), header_(std::move(header)), frames_(header_.data_bytes / (header_.channels * header_.sample_bytes)) {
  rate = header_.rate;
  channels = header_.channels;
}

Index WaveFile::read(float* interleaved, Index count) {
  const Index width = header_.sample_bytes, frame_bytes = width * channels;
  count = std::clamp<Index>(frames_ - position_, 0, count);
  const auto bytes = host_.scratch<std::uint8_t>(count * frame_bytes + 64);
  const Index got =
      pread(header_.file.number(), bytes.get(), count * frame_bytes, header_.data_start + position_ * frame_bytes);
  if (got < 0) fail(std::generic_category().message(errno));
  count = got / frame_bytes;
  position_ += count;
  if (width <= 3) kernels::decode_pcm(bytes.get(), static_cast<int>(width), count * channels, interleaved);
  for (Index i = 0; width > 3 && i < count * channels; ++i) {
    std::int32_t top = 0;  // a float holds no more
    std::memcpy(&top, &bytes[(i + 1) * width - 4], 4);
    interleaved[i] = static_cast<float>(top) * 0x1p-31F;
  }
  return count;
}

}  // namespace sonoflow::nodes
