// WAV files. We read their headers ourselves, since libsndfile neither tells that one is cut off nor
// reads integers wider than 32 bits; and plain ones whole, which is several times faster.
#pragma once

#include <sonoflow/process.hpp>

#include "nodes/io/decoder.hpp"

namespace sonoflow::nodes {

struct WaveHeader {
  /// Of RIFF, RIFX or RF64; for any other file, the fields stay 0. Fails if it is malformed.
  explicit WaveHeader(const std::string& path);

  /// Little-endian integers of 2 to 8 bytes.
  bool is_plain() const {
    return is_integer && !big_endian && sample_bytes >= 2 && sample_bytes <= 8 && data_bytes > 0;
  }
  bool is_cut_off() const { return promised_bytes > data_bytes; }

  Descriptor file;
  bool big_endian = false, is_integer = false;
  Index rate = 0, channels = 0, sample_bytes = 0;
  Index data_start = 0, data_bytes = 0, promised_bytes = 0;
};

class WaveFile final : public Decoder {
 public:
  WaveFile(Host host, WaveHeader header);

  Length measure() override { return {frames_, header_.is_cut_off()}; }
  void seek(Index frame) override { position_ = frame; }
  Index read(float* interleaved, Index count) override;

 private:
  Host host_;
  WaveHeader header_;
  Index frames_, position_ = 0;
};

}  // namespace sonoflow::nodes
