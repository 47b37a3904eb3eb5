// Raw samples from a pipe. Recording programs put a WAV header before them unless told not to, and its
// bytes must not be taken for samples, which would put all that follow out of step.
#pragma once

#include <optional>

#include "engine/runtime/pcm_format.hpp"

namespace sonoflow {

class PcmInput {
 public:
  /// Passes over a WAV header that agrees with `format`. Refuses any other header that it knows.
  PcmInput(int descriptor, const PcmFormat& format);

  /// Waits for some bytes of samples, but no more than `most`. Empty at the end of the input.
  std::string read(Index most);

 private:
  /// The next bytes, which stay unread; fewer only if the input ends.
  std::string_view peek(Index count);
  void skip(Index count);

  void pass_wave_header();
  void check_wave_format(std::string_view fields) const;
  void pass_trailing_chunks();

  int descriptor_;
  PcmFormat format_;
  std::string ahead_;
  std::optional<Index> stated_bytes_;  // of samples, that a header still promises
  bool is_padded_ = false;             // a byte follows those
};

}  // namespace sonoflow
