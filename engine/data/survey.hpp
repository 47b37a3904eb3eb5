// What each file in a data set's folder is.
#pragma once

#include "engine/data/label_table.hpp"

namespace sonoflow {

struct Survey {
  std::vector<std::string> audio;
  std::vector<std::string> tables;        // that name recordings, or have the times of events
  std::vector<std::string> empty_tables;  // which have a recording's name
  std::vector<std::string> other_texts;   // which have a recording's name, but do not look like tables
};

/// Counts all other files in `findings`. Throws if a folder is closed, or if a file looks like annotations that cannot
/// be read.
Survey survey_folder(const fs::path& folder, const Reader& reader, const DataRequest& options, LabelTableReader& tables,
                     Findings& findings);

/// A regular expression for a file's name that promises labels.
inline constexpr const char* names_of_label_tables = "meta|label|annot|truth";

/// For the end of a message about a table that was found in a folder.
inline constexpr const char* table_advice =
    "--tables REGEX chooses the tables to read, and --class-level 1 takes the classes from the folders instead";

}  // namespace sonoflow
