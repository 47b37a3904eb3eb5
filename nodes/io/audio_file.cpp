#include "nodes/io/audio_file.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>
#include <string_view>

#include "nodes/kernels/samples.hpp"

namespace sonoflow::nodes {

AudioFile::AudioFile(Host host, const char* path) : host_(host), path_(path) {
  open();
  const int container = info_.format & SF_FORMAT_TYPEMASK, encoding = info_.format & SF_FORMAT_SUBMASK;
  const bool wave = container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX || container == SF_FORMAT_RF64;
  if (wave && sf_command(file_.get(), SFC_RAW_DATA_NEEDS_ENDSWAP, nullptr, 0) == SF_FALSE) {
    plain_sample_bytes_ = encoding == SF_FORMAT_PCM_16 ? 2 : encoding == SF_FORMAT_PCM_24 ? 3 : 0;
  }
}

void AudioFile::open() {
  // libsndfile keeps the cause of a failed open in a global that every open resets.
  // So opens run side by side, and a failed one is repeated alone.
  static std::shared_mutex opening;
  const auto attempt = [&] {
    info_ = {};
    file_.reset(sf_open(path_, SFM_READ, &info_));
    return file_ != nullptr;
  };
  if (const std::shared_lock lock(opening); attempt()) return;
  const std::unique_lock lock(opening);
  if (!attempt()) fail("cannot be read as audio: ", sf_strerror(nullptr));
}

/// libsndfile shortens a WAV or AIFF file's length to what is there, and tells only its log.
bool AudioFile::header_promises_more() const {
  if ((info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_RF64) return false;  // its log says so of intact files too
  std::array<char, 4096> buffer{};
  sf_command(file_.get(), SFC_GET_LOG_INFO, buffer.data(), buffer.size());
  const std::string_view log(buffer.data());
  for (const std::string_view chunk : {"\ndata : ", "\n SSND : "}) {
    const std::size_t start = log.find(chunk);
    if (start != std::string_view::npos && log.find("(should be", start) < log.find('\n', start + 1)) return true;
  }
  return false;
}

AudioFile::Length AudioFile::measure() {
  const Index declared = info_.frames;
  const auto block = host_.scratch(block_frames() * channels());
  // Compressed files may end early, not know their length, or only estimate it.
  if (declared == 0 || (declared != SF_COUNT_MAX && sf_seek(file_.get(), declared - 1, SEEK_SET) == declared - 1 &&
                        read(block.get(), 1) == 1)) {
    return {declared, header_promises_more()};
  }
  open();
  Index frames = 0;
  for (Index got = block_frames(); got == block_frames(); frames += got) got = read(block.get(), block_frames());
  const bool estimated = declared == SF_COUNT_MAX || (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
  return {frames, !estimated && frames < declared};
}

void AudioFile::seek(Index frame) {
  if (frame == 0 || sf_seek(file_.get(), frame, SEEK_SET) == frame) return;
  open();  // some encodings, and damaged files, can only be read from the start
  const auto block = host_.scratch(block_frames() * channels());
  for (Index left = frame; left > 0; left -= block_frames()) read(block.get(), std::min(left, block_frames()));
}

Index AudioFile::read(float* interleaved, Index count) {
  if (plain_sample_bytes_ == 0) return sf_readf_float(file_.get(), interleaved, count);
  const Index frame_bytes = plain_sample_bytes_ * channels();
  const auto bytes = host_.scratch<std::uint8_t>(count * frame_bytes + 64);
  const Index frames = sf_read_raw(file_.get(), bytes.get(), count * frame_bytes) / frame_bytes;
  kernels::decode_pcm(bytes.get(), plain_sample_bytes_, frames * channels(), interleaved);
  return frames;
}

}  // namespace sonoflow::nodes
