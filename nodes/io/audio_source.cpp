#include "nodes/io/audio_source.hpp"

#include <deque>
#include <filesystem>
#include <utility>

namespace sonoflow::nodes {
namespace {

// In samples of all channels.
constexpr Index most_in_idle_streams = Index{1} << 23, most_history = Index{1} << 26, measured_history = Index{1} << 21;
constexpr std::size_t most_idle_streams = 64;

std::string version_of(const std::string& path) {
  std::error_code ignored;
  return message(path, '\n', std::filesystem::last_write_time(path, ignored).time_since_epoch().count());
}

[[noreturn]] void fail_at(Index frame, const sono_media& media) {
  fail("is damaged: decoding stops at sample ", frame, " of ", media.length);
}

}  // namespace

struct AudioSource::Stream {
  using Block = std::shared_ptr<const std::vector<float>>;

  Stream(std::string version, std::unique_ptr<Decoder> opened, Index history)
      : version(std::move(version)),
        decoder(std::move(opened)),
        channels(decoder->channels),
        block_frames(decoder->block_frames()),
        history(history) {}

  /// Until it holds frame `until` - 1, or the file ends. It forgets what lies more than `history` before `from`.
  void decode(Index from, Index until) {
    while (decoder && end < until) {
      std::vector<float> block(block_frames * channels);
      const Index got = decoder->read(block.data(), block_frames);
      block.resize(got * channels);
      blocks.push_back(std::make_shared<const std::vector<float>>(std::move(block)));
      end += got;
      if (got < block_frames) ended_early = std::exchange(decoder, nullptr)->ended_early();
      for (; first + block_frames + history <= std::min<Index>(from, end); first += block_frames) blocks.pop_front();
    }
  }

  const std::string version;
  std::mutex mutex;
  std::unique_ptr<Decoder> decoder;  // none once the file has ended
  const Index channels, block_frames;
  std::deque<Block> blocks;
  std::atomic<Index> first = 0, end = 0, history;  // frames
  bool ended_early = false;
};

AudioSource::Measured AudioSource::measure(Host host, const std::string& path) {
  std::unique_ptr<Decoder> file = open_audio(host, path);
  const auto [frames, cut_off] = file->measure();
  const sono_media media{file->rate, file->channels, frames};
  if (frames >= 0) return {media, cut_off};
  const auto stream = std::make_shared<Stream>(version_of(path), std::move(file), measured_history / media.channels);
  stream->decode(INT64_MAX, INT64_MAX);
  if (stream->first == 0) remember(stream);  // a short file need not be decoded again
  return {{media.rate, media.channels, stream->end}, stream->ended_early};
}

/// The stream that is nearest before `start`. Failing that, `history` becomes twice what proved too short.
std::shared_ptr<AudioSource::Stream> AudioSource::find(const std::string& version, Index start, Index& history) {
  const std::scoped_lock lock(mutex_);
  auto best = streams_.end();
  for (auto each = streams_.begin(); each != streams_.end(); ++each) {
    if ((*each)->version != version) continue;
    history = std::max(history, 2 * (*each)->history);
    if ((*each)->first <= start && (best == streams_.end() || (*each)->end > (*best)->end)) best = each;
  }
  if (best == streams_.end()) return nullptr;
  streams_.splice(streams_.begin(), streams_, best);
  return streams_.front();
}

void AudioSource::remember(const std::shared_ptr<Stream>& stream) {
  const std::scoped_lock lock(mutex_);
  streams_.push_front(stream);
  std::size_t idle = 0;
  Index samples = 0;
  streams_.remove_if([&](const std::shared_ptr<Stream>& each) {
    if (each.use_count() > 1) return false;
    samples += (each->end - each->first) * each->channels;
    ++idle;
    return idle > most_idle_streams || (idle > 2 && samples > most_in_idle_streams);
  });
}

void AudioSource::read(Host host, const std::string& path, const sono_media& media, Index start, Index count,
                       const Consumer& consume) {
  const std::string version = version_of(path);
  for (;;) {
    Index history = 0;
    std::shared_ptr<Stream> stream = find(version, start, history);
    if (!stream) {
      std::unique_ptr<Decoder> file = open_audio(host, path);
      if (file->rate != media.rate || file->channels != media.channels) fail("changed while it was being read");
      if (file->can_seek || count == media.length) {
        const auto block = host.scratch(file->block_frames() * media.channels);
        file->seek(start);
        for (Index done = 0; done < count; done += file->block_frames()) {
          const Index frames = std::min(count - done, file->block_frames());
          if (const Index got = file->read(block.get(), frames); got < frames) fail_at(start + done + got, media);
          consume(block.get(), frames);
        }
        return;
      }
      stream = std::make_shared<Stream>(version, std::move(file), history);
      remember(stream);
    }

    std::unique_lock lock(stream->mutex);
    if (stream->first > start) continue;  // other threads have moved it on meanwhile
    stream->history =
        std::min(std::max<Index>(stream->history, (stream.use_count() + 1) * count), most_history / media.channels);
    stream->decode(start, start + count);
    if (stream->end < start + count) fail_at(stream->end, media);
    const std::deque<Stream::Block> blocks = stream->blocks;
    const Index first = stream->first, size = stream->block_frames;
    lock.unlock();
    for (Index at = start - first, end = at + count; at < end; at += size - at % size)
      consume(&(*blocks[at / size])[at % size * media.channels], std::min(size - at % size, end - at));
    return;
  }
}

}  // namespace sonoflow::nodes
