#include "engine/cli/options.hpp"

namespace sonoflow::cli {

const std::vector<DataOption>& text_data_options() {
  static const std::vector<DataOption> options{
      {"--file-column", &DataOptions::file_column, "NAME", "The column of files, by its heading or its number from 1"},
      {"--label-column", &DataOptions::label_column, "NAME", "The column of labels"},
      {"--fold-column", &DataOptions::fold_column, "NAME", "The column of folds"},
      {"--group-column", &DataOptions::group_column, "NAME", "The column that names each file's recording"},
      {"--split-column", &DataOptions::split_column, "NAME", "The column that says train, validation or test"},
      {"--start-column", &DataOptions::start_column, "NAME", "The column of each event's start"},
      {"--end-column", &DataOptions::end_column, "NAME", "The column of its end"},
      {"--duration-column", &DataOptions::duration_column, "NAME", "The column of its length, in place of its end"},
      {"--time-unit", &DataOptions::time_unit, "UNIT",
       "s, ms, minutes or samples (default: as the heading says, or s)"},
      {"--channel", &DataOptions::channel, "N", "Use only the rows with this value in the column of channels"},
      {"--split", &DataOptions::split, "PART", "Use only train, validation or test; or all, undivided"},
      {"--tables", &DataOptions::table_pattern, "REGEX", "In a folder, read only the tables whose paths match"},
      {"--audio-folder", &DataOptions::audio_folder, "DIR", "Where the tables' recordings are (default: beside them)"},
      {"--group", &DataOptions::group_pattern, "REGEX",
       "Take the recording from the file's name: the match, or its first (...)"}};
  return options;
}

std::string Options::reproduce(const std::string& command, const std::string& name,
                               const std::vector<std::string>& settings, std::uint64_t own_seed,
                               const std::vector<std::string>& axes) const {
  std::vector<std::string> words{"sonoflow", command, name, study.data, "-o", "results"};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  const auto add_number = [&](const char* option, std::uint64_t value) {
    if (value != 0) add(option, std::to_string(value));
  };
  for (const std::string& setting : settings) add("--set", setting);
  for (const std::string& axis : axes) add("--sweep", axis);
  for (const std::string& plugin : plugins) add("--plugins", plugin);
  add_number("--seed", own_seed);
  add_number("--folds", study.folds);
  add("--test", study.test);
  add("--init", init);
  for (const DataOption& option : text_data_options()) add(option.name, study.reading.*option.value);
  for (const std::string& column : study.reading.ignored_columns) add("--ignore-column", column);
  add_number("--class-level", study.reading.class_level);
  if (study.reading.ignore_times) words.emplace_back("--ignore-times");
  if (study.allow_copies) words.emplace_back("--allow-copies");
  return shell_line(words);
}

}  // namespace sonoflow::cli
