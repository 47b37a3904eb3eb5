// What a user may say about a data set. Each field is the option of the same name in the manual's page on data.
#pragma once

#include <string>
#include <vector>

namespace sonoflow {

/// What is left empty is worked out from the data.
struct DataOptions {
  // A column is named by its heading, or by its position from 1.
  std::string file_column{};
  std::string label_column{};
  std::string fold_column{};
  std::string group_column{};
  std::string audio_folder{};   // that a table's paths start from
  std::string group_pattern{};  // --group: a regular expression that finds the recording in a file's name
  std::string start_column{};
  std::string end_column{};
  std::string duration_column{};
  std::string split_column{};
  std::vector<std::string> ignored_columns{};
  std::string time_unit{};      // s, ms, minutes or samples
  std::string channel{};        // the value in the column of channels whose rows count
  std::string split{};          // the one part to use: train, validation or test; or all, to know no parts
  std::string table_pattern{};  // --tables: a regular expression for the tables to read in a folder
  int class_level = 0;          // from 1: the folders at this depth are the classes, and tables are passed over
  bool ignore_times = false;
  std::string normal{};  // for a graph that finds anomalies: the labels of normal sound, with commas; or all
};

}  // namespace sonoflow
