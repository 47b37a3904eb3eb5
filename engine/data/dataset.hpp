// Labelled recordings: from a folder of class folders, a table, or a published data set.
#pragma once

#include "engine/runtime/reader.hpp"

namespace sonoflow {

/// Seconds in a file.
struct Span {
  double start = 0, end = 0;
  std::string origin{};  // the line of a table
};

struct Example {
  std::string path;
  std::vector<int> labels{};  // among the data set's, in order; just one unless it has `several_labels`
  std::string group{};        // examples of one recording share it; else the path
  std::optional<Span> span{};

  /// What folds are balanced by.
  int first_label() const { return labels.empty() ? 0 : labels[0]; }
};

/// Positions in a data set's examples, in order.
using Rows = std::vector<int>;

struct Split {
  std::string name;
  Rows training, held_out;
  bool is_test = false;  // rather than a fold

  std::string title() const { return is_test ? "the test set" : "fold " + name; }
};

struct Dataset {
  std::vector<Example> examples;
  std::vector<std::string> labels;  // sorted
  std::vector<Split> folds{};       // its own, which need not partition it
  bool has_groups = false, several_labels = false;
  int test_count = 0;                     // the last examples, which nothing may learn from
  std::vector<std::string> files_read{};  // every table and list

  std::vector<std::string> paths() const;
  /// All but the test examples.
  Rows development_rows() const;
  /// Appends another set as test examples, and gives the split between the two.
  Split add_test(const Dataset& test);
};

/// What the user says about a data set; empty for what they leave to us.
struct DataOptions {
  std::string file_column{}, label_column{}, fold_column{}, group_column{};  // a heading, or a position from 1
  std::string audio_folder{};                                                // that a table's paths start from
  std::string group_pattern{};                                               // a regular expression
  bool ignore_times = false;
  bool several_labels = false;  // the graph takes them
};

/// Says on the console what it found, and which columns it chose.
Dataset load_dataset(const fs::path& path, const Reader& reader, const DataOptions& options = {});

/// Whether the data gives a clip several labels, or has times that leave gaps. It prints no summary, and
/// `options.several_labels` makes no difference.
bool calls_for_several_labels(const fs::path& path, const Reader& reader, const DataOptions& options);

/// Where another set's labels stand among `known`, which are those of `owner`.
std::vector<int> label_positions(const std::vector<std::string>& labels, const std::vector<std::string>& known,
                                 const std::string& owner);
Example relabelled(Example example, const std::vector<int>& positions);

}  // namespace sonoflow
