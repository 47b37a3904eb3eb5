#include "engine/experiment/split_dataset.hpp"

#include "engine/data/examples.hpp"
#include "engine/data/splits.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {

DataRequest SplitOptions::training_data() const {
  DataRequest options = reading;
  options.has_test_set = !test.empty();
  return options;
}

SplitDataset::SplitDataset(const SplitOptions& options, const Graph& graph) : options(options) {
  const Reader reader(graph.nodes[0]);
  DataRequest reading = options.training_data();
  reading.suit(graph);
  ProbedDataset development = probe_examples(load_dataset(options.data, reader, reading), reader);
  dataset = std::move(development.dataset);
  recordings = std::move(development.recordings);
  if (options.test.empty()) {
    test_description = fmt::format("the data's {} part, after training on the rest", dataset.findings.part);
  } else {
    reading.purpose = Purpose::test_set;
    const ProbedDataset held = probe_examples(load_dataset(options.test, reader, reading), reader, development.window);
    dataset.add_test(held.dataset);
    recordings.insert(recordings.end(), held.recordings.begin(), held.recordings.end());
    test_description = "the test set, after training on all of " + options.data;
  }
  if (dataset.test_count > 0) test = dataset.test_split();
  copies = find_copies(recordings, reader);
}

void SplitDataset::keep_whole() {
  std::ranges::for_each(remarks_on_copies(dataset, copies), notify::warn);
  const std::vector<std::string> leaks = test ? find_leaks(dataset, *test, copies) : std::vector<std::string>();
  if (!leaks.empty()) {
    notify::warn(fmt::format("{} test example(s) have a copy in training, which will flatter their scores: {}",
                             leaks.size(), leaks[0]));
  }
  group_copies(dataset, copies);  // for validation sets
}

void SplitDataset::divide_for_scores() {
  const Rows rows = dataset.development_rows();
  if (!dataset.marks_anomalies) return divide();
  if (test) require_both_conditions(dataset, test->held_out);
  if (!test || dataset.without_anomalies(rows) != rows) {
    require_both_conditions(dataset, rows);
    return divide();
  }
  // Folds of normal sound alone would have no score, so the test set takes their place.
  folds = {*test};
  test.reset();
  description = test_description;
  fold_audit = {dataset, folds, copies, options.allow_copies};
  std::ranges::for_each(fold_audit.remarks, notify::warn);
  group_copies(dataset, copies);  // for validation sets
}

void SplitDataset::divide(std::size_t count) {
  constexpr int usual_folds = 5;
  if (options.folds == 0 && !dataset.folds.empty()) {
    folds = dataset.folds;
    description = fmt::format("the data's own {}", folds.size() > 1 ? fmt::format("{} folds", folds.size()) : "fold");
    if (!dataset.has_groups) description += ", which may be split by file: no recording groups are known";
  } else {
    group_copies(dataset, copies);
    folds = make_folds(dataset, options.folds > 0 ? options.folds : usual_folds);
    description = fmt::format("{} folds, split by {}", folds.size(), dataset.has_groups ? "group" : "file");
    if (!dataset.has_groups) description += ": no recording groups are known";
  }
  folds.resize(std::min(count, folds.size()));
  fold_audit = {dataset, folds, copies, options.allow_copies};
  if (test) test_audit = {dataset, {*test}, copies, options.allow_copies};
  std::ranges::copy(remarks_on_copies(dataset, copies), std::back_inserter(fold_audit.remarks));
  for (const Audit* audit : {&fold_audit, &test_audit}) std::ranges::for_each(audit->remarks, notify::warn);
  // Windows that are partly unknown are only trained on.
  for (Split& fold : folds) std::erase_if(fold.held_out, [&](int row) { return dataset.examples[row].is_unknown; });
  std::erase_if(folds, [](const Split& fold) { return fold.held_out.empty(); });
  if (folds.empty()) throw Error("every held-out window holds an unknown sound, so none can be scored");
  group_copies(dataset, copies);  // for validation sets
}

}  // namespace sonoflow
