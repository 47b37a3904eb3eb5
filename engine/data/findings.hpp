// What was understood of a data set, and what was passed over.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sonoflow {

/// Counts things of a kind, so that a thousand of them make one line.
class Occurrences {
 public:
  /// `kind` follows the count, as in "row(s) have no label". Only the first example is kept.
  void add(const std::string& kind, const std::string& example, const std::string& advice = "");
  /// In the order in which the kinds came up.
  std::vector<std::string> lines() const;

 private:
  struct Entry {
    std::string kind, example, advice;
    std::size_t count = 0;
  };

  std::vector<Entry> entries_;
};

struct Findings {
  std::string source;              // the path that the user gave
  std::string layout;              // such as "class folders"
  std::vector<std::string> notes;  // on columns, groups and parts
  std::string part;                // "test" or the like, if one part is used alone or is held out
  Occurrences counted;             // what is ordinary
  Occurrences doubts;              // what may be a mistake, and draws a warning

  /// Unless it is there already.
  void note(const std::string& line);
};

}  // namespace sonoflow
