// What a data set says of its recordings, before the labels are numbered.
#pragma once

#include "engine/data/dataset.hpp"
#include "engine/data/names.hpp"

namespace sonoflow {

/// A row of any table, or a file in a class folder.
struct Annotation {
  Example example;
  std::string origin{};               // the line of a table
  std::vector<std::string> labels{};  // that are certain
  std::string label_cell{};           // one label or a list of them, which only all rows together can tell
  bool is_blank = false;              // a whole file whose cell is empty: unknown with one label, none with several
  std::string fold{};
  Part part = Part::none;
};

struct Annotations {
  std::vector<Annotation> rows;
  bool has_groups = false;
  bool has_plural_heading = false;  // such as "labels"
  std::vector<std::string> files_read;
  std::string unit{};  // of labels that are numbers, if their cells name one
  Findings findings;
};

/// Moves each `label_cell` into `labels`. "a, b" is a list if anything shows that the cells are lists. If nothing
/// does, it is one only if `lists_are_expected` and there are no times.
void split_label_cells(Annotations& data, bool lists_are_expected);

/// For the rows of a table that says of each label whether it is present. A file or stretch keeps its rows with no
/// label only if nothing is present in it, and is unknown if any of its labels is.
void settle_absences(std::vector<Annotation>& rows);

/// Drops rows that say what an earlier one says, as Raven's do for each view.
void drop_repeated_rows(Annotations& data);

/// If a file or stretch has more than one label, says where.
std::optional<std::string> find_several_labels(const std::vector<Annotation>& rows);

}  // namespace sonoflow
