#include "engine/experiment/study.hpp"

#include "engine/data/splits.hpp"
#include "engine/support/console.hpp"

namespace sonoflow {

Study::Study(const StudyOptions& options, const Reader& reader)
    : options(options), dataset(load_dataset(options.data, reader, options.reading)) {
  if (!options.test.empty()) {
    const DataOptions columns{options.reading.file_column, options.reading.label_column};
    test =
        dataset.add_test(load_dataset(options.test, reader, fs::is_directory(options.test) ? DataOptions() : columns));
  }
  recordings = probe_all(dataset, reader);
  copies = find_copies(recordings, reader);
}

void Study::divide(std::size_t count) {
  constexpr int usual_folds = 5;
  if (options.folds == 0 && !dataset.folds.empty()) {
    folds = dataset.folds;
    description = fmt::format("the data's own {}", folds.size() > 1 ? fmt::format("{} folds", folds.size()) : "fold");
    if (!dataset.has_groups) description += ", which may be split by file: no recording groups are known";
  } else {
    group_copies(dataset, copies);
    folds = make_folds(dataset, options.folds > 0 ? options.folds : usual_folds);
    description = fmt::format("{} folds, split by {}", folds.size(), dataset.has_groups ? "group" : "file");
  }
  folds.resize(std::min(count, folds.size()));
  fold_audit = {dataset, folds, copies, options.allow_copies};
  if (test) test_audit = {dataset, {*test}, copies, options.allow_copies};
  if (!copies.empty())
    fold_audit.remarks.push_back(fmt::format("{} sound(s) are in more than one file, such as {} and {}", copies.size(),
                                             dataset.examples[copies[0][0]].path, dataset.examples[copies[0][1]].path));
  for (const Audit* audit : {&fold_audit, &test_audit}) std::ranges::for_each(audit->remarks, console::warn);
  group_copies(dataset, copies);  // for validation sets
}

}  // namespace sonoflow
