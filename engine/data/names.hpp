// What the names in a data set mean: the headings of columns, and the names of folders and tables.
#pragma once

#include "engine/data/cells.hpp"

namespace sonoflow {

/// In lower case: "Start Time (s)", "start_time_s" and "startTimeS" give the same three.
std::vector<std::string> words_in(const std::string& name);

enum class Meaning : std::uint8_t {
  none,
  file,
  id,  // which may be a file's name without its extension
  label,
  secondary_labels,
  start,
  end,
  duration,
  file_offset,  // Raven's: the start within its own file, in a table of several
  end_file,     // Raven's: the file in which a selection ends
  other_time,
  fold,
  part,
  other_division,
  group,
  channel,
  score,
  prediction
};

struct Heading {
  Meaning meaning = Meaning::none;
  std::size_t rank = 0;  // among headings of that meaning, the lowest is the best
  std::optional<TimeUnit> unit{};
  bool is_plural = false;      // as "labels" and "tags" are
  std::string unknown_unit{};  // such as "frames" or "mm.ss", in which a plain number cannot be read
  bool is_clock = false;       // that unit is mm:ss or hh:mm:ss, so a cell with colons can be read
};

Heading read_heading(const std::string& text);
/// Whether it is about frequencies or the calendar, and so not about times in a file.
bool names_other_axis(const std::string& heading);

/// The parts that publishers divide data sets into. What `development` and `evaluation` mean depends on the others.
enum class Part : std::uint8_t { none, training, development, validation, evaluation, test };

/// For one word, such as "train" or "val".
Part part_of_word(const std::string& word);
/// For a name that has such a word in it, such as "FSD50K.dev_audio" or "testing_list".
Part part_of_name(const std::string& name);

/// The part that a column of 0 and 1 with this heading marks, as "holdout" and "is_test" do.
Part part_of_flag_heading(const std::string& heading);

/// Whether a folder's name, such as "audio" or "data", says nothing about the recordings in it.
bool is_wrapper(const std::string& name);

/// "3" for a folder named fold3 or Fold_03; else empty.
std::string fold_of_name(const std::string& name);

}  // namespace sonoflow
