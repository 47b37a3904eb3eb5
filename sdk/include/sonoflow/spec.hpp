// What a tensor holds: its named axes and their meaning.
#pragma once

#include <sonoflow/abi.h>

#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <sonoflow/error.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace sonoflow {

/// Sizes, counts and positions.
using Index = std::int64_t;

inline constexpr Index any_length = SONO_ANY_LENGTH;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

struct Axis {
  std::string name;
  Index size = 0;
  double step = 0;                // seconds or hertz between entries; 0 if uneven
  std::vector<double> centres{};  // positions of uneven entries
  double origin = 0;              // entry i stands for the stretch that starts at origin + i * step

  bool operator==(const Axis&) const = default;
};

/// Describes one clip's tensor. The last axis varies fastest.
struct Spec {
  std::vector<Axis> axes;
  std::string quantity{};
  double sample_rate = 0;

  bool operator==(const Spec&) const = default;

  int rank() const { return static_cast<int>(axes.size()); }

  /// The axis's position, or -1.
  int find(std::string_view name) const {
    for (int i = 0; i < rank(); ++i) {
      if (axes[i].name == name) return i;
    }
    return -1;
  }

  /// The position of an axis that must be there.
  int position(std::string_view name) const {
    const int found = find(name);
    if (found < 0) fail("needs an input with a ", name, " axis, but got ", *this);
    return found;
  }

  const Axis& axis(std::string_view name) const { return axes[position(name)]; }
  Axis& axis(std::string_view name) { return axes[position(name)]; }

  /// The number of elements in axes [first, last), whose sizes must not depend on the clip.
  Index count(int first, int last) const {
    Index total = 1;
    for (int i = first; i < last; ++i) {
      if (axes[i].size == any_length) {
        fail("needs a fixed ", axes[i].name, " axis, but got ", *this, "; give the reader a clip length");
      }
      total *= axes[i].size;
    }
    return total;
  }

  bool has_fixed_size() const {
    for (const Axis& each : axes) {
      if (each.size == any_length) return false;
    }
    return true;
  }

  /// The number of elements in one clip, or 0 if that depends on the clip.
  Index size() const { return has_fixed_size() ? count(0, rank()) : 0; }

  bool ends_with(std::initializer_list<std::string_view> names) const {
    int i = rank() - static_cast<int>(names.size());
    for (const std::string_view name : names) {
      if (i < 0 || axes[i++].name != name) return false;
    }
    return true;
  }

  void require_last(std::initializer_list<std::string_view> names) const {
    if (ends_with(names)) return;
    std::string wanted = "[...";
    for (const std::string_view name : names) wanted.append(", ").append(name);
    fail("needs an input of ", wanted, "], but got ", *this);
  }

  friend std::ostream& operator<<(std::ostream& out, const Spec& spec) {
    out << '[';
    for (const Axis& each : spec.axes) {
      out << (&each == spec.axes.data() ? "" : ", ") << each.name << ' ';
      each.size == any_length ? out << "any" : out << each.size;
    }
    return out << ']';
  }
};

/// `origins` has one for each axis, or is null if all are 0.
inline Spec from_abi(const sono_spec& raw, const double* origins = nullptr) {
  Spec spec{{}, raw.quantity, raw.sample_rate};
  for (int i = 0; i < raw.rank; ++i) {
    const sono_axis& axis = raw.axes[i];
    spec.axes.push_back({axis.name, axis.size, axis.step});
    if (axis.centres != nullptr) spec.axes.back().centres.assign(axis.centres, axis.centres + axis.size);
    if (origins != nullptr) spec.axes.back().origin = origins[i];
  }
  return spec;
}

/// Shows a Spec, which must outlive this, to the other side of the boundary.
class SpecView {
 public:
  explicit SpecView(const Spec& spec) : spec_(&spec) {
    for (const Axis& axis : spec.axes) {
      axes_.push_back({axis.name.c_str(), axis.size, axis.step, axis.centres.empty() ? nullptr : axis.centres.data()});
      origins_.push_back(axis.origin);
    }
  }

  sono_spec raw() const { return {axes_.data(), spec_->rank(), spec_->quantity.c_str(), spec_->sample_rate}; }
  const double* origins() const { return origins_.data(); }

 private:
  const Spec* spec_;
  std::vector<sono_axis> axes_;
  std::vector<double> origins_;
};

}  // namespace sonoflow
