#include "engine/cli/options.hpp"

namespace sonoflow::cli {

std::string Options::reproduce(const std::string& command, const std::string& name,
                               const std::vector<std::string>& settings, std::uint64_t own_seed,
                               const std::vector<std::string>& axes) const {
  std::vector<std::string> words{"sonoflow", command, name, study.data, "-o", "results"};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty() && value != "0") words.insert(words.end(), {option, value});
  };
  for (const std::string& setting : settings) add("--set", setting);
  for (const std::string& axis : axes) add("--sweep", axis);
  for (const std::string& plugin : plugins) add("--plugins", plugin);
  add("--seed", std::to_string(own_seed));
  add("--folds", std::to_string(study.folds));
  add("--test", study.test);
  add("--init", init);
  add("--file-column", study.reading.file_column);
  add("--label-column", study.reading.label_column);
  add("--fold-column", study.reading.fold_column);
  add("--group-column", study.reading.group_column);
  add("--audio-folder", study.reading.audio_folder);
  add("--group", study.reading.group_pattern);
  if (study.reading.ignore_times) words.emplace_back("--ignore-times");
  if (study.allow_copies) words.emplace_back("--allow-copies");
  return shell_line(words);
}

}  // namespace sonoflow::cli
