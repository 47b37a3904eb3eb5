#include "engine/runtime/memory_audio.hpp"

#include <boost/regex.hpp>

#include "engine/support/errors.hpp"
#include "engine/support/files.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {

PcmFormat PcmFormat::parse(const std::string& text) {
  boost::smatch parts;
  if (!boost::regex_match(text, parts, boost::regex(R"((u8|s16le|s24le|s32le|f32le):([1-9]\d{0,5}):([1-9]\d{0,2}))"))) {
    throw UsageError(
        "--pcm is \"{}\", but must be TYPE:RATE:CHANNELS, such as s16le:44100:2; the types are u8, s16le, s24le, s32le "
        "and f32le",
        text);
  }
  return {std::stoi(parts[2]), std::stoi(parts[3]), std::stoi(parts[1].str().substr(1)) / 8, text[0] == 'f'};
}

MemoryAudio::MemoryAudio(const PcmFormat& format, std::string_view samples)
    : file_(memfd_create("audio", MFD_CLOEXEC)) {
  if (samples.size() > INT32_MAX - 64)
    throw Error("{} bytes of samples are more than the limit of 2 GB", samples.size());
  std::string header = "RIFF";
  const auto add = [&](Index value, std::size_t bytes) { header += bytes_of(&value).substr(0, bytes); };
  add(36 + std::ssize(samples), 4);
  header += "WAVEfmt ";
  add(16, 4);
  add(format.is_float ? 3 : 1, 2);
  add(format.channels, 2);
  add(format.rate, 4);
  add(format.rate * format.frame_bytes(), 4);
  add(format.frame_bytes(), 2);
  add(8 * format.sample_bytes, 2);
  header += "data";
  add(std::ssize(samples), 4);
  for (const std::string_view part : {std::string_view(header), samples}) write_all(file_.number(), part, "memory");
}

}  // namespace sonoflow
