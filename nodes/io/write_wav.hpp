#pragma once

#include <cmath>
#include <sonoflow/node.hpp>

#include "nodes/io/samples.hpp"
#include "nodes/io/wave_header.hpp"

namespace sonoflow::nodes {

struct WriteWav {
  static constexpr Info info{
      .name = "write_wav",
      .summary =
          "Writes samples of [time] or [channel, time] as a WAV file for each input file, or RF64 beyond 4 GB. Clips "
          "keep their times: an overlap is written once, and a gap or a dropped clip is silence.",
      .role = SONO_WRITER,
      .traits = SONO_FILE_PER_INPUT | SONO_STREAMS,
      .extensions = "wav"};

  std::string encoding = "float";

  void parameters(Parameters& p) {
    p.add("encoding", encoding, "Integers are rounded without dither, and clipped at full scale with a warning.")
        .words("float pcm16 pcm24");
  }

  void write(const Record& record) {
    if (record.closes_file == SONO_CLOSES_COMPLETE) return close_file(record);
    if (record.closes_file != SONO_NOT_CLOSING) return;
    if (record.opens_output != 0) open_file(record);

    const Index first = frame_at(record.start) + record.first_step;
    const Index steps = record.values().dim(-1);
    // What follows the end of a short file only fills its clip.
    const Index end = record.whole_file != 0 ? first + steps : std::min(first + steps, frame_at(record.end));
    add_silence(record, first);
    while (frames_ < end) add_samples(record, frames_ - first, std::min(end - frames_, piece_frames()));
  }

  void write_dropped(const Record& record) {
    if (record.opens_output != 0) open_file(record);
    // A clip's silence waits for the next clip, which may overlap it and be kept.
    if (record.whole_file != 0) add_silence(record, stated_frames_);
  }

 private:
  Index piece_frames() const {
    constexpr Index values_per_piece = Index{1} << 14;
    return ceil_div(values_per_piece, format_.channels);
  }

  Index frame_at(double seconds) const { return std::llround(seconds * static_cast<double>(format_.rate)); }

  kernels::WaveFormat format_of(const Record& record) const {
    constexpr Index most_channels = 1024;
    const Spec spec = record.described();
    const bool has_channels = spec.rank() == 2 && spec.ends_with({"channel", "time"});
    const bool has_audio_axes = has_channels || (spec.rank() == 1 && spec.ends_with({"time"}));
    if (!has_audio_axes || std::abs(spec.axis("time").step * spec.sample_rate - 1) > 1e-9) {
      fail("needs samples of [time] or [channel, time] at the reader's rate, but got ", spec,
           "; give it the reader, a filter or a gate, as with --tap");
    }
    const Index channels = has_channels ? record.values().dim(0) : 1;
    if (channels > most_channels) fail("got ", spec, ", but writes at most ", most_channels, " channels");
    const int integer_bytes = encoding == "pcm16" ? 2 : 3;
    return {.rate = std::llround(spec.sample_rate),
            .channels = channels,
            .sample_bytes = encoding == "float" ? 4 : integer_bytes};
  }

  void open_file(const Record& record) {
    format_ = format_of(record);
    frames_ = 0;
    clipped_ = 0;
    const Index whole_steps = record.step_count > 0 ? record.step_count : record.values().dim(-1);
    stated_frames_ = record.whole_file != 0 ? whole_steps : frame_at(record.end);
    // A file of several clips tells its length only when it closes.
    has_room_ = record.clip_count > 1 || kernels::needs_rf64(format_, stated_frames_);
    record.emit_header(kernels::wave_header(format_, stated_frames_, has_room_));
  }

  void close_file(const Record& record) {
    // An estimate closes a file before its last clip, and must not count the rest as silence.
    if (record.whole_file == 0 && record.clip + 1 == record.clip_count) add_silence(record, frame_at(record.end));
    if (frames_ * format_.frame_bytes() % 2 != 0) record.emit(std::string(1, '\0'));
    if (frames_ != stated_frames_) {
      if (!has_room_ && kernels::needs_rf64(format_, frames_)) fail("the silence after its only clip passes 4 GB");
      record.seek(record.context, 0);
      record.emit(kernels::wave_header(format_, frames_, has_room_));
    }
    if (clipped_ > 0) {
      record.services().warn(record.file, ": ", clipped_, " sample(s) beyond full scale were clipped in ", encoding,
                             "; lower the level, or set encoding to float");
    }
  }

  void add_silence(const Record& record, Index until) {
    while (frames_ < until) {
      const Index count = std::min(until - frames_, piece_frames());
      record.emit(std::string(count * format_.frame_bytes(), '\0'));
      frames_ += count;
    }
  }

  /// Steps [first, first + count) of the record.
  void add_samples(const Record& record, Index first, Index count) {
    const Tensor values = record.values();
    const Index size = count * format_.channels;
    const auto interleaved = record.services().scratch(size);
    for (Index channel = 0; channel < format_.channels; ++channel) {
      const float* row = &values[channel * values.dim(-1) + first];
      for (Index i = 0; i < count; ++i) interleaved[i * format_.channels + channel] = row[i];
    }
    const float peak = kernels::peak(interleaved.get(), size);
    if (!std::isfinite(peak)) fail("got samples that are not finite");
    frames_ += count;
    if (encoding == "float")
      return record.emit({reinterpret_cast<const char*>(interleaved.get()), size * sizeof(float)});

    if (peak > 1)
      clipped_ += std::count_if(&interleaved[0], &interleaved[size], [](float x) { return std::abs(x) > 1; });
    std::string bytes(size * format_.sample_bytes, '\0');
    kernels::encode_pcm(interleaved.get(), size, format_.sample_bytes, bytes.data());
    record.emit(bytes);
  }

  // Of the current file.
  kernels::WaveFormat format_;
  Index frames_ = 0;         // written so far
  Index stated_frames_ = 0;  // by the header as it was first written
  Index clipped_ = 0;
  bool has_room_ = false;  // in the header, for the sizes of RF64
};

}  // namespace sonoflow::nodes
