#include "engine/runtime/reader_settings.hpp"

#include <cmath>

#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

/// Ties go to the larger value, which loses nothing.
template <class Value>
Value commonest_in(const std::vector<Recording>& recordings, Value (*property)(const Spec&)) {
  std::map<Value, Index, std::greater<>> counts;
  for (const Recording& recording : recordings) ++counts[property(recording.spec)];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

double sample_rate_in(const Spec& spec) { return spec.sample_rate; }

Index channels_in(const Spec& spec) { return spec.find("channel") >= 0 ? spec.axis("channel").size : 1; }

std::vector<Index> sizes_in(const Spec& spec) {
  std::vector<Index> sizes(spec.axes.size());
  std::ranges::transform(spec.axes, sizes.begin(), &Axis::size);
  return sizes;
}

/// A clip length, in whole samples at `rate`, that holds nine files in ten whole, unless that would be too long.
double usual_seconds(const std::vector<Recording>& recordings, double rate) {
  constexpr double shortest = 0.001, longest = 10;
  constexpr double overrun = 0.1;  // files of "10 s" are often a few samples longer
  constexpr double rounding = 1e-6;
  std::vector<double> seconds(recordings.size());
  std::ranges::transform(recordings, seconds.begin(), &Recording::duration);
  std::ranges::sort(seconds);
  const double usual = seconds[ceil_div(std::ssize(seconds) * 9, 10) - 1];
  if (usual > longest + overrun) return longest;
  return std::max(std::ceil(usual * rate - rounding) / rate, shortest);
}

void replace_auto(Setting* setting, double value) {
  if (setting == nullptr || setting->text != "auto") return;
  setting->text.reset();
  setting->number = value;
}

void replan_each(const Reader& reader, std::vector<Recording>& recordings) {
  for (Recording& recording : recordings) {
    try {
      recording = reader.replan(recording);
    } catch (const Error& error) {
      throw Error(fmt::format("{}: {}", recording.path, error.what()));
    }
  }
}

}  // namespace

void settle_reader(GraphNode& node, std::vector<Recording> recordings) {
  replan_each(Reader(node), recordings);
  if (!is_from_audio(recordings.at(0).spec)) {
    Setting* shape = node.setting("shape");
    if (shape != nullptr && shape->integers.empty()) shape->integers = commonest_in(recordings, sizes_in);
    return;
  }
  const double rate = commonest_in(recordings, sample_rate_in);
  replace_auto(node.setting("rate"), rate);
  replace_auto(node.setting("channels"), static_cast<double>(commonest_in(recordings, channels_in)));
  replace_auto(node.setting("clip"), usual_seconds(recordings, rate));
}

Spec replan_alike(const Reader& reader, std::vector<Recording>& recordings) {
  replan_each(reader, recordings);
  const Recording& first = recordings.at(0);
  Index slower = 0;
  for (const Recording& recording : recordings) {
    if (recording.spec != first.spec) {
      throw Error(fmt::format("{} gives {}, but {} gives {}{}", first.path, message(first.spec), recording.path,
                              message(recording.spec),
                              is_from_audio(first.spec) ? "; set the reader's channels to a number" : ""));
    }
    if (static_cast<double>(recording.media.rate) < recording.spec.sample_rate) ++slower;
  }
  if (slower > 0) {
    notify::warn(fmt::format("{} files have a sample rate below the {} Hz of training, so they lack the highest bands",
                             slower, first.spec.sample_rate));
  }
  return first.spec;
}

std::string clip_summary(const Recording& recording) {
  const Spec& spec = recording.spec;
  if (!is_from_audio(spec)) return message(spec);
  const std::string length =
      recording.is_whole() ? "a whole file" : fmt::format("{:.4g} s", recording.seconds(recording.full_clip));
  return fmt::format("{}, at {} Hz with {} channel(s)", length, spec.sample_rate, channels_in(spec));
}

}  // namespace sonoflow
