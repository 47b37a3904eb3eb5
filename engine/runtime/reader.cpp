#include "engine/runtime/reader.hpp"

#include <unistd.h>

#include <cerrno>
#include <cmath>

#include "engine/support/profile.hpp"

namespace sonoflow {

Index Recording::clip_start(Index clip) const {
  return std::min(clip * clip_length(), std::max<Index>(layout.length - clip_length(), 0));
}

Recording Reader::plan(const std::string& path, const sono_media& media) const {
  Recording recording{path, media};
  instance_.call(&sono_node_type::plan, &media, &recording.layout);
  if (recording.layout.rate < 1 || recording.layout.length < 1 || recording.clip_length() < 1)
    throw Error("holds no audio");
  return recording;
}

Recording Reader::replan(const Recording& probed) const {
  Recording recording = plan(probed.path, probed.media);
  if (!probed.stretch) return recording;
  const auto [start, end] = recording.stretch.emplace(*probed.stretch);
  const auto rate = static_cast<double>(recording.layout.rate);
  const Index length = std::clamp<Index>(std::llround((end - start) * rate), 1, recording.layout.length);
  recording.offset = std::min<Index>(std::llround(start * rate), recording.layout.length - length);
  recording.layout.length = length;
  return recording;
}

Recording Reader::probe(const std::string& path) const {
  const profile::Span span(probing_);
  std::vector<std::string> remarks;
  const FileRemarks collecting(path, remarks);
  try {
    if (access(path.c_str(), R_OK) != 0) throw Error("{}", std::generic_category().message(errno));
    if (std::error_code error; !fs::is_regular_file(path, error)) throw Error("is not a regular file");
    sono_media media{};
    instance_.call(&sono_node_type::probe, host_services(), path.c_str(), &media);
    Recording recording = plan(path, media);
    recording.remarks = remarks;
    return recording;
  } catch (const Error& error) {
    return {.path = path, .error = error.what()};
  }
}

std::vector<Recording> Reader::probe(std::span<const std::string> paths) const {
  std::vector<Recording> recordings(paths.size());
  parallel_for(std::ssize(paths), [&](Index i) { recordings[i] = probe(paths[i]); });
  return recordings;
}

Batch Reader::read(const Recording& recording, Index clip) const {
  return read(recording, recording.clip_start(clip), recording.clip_length());
}

Batch Reader::read(const Recording& recording, Index start, Index count) const {
  Batch batch(audio_spec(recording.layout), count, 1);
  const Tensor whole = batch.all();
  // A reader repeats a short file to fill a clip, but would go on past the end of a short stretch.
  const Index held = recording.stretch ? std::min(count, recording.layout.length) : count;
  Tensor samples = whole;
  samples.shape[samples.rank - 1] = held;
  instance_.call(&sono_node_type::read, host_services(), recording.path.c_str(), &recording.media,
                 recording.offset + start, &samples);
  for (Index i = whole.size() - 1; held < count && i >= 0; --i) whole[i] = whole[i / count * held + i % count % held];
  return batch;
}

bool Reader::knows_extension(const fs::path& path) const {
  return path.has_extension() && contains(extensions_, lower_case(path.extension().string().substr(1)));
}

Spec audio_spec(const sono_layout& layout) {
  const auto rate = static_cast<double>(layout.rate);
  Spec spec{{{"time", layout.clip_length, 1 / rate}}, "samples", rate};
  if (layout.channels > 0) spec.axes.insert(spec.axes.begin(), {"channel", layout.channels});
  return spec;
}

}  // namespace sonoflow
