#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace sonoflow {

inline double median_seconds(int repeats, const std::function<void()>& work) {
  std::vector<double> seconds(repeats);
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(seconds);
  return seconds[repeats / 2];
}

}  // namespace sonoflow
