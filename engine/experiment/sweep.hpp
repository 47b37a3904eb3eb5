// The grid that --sweep describes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sonoflow {

struct SweepPoint {
  std::string graph;
  std::vector<std::string> assignments{};
  std::uint64_t seed = 0;
  std::vector<std::string> values{};  // one for each of the sweep's names
  std::string folder{};               // a safe name that no other point has; empty if nothing is swept
};

struct Sweep {
  /// `graphs` is one graph, or several with commas between. Each of `axes` is NAME=A,B,...; the name
  /// "seed" varies the seed. Every point has `assignments`, and then its own.
  Sweep(const std::string& graphs, const std::vector<std::string>& axes, const std::vector<std::string>& assignments,
        std::uint64_t seed);

  std::vector<std::string> names;  // that vary, other than the seed
  std::vector<SweepPoint> points;  // the last axis varies fastest

  bool is_single() const { return points[0].folder.empty(); }
};

}  // namespace sonoflow
