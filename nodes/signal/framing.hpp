// What the nodes share that cut audio into frames.
#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

namespace sonoflow::nodes {

/// Such as "power values of [time 5, frequency 9]".
inline std::string describe_values(const Spec& spec) {
  return message(spec.quantity, spec.quantity.empty() ? "" : " ", "values of ", spec);
}

inline void require_samples(const Spec& spec) {
  if (spec.quantity == "samples" && spec.ends_with({"time"})) return;
  fail("needs audio samples of [..., time], but got ", describe_values(spec),
       "; give it the reader, a filter or a gate");
}

inline bool is_spectral(const Spec& spec) { return spec.quantity == "power" || spec.quantity == "magnitude"; }

/// Lengths are in samples.
struct Framing {
  static constexpr Index max_size = Index{1} << 22;
  static constexpr const char* kinds = "centred centred_inside leading whole";

  std::string kind;
  Index length = 0, hop = 0;
  Index lead = 0;         // samples of a frame that come before its position
  bool any_time = false;  // else an axis of any length is another, such as the segments

  /// `window` and `step` are in `unit`, which is "seconds" or "samples".
  static Framing of(const std::string& kind, double window, double step, const std::string& unit, double rate) {
    const double samples_per_unit = unit == "seconds" ? rate : 1;
    Framing frames{kind, std::llround(window * samples_per_unit), std::llround(step * samples_per_unit)};
    if (frames.length < 2 || frames.length > max_size || frames.hop < 1) {
      fail("a window of ", frames.length, " samples and a hop of ", frames.hop, " are out of range: 2 to ", max_size,
           ", and at least 1; both were read as ", unit, " (see `unit`)");
    }
    if (frames.is_centred()) frames.lead = frames.length / 2;
    return frames;
  }

  bool is_centred() const { return kind.starts_with("centred"); }
  Index start_of(Index frame) const { return frame * hop - lead; }

  Index count(Index samples) const {
    if (kind == "centred") return 1 + samples / hop;
    if (kind == "centred_inside") return ceil_div(samples, hop);
    if (kind == "covering") return 1 + ceil_div(std::max<Index>(samples - length, 0), hop);
    if (kind == "leading") return std::max<Index>(samples / hop, 1);
    return 1 + std::max<Index>(samples - length, 0) / hop;
  }

  Index output_length(Index steps) const { return any_time ? count(steps) : steps; }

  /// Declares the node's reach, and gives its input's spec with frames in place of samples.
  Spec prepare(Setup& setup) {
    Spec spec = setup.input();
    Axis& time = spec.axis("time");
    any_time = time.size == any_length;
    if (!any_time) time.size = count(time.size);
    time.step = static_cast<double>(hop) / spec.sample_rate;
    // A frame stands for one hop around the middle of its window.
    const double middle = is_centred() ? 0 : static_cast<double>(length) / 2 / spec.sample_rate;
    time.origin += middle - time.step / 2;
    setup.set_local("time", hop, lead, std::max<Index>(length - lead - hop, 0));
    return spec;
  }
};

}  // namespace sonoflow::nodes
