#pragma once

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace sonoflow {

/// ASCII letters only.
inline std::string lower_case(const std::string& text) { return boost::to_lower_copy(text); }

inline std::string trimmed(const std::string& text) { return boost::trim_copy(text); }

inline std::vector<std::string> words_of(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

}  // namespace sonoflow
