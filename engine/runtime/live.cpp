#include "engine/runtime/live.hpp"

#include <cmath>

#include "engine/runtime/pcm_input.hpp"
#include "engine/support/console.hpp"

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

}  // namespace

void stream_live(CompiledModels& compiled_models, int descriptor, const PcmFormat& format,
                 const std::function<void(const ClipResult&)>& deliver) {
  const Reader& reader = compiled_models.reader();
  reader.require_memory_input();
  const Recording sample = reader.plan("-", {format.rate, format.channels, format.rate});
  if (sample.is_whole())
    throw UsageError("standard input needs clips of a fixed length; set the reader's clip to seconds");
  const std::shared_ptr<const CompiledModel> compiled = compiled_models[sample.spec];
  const Index rate = std::llround(sample.steps_per_second);
  const Index look_ahead = rate == format.rate ? 0 : format.rate / 4;  // for the resampler's filter

  Window window(descriptor, format);
  for (ClipResult result{.spec = &compiled->spec()}; !result.ends_file; ++result.clip) {
    const bool more =
        window.fill_to(ceil_div((result.clip * sample.hop + sample.full_clip) * format.rate, rate) + look_ahead);
    if (window.frames() == 0) throw Error("standard input holds no audio");
    const auto recording =
        std::make_shared<Recording>(reader.plan("-", {format.rate, format.channels, window.frames()}));
    result = {.recording = recording, .clip = result.clip, .starts_file = result.clip == 0, .spec = result.spec};
    result.ends_file = !more && result.clip + 1 >= recording->clip_count();
    if (result.clip < recording->clip_count()) {
      result.first_sample = recording->clip_start(result.clip);
      result.end_sample = recording->clip_end(result.clip);
      try {
        const std::vector<float> samples = format.decode(window.samples());
        const FileRemarks collecting(recording->path, result.remarks);
        const Recording held = reader.probe(recording->path, samples, format.rate, format.channels);
        if (!held.error.empty()) throw Error("{}", held.error);
        const Index start = result.first_sample - window.first_second() * rate;
        result.value = compiled->run(reader.read(held, start, recording->clip_length()));
      } catch (const Error& error) {
        result.error = NodeError::from(error);
      }
    }
    deliver(result);
    window.forget_before(result.first_sample / rate - 1);  // the last clip may reach back into this one
  }
}

}  // namespace sonoflow
