// Synthetic sound scenes for the demo, the tests and the benchmarks. None of it is a recording.
#pragma once

#include <array>
#include <filesystem>
#include <sonoflow/spec.hpp>
#include <vector>

namespace sonoflow::synthetic {

inline constexpr std::array scene_names{"birds", "engine", "rain", "siren", "ticking"};

struct Format {
  Index rate = 22050;
  Index channels = 1;
  double seconds = 3;
};

/// Interleaved samples. The key varies the pitch, tempo, level and background noise.
std::vector<float> make_scene(std::size_t scene, const Format& format, std::uint64_t key);

/// `encoding` is libsndfile's; 0 means 16-bit WAV. Missing folders are made.
void write_audio(const std::filesystem::path& path, const std::vector<float>& interleaved, Index rate, Index channels,
                 int encoding = 0);

/// A folder for each scene, with `count` files in it.
void write_scenes(const std::filesystem::path& folder, int count, const Format& format, std::uint64_t seed);

}  // namespace sonoflow::synthetic
