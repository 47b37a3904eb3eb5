// Labelled recordings: from class folders, tables, annotation tables or a published data set.
#pragma once

#include <array>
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

/// A marked stretch of a recording, in seconds from the start of its file.
struct Event {
  double start = 0, end = 0;
  std::vector<int> labels{};
  bool is_unknown = false;
};

/// The one label of a data set of numbers, and of a model that was trained on it. With a unit, it is such as
/// "value in km".
inline constexpr const char* number_label = "value";

/// The labels of a data set for a graph that finds anomalies, and their positions.
inline constexpr std::array anomaly_labels{"anomaly", "normal"};
inline constexpr int anomalous_sound = 0, normal_sound = 1;

struct Example {
  std::string path;
  std::vector<int> labels{};  // among the data set's, in order
  std::string group{};        // examples of one recording share it; else the path
  std::optional<Span> span{};
  /// Marked, but with a blank label. After `probe_examples`, only a window for frame targets may be so, in part.
  bool is_unknown = false;
  std::optional<double> number{};  // in a data set of numbers
  std::vector<Event> events{};     // that a window overlaps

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

/// Data with a training and a test part gives only the test part, unless it is for training.
enum class Purpose : std::uint8_t {
  training,
  evaluation,
  test_set  // shares its options with the training data, so it need not have the columns that they name
};

struct Dataset {
  std::vector<Example> examples;
  std::vector<std::string> labels;  // sorted
  std::vector<Split> folds{};       // its own, which need not partition it
  bool has_groups = false;
  TargetKind targets = TargetKind::one_label;
  bool frame_targets = false;
  Purpose purpose = Purpose::training;
  int test_count = 0;                     // the last examples, which nothing may learn from
  std::vector<std::string> files_read{};  // every table and list
  std::vector<Example> events{};          // the rows that the examples were made from, if those are windows
  Findings findings{};
  bool marks_anomalies = false;  // it has `anomaly_labels`, which only choose and score; they are no targets

  bool has_classes() const { return sonoflow::has_classes(targets); }
  bool several_labels() const { return targets == TargetKind::several_labels; }
  std::vector<std::string> paths() const;
  /// All but the test examples.
  Rows development_rows() const;
  /// Those of `rows` that a graph may learn from, which is all but anomalies.
  Rows without_anomalies(Rows rows) const;
  /// Between the development rows and the test examples.
  Split test_split() const;
  /// Appends another set as test examples.
  void add_test(const Dataset& test);
};

/// What the user says about a data set, and what it is wanted for.
struct DataRequest : DataOptions {
  DataRequest(const DataOptions& options = {}) : DataOptions(options) {}

  // What the graph takes.
  TargetKind targets = TargetKind::one_label;
  bool frame_targets = false;
  bool finds_anomalies = false;
  bool has_chosen_labels = false;  // so they are classes even if they look like a quantity

  Purpose purpose = Purpose::training;
  bool has_test_set = false;  // another one, which takes the place of the data's own and may be what an option is for
  std::string normal_in_training{};  // of a model: labels, with commas, that are normal unless `normal` names others

  /// Sets what the graph takes.
  void suit(const Graph& graph);
};

/// The error for scoring a graph that takes no targets.
inline constexpr const char* nothing_to_score =
    "this graph takes no labels or numbers, so there is nothing to score it against; `sonoflow train` trains it, and "
    "--set train.validation=0.2 stops it by its loss on other recordings. To score it as a detector of "
    "anomalies, name its score in [outputs], as anomaly = \"NODE\"";

/// It prints nothing: `probe_examples` reports the findings.
Dataset load_dataset(const fs::path& path, const Reader& reader, const DataRequest& options = {});

/// Numbers if the labels look like a quantity; several labels if a clip has more than one, or if times leave gaps; and
/// otherwise one. It prints no summary, and `options.targets` makes no difference.
TargetKind suited_targets(const fs::path& path, const Reader& reader, const DataRequest& options);

/// Throws unless these rows have both normal and anomalous examples, which a score needs.
void require_both_conditions(const Dataset& dataset, const Rows& rows);

/// Where another set's labels stand among `known`, which are those of `owner`.
std::vector<int> label_positions(const std::vector<std::string>& labels, const std::vector<std::string>& known,
                                 const std::string& owner);
Example relabelled(Example example, const std::vector<int>& positions);

}  // namespace sonoflow
