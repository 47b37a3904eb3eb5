#include "nodes/io/audio_source.hpp"

#include <list>
#include <map>
#include <mutex>
#include <set>

#include "nodes/io/formats.hpp"
#include "nodes/io/wave_file.hpp"

namespace sonoflow::nodes {
namespace {

constexpr std::size_t most_files_remembered = 4096, most_remarks = 20;

class KnownFiles {
 public:
  std::shared_ptr<const Audio> get(const Reading& reading) {
    const std::shared_ptr<Entry> entry = entry_of(reading.file);
    const std::scoped_lock lock(entry->mutex);  // one thread examines a file, and others wait for it
    if (!entry->audio) entry->audio = examine(reading);
    return entry->audio;
  }

 private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Audio> audio;
  };
  using Version = std::pair<std::string, FileStatus>;

  std::shared_ptr<Entry> entry_of(const InputFile& file) {
    const Version version{file.path(), file.status()};
    const std::scoped_lock lock(mutex_);
    if (const auto found = places_.find(version); found != places_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return entries_.front().second;
    }
    entries_.emplace_front(version, std::make_shared<Entry>());
    places_[version] = entries_.begin();
    if (entries_.size() > most_files_remembered) {
      places_.erase(entries_.back().first);
      entries_.pop_back();
    }
    return entries_.front().second;
  }

  std::mutex mutex_;
  std::list<std::pair<Version, std::shared_ptr<Entry>>> entries_;  // the latest used first
  std::map<Version, decltype(entries_)::iterator> places_;
};

/// A WAV file of integers that run to its last byte is known from one read, which is quicker than remembering it.
std::shared_ptr<const Audio> open_plain_wave(const InputFile& file) {
  const std::optional<WaveHeader> header = read_wave_header(file);
  if (!header || !header->encoding || header->encoding->kind == PcmEncoding::Kind::floating) return nullptr;
  if (header->stated_bytes != file.size() - header->data_start) return nullptr;
  const SampleBytes samples{.start = header->data_start, .count = header->stated_bytes};
  return std::make_shared<PcmAudio>(file, samples, *header->encoding, header->rate, header->channels);
}

std::shared_ptr<const Audio> open_audio(const Reading& reading) {
  static KnownFiles known;
  if (std::shared_ptr<const Audio> plain = open_plain_wave(reading.file)) return plain;
  return known.get(reading);
}

void warn_of(const std::vector<Remark>& remarks, const Reading& reading) {
  std::set<std::string> said;
  std::vector<Remark> stretches;
  for (const Remark& remark : remarks) {
    if (remark.start != remark.end) {
      stretches.push_back(remark);
    } else if (said.size() < most_remarks && said.insert(remark.cause).second) {
      reading.warn(remark);
    }
  }
  if (stretches.size() > most_remarks) {
    Remark& last = stretches[most_remarks - 1];
    last.cause = message("is damaged in ", stretches.size() - most_remarks + 1, " more places");
    last.end = stretches.back().end;
    stretches.resize(most_remarks);
  }
  for (const Remark& stretch : stretches) reading.warn(stretch);
}

}  // namespace

sono_media measure_audio(Host host, const std::string& path) {
  const Reading reading{.host = host, .file = InputFile(path)};
  const std::shared_ptr<const Audio> audio = open_audio(reading);
  if (audio->frames == 0) fail("holds no audio", audio->remarks.empty() ? "" : ": it is cut off before any sample");
  warn_of(audio->remarks, reading);
  return {audio->rate, audio->channels, audio->frames};
}

void read_frames(Host host, const std::string& path, const sono_media& media, Index start, Index count,
                 const Audio::Consumer& consume) {
  const Reading reading{.host = host, .file = InputFile(path)};
  const std::shared_ptr<const Audio> audio = open_audio(reading);
  if (audio->rate != media.rate || audio->channels != media.channels || audio->frames < start + count)
    fail("changed while it was being read");
  audio->read(reading, start, count, consume);
}

}  // namespace sonoflow::nodes
