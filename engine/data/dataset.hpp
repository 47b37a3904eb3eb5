// Labelled recordings: from class folders, tables, annotation tables or a published data set.
#pragma once

#include <sonoflow/data_options.hpp>

#include "engine/data/findings.hpp"
#include "engine/runtime/reader.hpp"

namespace sonoflow {

/// Seconds in a file.
struct Span {
  double start = 0, end = 0;
  std::string origin{};     // the line of a table
  bool in_samples = false;  // until the file's rate is known
  bool runs_on = false;     // into the next file of a sequence, so it may end well after this one
};

struct Example {
  std::string path;
  std::vector<int> labels{};  // among the data set's, in order; just one unless it has `several_labels`
  std::string group{};        // examples of one recording share it; else the path
  std::optional<Span> span{};
  bool is_unknown = false;  // marked, but with a blank label; `probe_examples` leaves no such example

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
  std::vector<Example> events{};          // the rows that the examples were made from, if those are windows
  Findings findings{};

  std::vector<std::string> paths() const;
  /// All but the test examples.
  Rows development_rows() const;
  /// Between the development rows and the test examples.
  Split test_split() const;
  /// Appends another set as test examples.
  void add_test(const Dataset& test);
};

/// Data with a training and a test part gives only the test part, unless it is for training.
enum class Purpose : std::uint8_t {
  training,
  evaluation,
  test_set  // shares its options with the training data, so it need not have the columns that they name
};

/// What the user says about a data set, and what it is wanted for.
struct DataRequest : DataOptions {
  DataRequest(const DataOptions& options = {}) : DataOptions(options) {}

  bool several_labels = false;  // the graph takes them
  Purpose purpose = Purpose::training;
  bool has_test_set = false;  // another one, which takes the place of the data's own and may be what an option is for
};

/// It prints nothing: `probe_examples` reports the findings.
Dataset load_dataset(const fs::path& path, const Reader& reader, const DataRequest& options = {});

/// Whether the data gives a clip several labels, or has times that leave gaps. It prints no summary, and
/// `options.several_labels` makes no difference.
bool calls_for_several_labels(const fs::path& path, const Reader& reader, const DataRequest& options);

/// Where another set's labels stand among `known`, which are those of `owner`.
std::vector<int> label_positions(const std::vector<std::string>& labels, const std::vector<std::string>& known,
                                 const std::string& owner);
Example relabelled(Example example, const std::vector<int>& positions);

}  // namespace sonoflow
