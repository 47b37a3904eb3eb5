// Ranges of audio files, for many threads. A file that can be sought in is opened for each range.
// For any other, a decoder stays open between ranges and keeps its latest samples, so ranges that
// come roughly in order decode the file once.
#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "nodes/io/decoder.hpp"

namespace sonoflow::nodes {

class AudioSource {
 public:
  struct Measured {
    sono_media media;
    bool cut_off;
  };
  Measured measure(Host host, const std::string& path);

  /// Gets interleaved frames, and how many.
  using Consumer = std::function<void(const float*, Index)>;
  /// Passes on frames [start, start + count) in order, in blocks that stay in cache.
  void read(Host host, const std::string& path, const sono_media& media, Index start, Index count,
            const Consumer& consume);

 private:
  struct Stream;

  std::shared_ptr<Stream> find(const std::string& version, Index start, Index& history);
  void remember(const std::shared_ptr<Stream>& stream);

  std::mutex mutex_;
  std::list<std::shared_ptr<Stream>> streams_;  // the latest first
};

}  // namespace sonoflow::nodes
