// Declaring a node's parameters. One declaration gives the checks, the help text and the default.
#pragma once

#include <deque>
#include <limits>
#include <sonoflow/spec.hpp>
#include <string>
#include <type_traits>
#include <vector>

namespace sonoflow {

/// A number, or one of the parameter's words, such as "auto".
template <class T>
struct NumberOr {
  std::string word{};  // empty for a number
  T number{};
};

class Parameter {
 public:
  explicit Parameter(const sono_parameter& raw) : raw_(raw) {}

  /// Both ends are allowed.
  Parameter& range(double minimum, double maximum) {
    raw_.minimum = minimum;
    raw_.maximum = maximum;
    return *this;
  }
  Parameter& unit(const char* name) {
    raw_.unit = name;
    return *this;
  }
  /// The words that it accepts, separated by spaces.
  Parameter& words(const char* accepted) {
    raw_.words = accepted;
    if (raw_.kind == SONO_TEXT) raw_.kind = SONO_WORD;
    return *this;
  }
  Parameter& required() {
    raw_.required = 1;
    return *this;
  }

  const sono_parameter& raw() const { return raw_; }

 private:
  sono_parameter raw_;
};

/// Passed to a node's `parameters`, which adds its members. A member's initial value is its default.
class Parameters {
 public:
  /// With `values`, adding a member also sets it.
  explicit Parameters(const sono_value* values = nullptr) : values_(values) {}

  /// T is bool, Index, double, std::string, std::vector<Index>, or NumberOr of Index or double.
  template <class T>
  Parameter& add(const char* name, T& member, const char* description) {
    if (values_ != nullptr) assign(member, values_[declared_.size()]);
    constexpr double limit = std::numeric_limits<double>::infinity();
    sono_parameter raw{name, description, "", "", SONO_TEXT, 0, -limit, limit, {}};
    describe(member, raw);
    return declared_.emplace_back(raw);
  }

  const std::deque<Parameter>& declared() const { return declared_; }

 private:
  template <class T>
    requires std::is_arithmetic_v<T>
  static void describe(const T& member, sono_parameter& raw) {
    raw.kind = std::is_same_v<T, bool> ? SONO_BOOLEAN : std::is_integral_v<T> ? SONO_INTEGER : SONO_REAL;
    raw.default_value.number = static_cast<double>(member);
  }
  static void describe(const std::string& member, sono_parameter& raw) { raw.default_value.text = member.c_str(); }
  static void describe(const std::vector<Index>& member, sono_parameter& raw) {
    raw.kind = SONO_INTEGERS;
    raw.default_value.integers = member.data();
    raw.default_value.integer_count = member.size();
  }
  template <class T>
  static void describe(const NumberOr<T>& member, sono_parameter& raw) {
    describe(member.number, raw);
    if (!member.word.empty()) describe(member.word, raw);
  }

  template <class T>
    requires std::is_arithmetic_v<T>
  static void assign(T& member, const sono_value& value) {
    member = static_cast<T>(value.number);
  }
  static void assign(std::string& member, const sono_value& value) { member = value.text != nullptr ? value.text : ""; }
  static void assign(std::vector<Index>& member, const sono_value& value) {
    member.assign(value.integers, value.integers + value.integer_count);
  }
  template <class T>
  static void assign(NumberOr<T>& member, const sono_value& value) {
    assign(member.word, value);
    assign(member.number, value);
  }

  const sono_value* values_;
  std::deque<Parameter> declared_;
};

/// What T's `parameters` declares, with the defaults.
template <class T>
const std::vector<sono_parameter>& declared_parameters() {
  static T defaults;
  static const std::vector<sono_parameter> declared = [] {
    Parameters parameters;
    defaults.parameters(parameters);
    std::vector<sono_parameter> raw;
    for (const Parameter& parameter : parameters.declared()) raw.push_back(parameter.raw());
    return raw;
  }();
  return declared;
}

}  // namespace sonoflow
