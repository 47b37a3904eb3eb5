#include "nodes/io/formats.hpp"

#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <filesystem>
#include <map>
#include <mutex>

#include "nodes/io/ffmpeg_module.hpp"
#include "nodes/io/file_starts.hpp"
#include "nodes/io/float_scale.hpp"
#include "nodes/io/joined_audio.hpp"
#include "nodes/io/layouts.hpp"
#include "nodes/io/sound_file.hpp"
#include "nodes/io/wave_file.hpp"

namespace sonoflow::nodes {
namespace {

using namespace std::string_view_literals;

constexpr Index head_bytes = 4096;

/// The first of the files that were joined, which is usually the only one.
struct Part {
  Sections sections;
  Index end = 0;  // byte
};

bool is_text(std::string_view head) {
  constexpr std::size_t enough_letters = 32;
  if (head.starts_with("#!AMR") || head.starts_with("NIST_1A")) return false;
  std::string letters(head);
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) std::erase(letters, '\0');  // UTF-16
  const auto is_control = [](unsigned char each) { return each < ' ' && std::isspace(each) == 0; };
  const auto is_ascii = [](unsigned char each) { return each < 0x7f; };
  const bool has_words = letters.size() < enough_letters || letters.find_first_of(" \n,") != std::string::npos;
  return has_words && std::ranges::none_of(letters, is_control) && std::ranges::any_of(letters, is_ascii);
}

/// Images, documents, archives, arrays and models, which lie beside recordings and need no decoder's opinion.
bool is_other_data(std::string_view head) {
  constexpr std::array signatures{"\x89PNG"sv,  "\xff\xd8\xff"sv, "GIF8"sv,         "II*\0"sv,           "MM\0*"sv,
                                  "%PDF"sv,     "PK\3\4"sv,       "\x1f\x8b\x08"sv, "\x93NUMPY"sv,       "\x89HDF"sv,
                                  "SQLite f"sv, "\177ELF"sv,      "PAR1"sv,         "\xd0\xcf\x11\xe0"sv};
  const bool is_safetensors = has_at(head, 4, "\0\0\0\0{\""sv);
  return is_safetensors || has_at(head, 8, "WEBP") ||
         std::ranges::any_of(signatures, [&](std::string_view each) { return head.starts_with(each); });
}

/// Whether libsndfile would hand it to its MPEG decoder, though FFmpeg can read it or it is no audio at all.
bool keeps_from_libsndfile(std::string_view head) {
  const Index header = number_at(head, 0, 3, true);
  const bool is_reserved = (header & 0x0000f0) == 0x0000f0;         // as in the silence of mu-law
  const bool is_free_format_mp3 = (header & 0x0006f0) == 0x000200;  // which FFmpeg lacks
  return id3_size(head) > 0 || (has_mpeg_sync(head) && !is_reserved && !is_free_format_mp3);
}

/// A FLAC file that has all its frames. libsndfile seeks in it without an index, but stops at damage
/// inside a frame; FFmpeg then takes over.
class FlacAudio final : public Audio {
 public:
  FlacAudio(std::shared_ptr<Audio> quick, ByteRange range) : quick_(std::move(quick)), range_(range) {
    rate = quick_->rate;
    channels = quick_->channels;
    frames = quick_->frames;
  }

  void read(const Reading& reading, Index start, Index count, const Consumer& consume) const override {
    const Index end = start + count;
    try {
      quick_->read(reading, start, count, [&](const float* block, Index size) {
        consume(block, size);
        start += size;
      });
    } catch (const Unreadable&) {
      const std::shared_ptr<Audio> audio = tolerant(reading.file);
      if (audio->rate != rate || audio->channels != channels || audio->frames < end) throw;
      for (const Remark& remark : audio->remarks) {
        if (remark.end > seconds(start) && remark.start < seconds(end)) reading.warn(remark);
      }
      audio->read(reading, start, end - start, consume);
    }
  }

 private:
  std::shared_ptr<Audio> tolerant(const InputFile& file) const {
    const std::scoped_lock lock(mutex_);
    if (!tolerant_) tolerant_ = join(open_with_ffmpeg(file.view(range_), {}).sections);
    return tolerant_;
  }

  std::shared_ptr<Audio> quick_;
  ByteRange range_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Audio> tolerant_;
};

Part open_flac(const InputFile& file) {
  const Layout layout = walk_flac(file);
  const InputFile own = file.first(layout.end);
  if (const SoundFile sound = layout.is_whole ? open_sound_file(own) : SoundFile(); sound.is_reliable)
    return {{std::make_shared<FlacAudio>(sound.audio, own.range())}, layout.end};
  return {open_with_ffmpeg(own, {}).sections, layout.end};
}

Part open_walked(const InputFile& file, const Layout& layout) {
  return {
      open_with_ffmpeg(file.first(layout.end),
                       {.is_cut_off = !layout.is_whole, .breaks = layout.breaks, .last_granule = layout.last_granule})
          .sections,
      layout.end};
}

/// For a container whose end is found only by reading it.
Part open_unwalked(const InputFile& file, const FfmpegHints& hints) {
  const SoundTrack sound = open_with_ffmpeg(file, hints);
  const Index end = next_part(file, sound.end_of_sound, std::max(sound.end_of_sound, sound.end));
  if (end >= sound.end) return {sound.sections, end};
  return {open_with_ffmpeg(file.first(end), hints).sections, end};  // FFmpeg took the next file for damage
}

Part open_with_either_library(const InputFile& file, const FfmpegHints& hints) {
  const SoundFile sound = open_sound_file(file);
  if (sound.is_reliable) return {{sound.audio}, sound.end};
  try {
    return open_unwalked(file, hints);
  } catch (const Unreadable&) {
    if (!sound.audio) throw;
    return {{sound.audio}, sound.end};
  }
}

Part open_wave(const InputFile& file, const WaveHeader& header) {
  constexpr Index mp3_tag = 0x55;
  const SampleBytes samples =
      find_samples(file, header.data_start, header.stated_bytes, {.big_endian = header.big_endian});
  if (header.encoding)
    return {{std::make_shared<PcmAudio>(file, samples, *header.encoding, header.rate, header.channels)},
            samples.next_file};
  if (header.rate == 0) return open_with_either_library(file, {});  // the format follows the samples
  const InputFile own = file.first(samples.start + samples.count);
  const FfmpegHints hints{.ignores_length = true, .is_cut_off = samples.promised > samples.count};
  Sections sections = header.format_tag == mp3_tag || samples.is_stale ? open_with_ffmpeg(own, hints).sections
                                                                       : open_with_either_library(own, hints).sections;
  if (samples.is_stale) sections.back()->remarks.push_back({stale_header_remark});
  return {sections, samples.next_file};
}

/// Formats with no header have nothing but the file's name to tell them by.
std::optional<Part> open_by_name(const InputFile& file) {
  constexpr const char* libsndfile = "";
  static const std::map<std::string, std::string> formats{
      {".au", libsndfile},  {".snd", libsndfile},   {".vox", libsndfile}, {".vox6", libsndfile}, {".vox8", libsndfile},
      {".sd2", libsndfile}, {".gsm", libsndfile},   {".g722", "g722"},    {".722", "g722"},      {".tco", "g723_1"},
      {".rco", "g723_1"},   {".g723_1", "g723_1"},  {".g729", "g729"},    {".sbc", "sbc"},       {".msbc", "sbc"},
      {".aptx", "aptx"},    {".aptxhd", "aptx_hd"}, {".dfpwm", "dfpwm"},  {".302", "daud"},      {".rso", "rso"},
      {".spdif", "spdif"}};
  const std::string extension = boost::to_lower_copy(std::filesystem::path(file.path()).extension().string());
  const auto found = formats.find(extension);
  if (found == formats.end() || file.size() != file.status().size) return std::nullopt;
  if (found->second == libsndfile && keeps_from_libsndfile(file.bytes(0, head_bytes))) return std::nullopt;
  const Sections sections = found->second == libsndfile ? Sections{open_sound_file_by_name(file).audio}
                                                        : open_with_ffmpeg(file, {.format = found->second}).sections;
  if (!sections.front()) return std::nullopt;
  sections.front()->remarks.push_back(
      {message("has no header; by its name ", extension, " it is taken to have ", sections.front()->channels,
               " channel(s) at ", sections.front()->rate, " Hz")});
  return Part{sections, file.size()};
}

Part open_part(const InputFile& file) {
  if (const std::optional<WaveHeader> header = read_wave_header(file)) return open_wave(file, *header);
  const std::string head = file.bytes(0, head_bytes);
  if (head.starts_with("fLaC")) return open_flac(file);
  if (head.starts_with("OggS")) return open_walked(file, walk_ogg(file));
  if (has_at(head, 4, "ftyp")) return open_walked(file, walk_mp4(file));
  if (head.starts_with("FORM")) return open_with_either_library(file.first(walk_aiff(file).end), {});
  if (head.starts_with("caff")) {
    const Layout layout = walk_caf(file);
    return open_with_either_library(file.first(layout.end), {.is_cut_off = !layout.is_whole});
  }
  if (is_text(head)) refuse("cannot be read as audio: it holds text");
  if (is_other_data(head)) refuse("cannot be read as audio: it is an image, a document or other data");
  try {
    if (keeps_from_libsndfile(head)) return open_unwalked(file, {});
    return open_with_either_library(file, {});
  } catch (const Unreadable&) {
    if (std::optional<Part> part = open_by_name(file)) return *part;
    throw;
  }
}

/// Tags in front of a file are left out, unless it is MPEG audio, whose reader expects them.
InputFile without_leading_tag(const InputFile& file) {
  const InputFile rest = file.from(id3_size(file.bytes(0, 10)));
  const bool knows_its_start =
      rest.size() > 0 && rest.size() < file.size() && !keeps_from_libsndfile(rest.bytes(0, 10));
  return knows_its_start ? rest : file;
}

}  // namespace

std::shared_ptr<Audio> examine(const Reading& reading) {
  if (reading.file.size() == 0) refuse("holds no audio: the file is empty");
  Sections sections;
  for (InputFile rest = without_leading_tag(reading.file); rest.size() > 0;) {
    try {
      const Part part = open_part(rest);
      for (const auto& section : part.sections) sections.push_back(at_unit_scale(section, reading));
      rest = without_leading_tag(rest.from(part.end));
    } catch (const Unreadable& refusal) {
      if (sections.empty()) throw;
      const Index size = has_at(rest.bytes(0, 4), 0, "OggS") ? walk_ogg(rest).end : rest.size();
      sections.back()->remarks.push_back(
          {message(size, " bytes are left out, so any later times are early: they are joined on as a file that ",
                   refusal.what())});
      rest = rest.from(size);
    }
  }
  return join(sections);
}

}  // namespace sonoflow::nodes
