// A graph's reader: which clips a file has, what they hold, and their values.
#pragma once

#include <sonoflow/extensions/reader.h>

#include "engine/graph/graph.hpp"
#include "engine/plugins/node_instance.hpp"
#include "engine/runtime/batch.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

/// A file, or samples in memory, as a reader delivers it. Positions count steps: samples of audio, or rows of an array.
struct Recording {
  std::string path;                    // or the name that messages give to samples in memory
  std::string error{};                 // why it cannot be used; the rest is then unset
  std::vector<std::string> remarks{};  // the reader's warnings about it

  Spec spec{};  // of each clip; "time" has any length if files are whole, or if short ones stay short
  double steps_per_second = 1;
  Index length = 0;
  Index full_clip = any_length;  // steps in a clip that the file fills; any_length if a clip is the whole file
  Index hop = 0;                 // steps from one clip's start to the next one's
  sono_fill fill = SONO_FILL_REPEAT;
  double file_seconds = 0;  // of the whole file, even if only a stretch counts

  std::optional<std::pair<double, double>> stretch{};  // seconds; if set, only that part of the file counts
  Index offset = 0;                                    // the stretch's first step; `length` is then the stretch's

  // What the reader's plugin needs to read it.
  sono_media media{};
  std::optional<sono_memory> memory{};

  /// Audio in clips that follow one another, which is what a reader gives unless it says otherwise.
  static Recording of_audio(const std::string& path, const sono_layout& layout);

  double seconds(Index steps) const { return static_cast<double>(steps) / steps_per_second; }
  /// In seconds, of the file or its stretch.
  double duration() const { return seconds(length); }

  bool is_whole() const { return full_clip == any_length; }
  bool has_short_clips() const { return fill == SONO_FILL_NONE || fill == SONO_FILL_SHORT_LAST; }
  /// The steps in the first clip's tensor, with any filling. No later clip has more.
  Index clip_length() const;
  Index clip_length(Index clip) const { return has_short_clips() ? clip_end(clip) - clip_start(clip) : clip_length(); }
  Index clip_count() const;
  /// A clip that would reach past the end of the file starts earlier or stays short, and ends with the file.
  Index clip_start(Index clip) const;
  Index clip_end(Index clip) const { return std::min(clip_start(clip) + clip_length(), length); }
  /// `spec`, with this recording's size for an axis of any length.
  Spec sized_spec() const;
};

class Reader {
 public:
  explicit Reader(const GraphNode& node);

  /// A file that cannot be read gets an `error`.
  Recording probe(const std::string& path) const;
  std::vector<Recording> probe(std::span<const std::string> paths) const;
  /// For interleaved samples, which must outlast the result. They are read as a file of them would be.
  Recording probe(const std::string& name, std::span<const float> samples, Index rate, Index channels) const;
  /// Throws a UsageError if the reader takes only files.
  void require_memory_input() const;

  /// For audio that is not at hand, so that it cannot be read.
  Recording plan(const std::string& name, const sono_media& media) const;
  /// The same file or stretch, as this reader delivers it.
  Recording replan(const Recording& probed) const;

  Batch read(const Recording& recording, Index clip) const;
  /// Any steps. Where each clip is a single step, as with rows of an array, the result has `count` clips.
  Batch read(const Recording& recording, Index start, Index count) const;

  /// Whether the name ends as those of the files that it reads do.
  bool knows_extension(const fs::path& path) const;
  /// What messages call the files that it reads: "audio", or an extension such as ".npy".
  std::string file_kind() const;

 private:
  /// `is_file` tells whether the plugin may open `name`.
  Recording describe(const std::string& name, const sono_media& media, bool is_file) const;
  void read_into(const Recording& recording, Index start, const Tensor& values) const;

  GraphNode node_;
  NodeInstance instance_;
  const sono_reader* extension_;  // never null, but its functions may be
  std::string probing_;           // its name in a profile
  std::vector<std::string> extensions_ = words_of(instance_.type().extensions);
};

/// What a clip of audio holds.
Spec audio_spec(const sono_layout& layout);

/// What stands in for a file when there is none: 10 s of stereo at 44.1 kHz.
inline constexpr sono_media assumed_media{44100, 2, 441000};

}  // namespace sonoflow
