// Loops over audio samples as files store them.
#pragma once

#include <sonoflow/spec.hpp>

namespace sonoflow::kernels {

/// Signed little-endian integers of 2 or 3 bytes, to floats in [-1, 1). May read 64 bytes past the end.
void decode_pcm(const std::uint8_t* bytes, int bytes_per_sample, Index count, float* out);

/// The reverse, for finite values, which are rounded to the nearest integer that fits.
void encode_pcm(const float* values, Index count, int bytes_per_sample, char* bytes);

/// out[frame] = the sum over channels of gains[channel] * interleaved[frame][channel]
void mix_channels(const float* interleaved, Index frames, Index channels, const float* gains, float* out);

/// The largest magnitude; NaN if any value is.
float peak(const float* values, Index count);

/// Fills [used, size) by repeating [0, used).
inline void repeat_to_fill(float* values, Index used, Index size) {
  for (Index i = used; i < size; ++i) values[i] = values[i - used];
}

}  // namespace sonoflow::kernels
