// The audio that a file was found to hold, whatever decodes it.
#pragma once

#include <functional>
#include <iomanip>
#include <sonoflow/host.hpp>
#include <vector>

#include "nodes/io/input_file.hpp"

namespace sonoflow::nodes {

inline constexpr Index max_channels = 1024;

/// The most frames that are passed on at once, so that they stay in cache.
inline Index frames_per_block(Index channels) { return ceil_div(32768, channels); }

/// Something that the user must know about a file, or about one stretch of it.
struct Remark {
  std::string cause;
  double start = 0, end = 0;  // seconds; equal if it is about the whole file
};

/// One call's access to a file.
struct Reading {
  Host host;
  InputFile file;
  double origin = 0;  // where the audio that is being read starts in the file, in seconds

  void warn(const Remark& remark) const {
    if (remark.start == remark.end) return host.warn(file.path(), ": ", remark.cause);
    host.warn(file.path(), ": from ", std::fixed, std::setprecision(6), origin + remark.start, " to ",
              origin + remark.end, " s: ", remark.cause);
  }
};

/// Samples at one rate and channel count. It keeps no file open, and any threads may read it at once.
class Audio {
 public:
  Audio() = default;
  Audio(const Audio&) = delete;
  Audio& operator=(const Audio&) = delete;
  virtual ~Audio() = default;

  Index rate = 0, channels = 0;
  Index frames = 0;            // that can be read, whatever a header says
  bool stores_floats = false;  // so the format does not fix their scale
  std::vector<Remark> remarks;

  /// Gets interleaved frames, and how many.
  using Consumer = std::function<void(const float*, Index)>;
  /// Passes on frames [start, start + count) in order. Their bits do not depend on what was read before.
  virtual void read(const Reading& reading, Index start, Index count, const Consumer& consume) const = 0;

  Index block_frames() const { return frames_per_block(channels); }
  double seconds(Index count) const { return static_cast<double>(count) / static_cast<double>(rate); }

  /// `stated_frames` is what the header promises, or 0 if that is not known.
  void remark_cut_off(Index stated_frames) {
    remarks.push_back({.cause = message("is cut off or damaged; using the ", frames, " samples that it holds"),
                       .start = seconds(frames),
                       .end = seconds(std::max(frames, stated_frames))});
  }
};

/// Stretches of audio that follow one another.
using Sections = std::vector<std::shared_ptr<Audio>>;

inline void check_format(Index rate, Index channels) {
  if (channels < 1 || channels > max_channels)
    refuse("has ", channels, " channels; sonoflow reads 1 to ", max_channels);
  if (rate < 1) refuse("is malformed: its sample rate is 0");
}

}  // namespace sonoflow::nodes
