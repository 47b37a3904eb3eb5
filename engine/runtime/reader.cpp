#include "engine/runtime/reader.hpp"

#include <unistd.h>

#include <cerrno>
#include <cmath>

#include "engine/support/profile.hpp"

namespace sonoflow {
namespace {

NodeInstance create_reader(const GraphNode& node) {
  try {
    return {*node.type, node.settings};
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}: {}: {}", node.origin, node.title(), error.what()));
  }
}

const sono_reader* reader_extension(const NodeType& type) {
  static constexpr sono_reader none{};
  const auto* extension = type.find_extension<sono_reader>(SONO_READER_EXTENSION);
  return extension != nullptr ? extension : &none;
}

/// Throws if what a plugin says of its clips contradicts itself.
void check_description(const Recording& recording) {
  const Spec& spec = recording.spec;
  if (!(recording.steps_per_second > 0) || (!recording.is_whole() && recording.hop < 1))
    throw Error("the reader describes clips whose steps or hop have no length");
  const int time = recording.full_clip == 1 ? -1 : spec.find("time");
  bool fits = spec.rank() <= SONO_MAX_AXES && (time >= 0 || recording.full_clip == 1);
  for (int i = 0; i < spec.rank(); ++i)
    fits = fits && (i == time ? spec.axes[i].size == recording.full_clip : spec.axes[i].size > 0);
  if (!fits) throw Error(fmt::format("the reader describes clips of {}, which do not fit its layout", message(spec)));
}

/// Gives the recording that `work` makes, with the reader's warnings about it, or else one with an `error`.
template <class Work>
Recording with_remarks(const std::string& name, const Work& work) {
  std::vector<std::string> remarks;
  const FileRemarks collecting(name, remarks);
  try {
    Recording recording = work();
    recording.remarks = remarks;
    return recording;
  } catch (const Error& error) {
    return {.path = name, .error = error.what()};
  }
}

/// Copies `steps` to the start of `clip`, which is longer on `axis`, and fills the rest.
void fill_clip(const Tensor& steps, const Tensor& clip, int axis, sono_fill fill) {
  const Index held = steps.around(axis).size * steps.around(axis).inner;
  const Index wanted = clip.around(axis).size * clip.around(axis).inner;
  for (Index row = 0; row < clip.around(axis).outer; ++row) {
    float* out = &clip[row * wanted];
    std::copy_n(&steps[row * held], held, out);
    for (Index i = held; i < wanted; ++i) out[i] = fill == SONO_FILL_ZEROS ? 0 : out[i - held];
  }
}

}  // namespace

Spec audio_spec(const sono_layout& layout) {
  const auto rate = static_cast<double>(layout.rate);
  Spec spec{{{"time", layout.clip_length, 1 / rate}}, "samples", rate};
  if (layout.channels > 0) spec.axes.insert(spec.axes.begin(), {"channel", layout.channels});
  return spec;
}

Recording Recording::of_audio(const std::string& path, const sono_layout& layout) {
  const auto rate = static_cast<double>(layout.rate);
  return {.path = path,
          .spec = audio_spec(layout),
          .steps_per_second = rate,
          .length = layout.length,
          .full_clip = layout.clip_length,
          .hop = layout.clip_length,
          .file_seconds = static_cast<double>(layout.length) / rate};
}

Index Recording::clip_length() const {
  if (is_whole()) return length;
  return has_short_clips() ? std::min(full_clip, length) : full_clip;
}

Index Recording::clip_count() const {
  if (is_whole()) return 1;
  const Index until_the_end_is_reached = 1 + ceil_div(std::max<Index>(length - full_clip, 0), hop);
  const Index starts_within_the_file = ceil_div(length, hop);
  return std::min(until_the_end_is_reached, starts_within_the_file);
}

Index Recording::clip_start(Index clip) const {
  if (is_whole()) return 0;
  return fill == SONO_FILL_SHORT_LAST ? clip * hop : std::min(clip * hop, std::max<Index>(length - full_clip, 0));
}

Spec Recording::sized_spec() const {
  Spec sized = spec;
  for (Axis& axis : sized.axes) {
    if (axis.size == any_length) axis.size = clip_length();
  }
  return sized;
}

Reader::Reader(const GraphNode& node)
    : node_(node),
      instance_(create_reader(node)),
      extension_(reader_extension(*node.type)),
      probing_(node.name + ", probing") {}

Recording Reader::describe(const std::string& name, const sono_media& media, bool is_file) const {
  sono_layout layout{};
  instance_.call(&sono_node_type::plan, &media, &layout);
  if (layout.rate < 1 || layout.length < 1 || (layout.clip_length < 1 && layout.clip_length != any_length))
    throw Error("holds no audio");
  Recording recording = Recording::of_audio(name, layout);
  recording.media = media;

  sono_clips clips{.steps_per_second = recording.steps_per_second,
                   .hop = recording.hop,
                   .fill = recording.fill,
                   .context = &recording.spec,
                   .set_spec = [](void* spec, const sono_spec* raw) { *static_cast<Spec*>(spec) = from_abi(*raw); }};
  instance_.call(extension_->describe, is_file ? name.c_str() : nullptr, &media, &clips);
  recording.steps_per_second = clips.steps_per_second;
  recording.hop = clips.hop;
  recording.fill = clips.fill;
  check_description(recording);
  if (recording.has_short_clips() && recording.full_clip > 1) recording.spec.axis("time").size = any_length;

  // Resampling rounds the length up, so a file that keeps its time scale is measured as it is stored.
  const bool keeps_time_scale = media.rate > 0 && clips.steps_per_second == static_cast<double>(layout.rate);
  recording.file_seconds =
      keeps_time_scale ? static_cast<double>(media.length) / static_cast<double>(media.rate) : recording.duration();
  return recording;
}

Recording Reader::plan(const std::string& name, const sono_media& media) const { return describe(name, media, false); }

Recording Reader::replan(const Recording& probed) const {
  Recording recording = describe(probed.path, probed.media, !probed.memory);
  recording.memory = probed.memory;
  if (!probed.stretch) return recording;
  const auto [start, end] = recording.stretch.emplace(*probed.stretch);
  const double rate = recording.steps_per_second;
  const Index length = std::clamp<Index>(std::llround((end - start) * rate), 1, recording.length);
  recording.offset = std::min<Index>(std::llround(start * rate), recording.length - length);
  recording.length = length;
  return recording;
}

Recording Reader::probe(const std::string& path) const {
  const profile::Span span(probing_);
  const ActivityScope probing(node_.activity().on_file(path.c_str()));
  return with_remarks(path, [&] {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) throw Error(error ? error.message() : "is not a regular file");
    sono_media media{};
    try {
      instance_.call(&sono_node_type::probe, host_services(), path.c_str(), &media);
    } catch (const Error&) {
      if (access(path.c_str(), R_OK) != 0) throw Error(std::generic_category().message(errno));
      throw;
    }
    return describe(path, media, true);
  });
}

std::vector<Recording> Reader::probe(std::span<const std::string> paths) const {
  std::vector<Recording> recordings(paths.size());
  parallel_for(std::ssize(paths), [&](Index i) { recordings[i] = probe(paths[i]); });
  return recordings;
}

void Reader::require_memory_input() const {
  if (extension_->read_memory != nullptr) return;
  throw UsageError(
      fmt::format("{} reads only files; samples from memory or standard input need a reader such as read_audio",
                  instance_.type().name));
}

Recording Reader::probe(const std::string& name, std::span<const float> samples, Index rate, Index channels) const {
  require_memory_input();
  return with_remarks(name, [&] {
    sono_memory memory{.samples = samples.data(), .media = {rate, channels, std::ssize(samples) / channels}, .gain = 1};
    if (memory.media.length == 0) throw Error("holds no audio");
    instance_.call(extension_->probe_memory, host_services(), name.c_str(), &memory);
    Recording recording = describe(name, memory.media, false);
    recording.memory = memory;
    return recording;
  });
}

void Reader::read_into(const Recording& recording, Index start, const Tensor& values) const {
  const char* name = recording.path.c_str();
  const ActivityScope reading(node_.activity().on_file(name));
  const Index first = recording.offset + start;
  if (recording.memory) {
    instance_.call(extension_->read_memory, host_services(), name, &*recording.memory, first, &values);
  } else {
    instance_.call(&sono_node_type::read, host_services(), name, &recording.media, first, &values);
  }
}

Batch Reader::read(const Recording& recording, Index clip) const {
  return read(recording, recording.clip_start(clip), recording.clip_length(clip));
}

Batch Reader::read(const Recording& recording, Index start, Index count) const {
  if (recording.full_clip == 1) {
    Batch rows(recording.spec, 0, count);
    for (Index row = 0; row < count; ++row) read_into(recording, start + row, rows.view(row, 1));
    return rows;
  }
  Spec spec = recording.spec;
  const int time = spec.position("time");
  spec.axes[time].size = any_length;
  Batch clip(spec, count, 1);

  // A plugin repeats a short file itself. It knows no other filling, and would go on past the end of a stretch.
  const bool plugin_fills = recording.fill == SONO_FILL_REPEAT && !recording.stretch;
  if (count <= recording.length || plugin_fills) {
    read_into(recording, start, clip.all());
  } else {
    const Batch steps(spec, recording.length, 1);
    read_into(recording, start, steps.all());
    fill_clip(steps.all(), clip.all(), time, recording.fill);
  }
  return clip;
}

std::string Reader::file_kind() const {
  return extensions_.empty() || contains(extensions_, "wav") ? "audio" : '.' + extensions_[0];
}

bool Reader::knows_extension(const fs::path& path) const {
  return path.has_extension() && contains(extensions_, lower_case(path.extension().string().substr(1)));
}

}  // namespace sonoflow
