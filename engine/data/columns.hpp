// The part that each column of a table plays.
#pragma once

#include "engine/data/dataset.hpp"
#include "engine/data/names.hpp"
#include "engine/data/table.hpp"

namespace sonoflow {

using Column = std::optional<std::size_t>;

/// What is known of a table from outside it.
struct TableContext {
  const DataRequest& options;
  const Reader& reader;
  bool is_named = false;       // by the user, rather than found in a folder
  bool is_dcase = false;       // with no header, its last column is the recording
  bool has_recording = false;  // one of the table's own name, so it needs no column of files
};

struct Columns {
  Column file, label, secondary_labels, fold, part, group, channel, score;
  Column presence;  // 0 where the row's label is absent
  Column start, end, duration, file_offset, end_file;
  std::vector<std::size_t> one_hot;       // in place of `label`: a column of 0 and 1 for each class
  std::vector<std::size_t> other_labels;  // unused, which is right only if they say what `label` says
  std::vector<std::size_t> unused;        // other than those that the options pass over
  std::vector<Heading> headings;          // of all columns
  std::string description;

  bool has_labels() const { return label || !one_hot.empty(); }
  bool has_times() const { return start.has_value(); }
};

/// How a table of labels starts: with known headings, the name of a recording, or two times.
TableClues label_table_clues(const DataRequest& options, const Reader& reader);

/// The first column whose first row names audio by its extension.
Column column_of_audio(const Table& table, const Reader& reader);

/// Throws if a column looks like a time, an absence or a division of the data and is not used, naming the option
/// that settles it.
Columns choose_columns(const Table& table, const TableContext& context);

}  // namespace sonoflow
