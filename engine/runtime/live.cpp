#include "engine/runtime/live.hpp"

#include <cmath>

#include "engine/runtime/part_pass.hpp"
#include "engine/runtime/pcm_input.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

/// The latest samples of a pipe. They start on a whole second, where any two sample grids meet.
class Window {
 public:
  Window(int descriptor, const PcmFormat& format) : input_(descriptor, format), format_(format) {}

  Index first_second() const { return first_second_; }
  Index frames() const { return first_second_ * format_.rate + std::ssize(bytes_) / format_.frame_bytes(); }
  std::string_view samples() const { return {bytes_.data(), bytes_.size() - bytes_.size() % format_.frame_bytes()}; }

  /// False if the input ends first.
  bool fill_to(Index frame) {
    const Index wanted = (frame - first_second_ * format_.rate) * format_.frame_bytes();
    while (std::ssize(bytes_) < wanted) {
      const std::string block = input_.read(wanted - std::ssize(bytes_));
      if (block.empty()) return false;
      bytes_ += block;
    }
    return true;
  }

  void forget_before(Index second) {
    if (second <= first_second_) return;
    bytes_.erase(0, (second - first_second_) * format_.rate * format_.frame_bytes());
    first_second_ = second;
  }

 private:
  PcmInput input_;
  PcmFormat format_;
  std::string bytes_;
  Index first_second_ = 0;
};

/// Runs clips in order, before it is known where the input ends.
class LiveClips {
 public:
  LiveClips(const CompiledModel& compiled, const Link& output)
      : compiled_(&compiled),
        needed_(compiled.network.graph().upstream({output.node})),
        states_(compiled.stateful_nodes.size()) {}

  /// `part.next_first` is where the next clip starts unless the input ends within it.
  ClipResult run(const FilePart& part, const std::function<Batch()>& read_samples) {
    // The last clip starts earlier than was foreseen, so the one before must hand its state over earlier.
    if (previous_ && previous_->part.next_first != part.first) {
      previous_->part.next_first = part.first;
      states_ = previous_->states;
      run_once(previous_->part, [samples = previous_->samples] { return samples; });
    }
    previous_.reset();
    return run_once(part, [&] {
      Batch samples = read_samples();
      if (!states_.empty()) previous_ = {part, samples, states_};
      return samples;
    });
  }

 private:
  /// All that running a clip again takes.
  struct Previous {
    FilePart part;
    Batch samples;
    CarriedStates states;
  };

  ClipResult run_once(const FilePart& part, const std::function<Batch()>& read_samples) {
    PartPass pass(*compiled_, needed_, part);
    pass.read(read_samples);
    pass.run_all_nodes(states_);
    return pass.result(0);
  }

  const CompiledModel* compiled_;
  NodeSet needed_;
  CarriedStates states_;
  std::optional<Previous> previous_;
};

}  // namespace

void stream_live(CompiledModels& compiled_models, int descriptor, const PcmFormat& format,
                 const std::function<void(ClipResult)>& deliver) {
  const Reader& reader = compiled_models.reader();
  reader.require_memory_input();
  const Recording sample = reader.plan("-", {format.rate, format.channels, format.rate});
  if (sample.is_whole())
    throw UsageError("standard input needs clips of a fixed length; set the reader's clip to seconds");
  const std::shared_ptr<const CompiledModel> compiled = compiled_models[sample.spec];
  const Index rate = std::llround(sample.steps_per_second);
  const Index look_ahead = rate == format.rate ? 0 : format.rate / 4;  // for the resampler's filter

  Window window(descriptor, format);
  LiveClips clips(*compiled, compiled_models.outputs()[0]);
  for (Index clip = 0;; ++clip) {
    const bool more = window.fill_to(ceil_div((clip * sample.hop + sample.full_clip) * format.rate, rate) + look_ahead);
    if (window.frames() == 0) throw Error("standard input holds no audio");
    const auto recording =
        std::make_shared<Recording>(reader.plan("-", {format.rate, format.channels, window.frames()}));
    ClipResult result{.recording = recording, .clip = clip, .spec = &compiled->spec()};
    if (clip < recording->clip_count()) {
      FilePart part = FilePart::of_clip(recording, clip);
      part.next_first = part.first + sample.hop;
      result = clips.run(part, [&] {
        const std::vector<float> samples = format.decode(window.samples());
        const Recording held = reader.probe(recording->path, samples, format.rate, format.channels);
        if (!held.error.empty()) throw Error(fmt::format("{}", held.error));
        for (const std::string& remark : held.remarks) FileRemarks::warn((held.path + ": " + remark).c_str());
        return reader.read(held, part.first - window.first_second() * rate, recording->clip_length(clip));
      });
      window.forget_before(part.first / rate - 1);  // the last clip may reach back into this one
    }
    const bool is_last = !more && clip + 1 >= recording->clip_count();
    result.starts_file = clip == 0;
    result.ends_file = is_last;
    deliver(std::move(result));
    if (is_last) return;
  }
}

}  // namespace sonoflow
