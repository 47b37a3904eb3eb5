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

/// These two leave text that is not UTF-8 as it is. The first joins accents to their letters (NFC);
/// the second also removes differences of case and width, for comparing names.
std::string composed(const std::string& text);
std::string folded(const std::string& text);

/// Also of the no-break, zero-width and ideographic spaces that pasted text brings along.
inline std::string trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\r", "\n", "\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

/// A command line that a POSIX shell splits into these words again.
std::string shell_line(const std::vector<std::string>& words);

inline std::vector<std::string> words_of(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

template <class Range, class Item>
bool contains(const Range& range, const Item& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

}  // namespace sonoflow
