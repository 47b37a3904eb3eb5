#include "nodes/io/sound_file.hpp"

#include <array>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <string_view>

namespace sonoflow::nodes {

SoundHandle open_sound(const std::function<SNDFILE*()>& attempt) {
  // libsndfile keeps the cause of a failed open in a global that every open resets.
  // So opens run side by side, and a failed one is repeated alone.
  static std::shared_mutex opening;
  if (const std::shared_lock lock(opening); SNDFILE* file = attempt()) return {file, sf_close};
  const std::unique_lock lock(opening);
  SoundHandle file(attempt(), sf_close);
  if (!file) fail(sf_strerror(nullptr));
  return file;
}

SoundFile::SoundFile(Host host, std::string path, bool known_cut_off)
    : host_(host), path_(std::move(path)), known_cut_off_(known_cut_off) {
  open();
  rate = info_.samplerate;
  channels = info_.channels;
  // After a seek, MP3 and Opus decoders only come close to the samples that they would have given.
  const int encoding = info_.format & SF_FORMAT_SUBMASK;
  can_seek = info_.seekable != 0 && encoding != SF_FORMAT_OPUS &&
             (encoding < SF_FORMAT_MPEG_LAYER_I || encoding > SF_FORMAT_MPEG_LAYER_III);
}

void SoundFile::open() {
  file_ = open_sound([&] {
    info_ = {};
    return sf_open(path_.c_str(), SFM_READ, &info_);
  });
}

/// libsndfile shortens a file's length to what is there, and tells only its log.
bool SoundFile::log_tells_of_cut() const {
  std::array<char, 4096> buffer{};
  sf_command(file_.get(), SFC_GET_LOG_INFO, buffer.data(), buffer.size());
  const std::string_view log(buffer.data());
  for (const std::string_view chunk : {"\n SSND : ", "\n  Data Size   : ", "\nriff : "}) {
    const std::size_t start = log.find(chunk);
    if (start != std::string_view::npos && log.find("(should be", start) < log.find('\n', start + 1)) return true;
  }
  return log.find("lacks an end-of-stream bit") != std::string_view::npos;
}

Decoder::Length SoundFile::measure() {
  const Index declared = info_.frames;
  const auto block = host_.scratch(block_frames() * channels);
  const bool cut_off = known_cut_off_ || log_tells_of_cut();
  const bool is_mpeg = (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG;
  // Compressed files may end early, not know their length, or only estimate it.
  if (declared == 0 || (declared != SF_COUNT_MAX && sf_seek(file_.get(), declared - 1, SEEK_SET) == declared - 1 &&
                        read(block.get(), 1) == 1)) {
    return {declared, cut_off};
  }
  open();
  Index frames = 0;
  for (Index got = block_frames(); got == block_frames(); frames += got) got = read(block.get(), block_frames());
  const bool is_ogg = (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG;
  if (declared == SF_COUNT_MAX) return {frames, cut_off || is_ogg};  // an Ogg file's last page has its length
  return {frames, cut_off || frames < (is_mpeg ? declared - declared / 50 : declared)};
}

void SoundFile::seek(Index frame) {
  if (frame == 0 || sf_seek(file_.get(), frame, SEEK_SET) == frame) return;
  open();  // a damaged file can only be read from the start
  const auto block = host_.scratch(block_frames() * channels);
  for (Index left = frame; left > 0; left -= block_frames()) read(block.get(), std::min(left, block_frames()));
}

}  // namespace sonoflow::nodes
