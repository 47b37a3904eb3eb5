#include "engine/api/command_text.hpp"

#include "engine/support/text.hpp"

namespace sonoflow {
namespace {

/// It leaves out options that have their default.
class CommandWords {
 public:
  CommandWords(const char* command, const std::string& graph, const std::string& data)
      : words_{"sonoflow", command, graph, data, "-o", "results"} {}

  void add(const char* option, const std::string& value) {
    if (!value.empty()) words_.insert(words_.end(), {option, value});
  }
  void add_each(const char* option, const std::vector<std::string>& values) {
    for (const std::string& value : values) add(option, value);
  }
  void add_number(const char* option, std::uint64_t value) {
    if (value != 0) add(option, std::to_string(value));
  }
  void add_flag(const char* option, bool is_set) {
    if (is_set) words_.emplace_back(option);
  }
  void add_data_options(const DataOptions& reading) {
    for (const DataOption& option : text_data_options()) add(option.name, reading.*option.value);
    add_each("--ignore-column", reading.ignored_columns);
    add_number("--class-level", reading.class_level);
    add_flag("--ignore-times", reading.ignore_times);
  }

  std::string line() const { return shell_line(words_); }

 private:
  std::vector<std::string> words_;
};

}  // namespace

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
      {"--normal", &DataOptions::normal, "LABELS",
       "For a graph that finds anomalies: the labels of normal sound, with commas, or all"},
      {"--tables", &DataOptions::table_pattern, "REGEX", "In a folder, read only the tables whose paths match"},
      {"--audio-folder", &DataOptions::audio_folder, "DIR", "Where the tables' recordings are (default: beside them)"},
      {"--group", &DataOptions::group_pattern, "REGEX",
       "Take the recording from the file's name: the match, or its first (...)"}};
  return options;
}

std::string command_text(const CrossvalOptions& options, const CallOptions& call) {
  const TrainOptions& training = options.training;
  CommandWords words("crossval", training.graph, training.data);
  words.add_each("--set", training.settings);
  words.add_each("--sweep", options.sweeps);
  words.add_each("--plugins", call.plugins);
  words.add_number("--seed", training.seed);
  words.add_number("--folds", options.folds);
  words.add("--test", options.test);
  words.add("--init", training.init);
  words.add_data_options(training.reading);
  words.add_flag("--allow-copies", training.allow_copies);
  return words.line();
}

std::string command_text(const EvaluateOptions& options, const CallOptions& call) {
  CommandWords words("evaluate", options.model, options.data);
  words.add_each("--set", options.settings);
  words.add_each("--plugins", call.plugins);
  words.add_data_options(options.reading);
  return words.line();
}

}  // namespace sonoflow
