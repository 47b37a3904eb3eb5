// A graph's source: which clips a file has, and their samples.
#pragma once

#include "engine/graph/graph.hpp"
#include "engine/plugins/node_instance.hpp"
#include "engine/runtime/batch.hpp"
#include "engine/support/text.hpp"

namespace sonoflow {

struct Recording {
  std::string path;
  sono_media media{};
  sono_layout layout{};
  std::string error{};                 // why it cannot be used; the rest is then unset
  std::vector<std::string> remarks{};  // the reader's warnings about it

  std::optional<std::pair<double, double>> stretch{};  // seconds; if set, only that part of the file counts
  Index offset = 0;                                    // of that, in samples; `layout` has its length

  bool is_whole() const { return layout.clip_length == any_length; }
  Index clip_length() const { return is_whole() ? layout.length : layout.clip_length; }
  Index clip_count() const { return ceil_div(layout.length, clip_length()); }
  /// In samples. The last clip ends with the file, so it overlaps the one before.
  Index clip_start(Index clip) const;
  Index clip_end(Index clip) const { return std::min(clip_start(clip) + clip_length(), layout.length); }
};

class Reader {
 public:
  explicit Reader(const GraphNode& source)
      : instance_(*source.type, source.settings), probing_(source.name + ", probing") {}

  /// A file that cannot be read gets an `error`.
  Recording probe(const std::string& path) const;
  std::vector<Recording> probe(std::span<const std::string> paths) const;
  /// For a file that need not exist.
  Recording plan(const std::string& path, const sono_media& media) const;
  /// The same file or stretch, as this reader delivers it.
  Recording replan(const Recording& probed) const;
  Batch read(const Recording& recording, Index clip) const;
  /// `count` must be the length of a clip, if that is fixed.
  Batch read(const Recording& recording, Index start, Index count) const;

  /// Whether the name ends as those of the files that it reads do.
  bool knows_extension(const fs::path& path) const;

 private:
  NodeInstance instance_;
  std::string probing_;  // its name in a profile
  std::vector<std::string> extensions_ = words_of(instance_.type().extensions);
};

Spec audio_spec(const sono_layout& layout);

/// What stands in for a file when there is none: 10 s of stereo at 44.1 kHz.
inline constexpr sono_media assumed_media{44100, 2, 441000};

}  // namespace sonoflow
