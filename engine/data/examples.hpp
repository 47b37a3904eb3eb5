// From a table's rows to the examples that a classifier learns from.
#pragma once

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// A data set and, for each of its examples, the file or the stretch of it.
struct ProbedDataset {
  Dataset dataset;
  std::vector<Recording> recordings;
  double window = 0;  // seconds, if files were cut
};

/// Prints what was understood of the data. Throws one error that names the files that cannot be read, or a time far
/// past its file's end.
///
/// With several labels, rows of one file become one example. If they have times, the file is instead
/// cut into windows of the reader's clip, each with the labels that it overlaps, and so perhaps none.
/// Windows with an unknown sound in them are left out, unless their other frames can be trained on.
/// For frame targets, files with times are cut so with one label too. Each window lists its events.
/// With no fixed clip or `window`, one holds nine events in ten, from 1 to 10 s.
ProbedDataset probe_examples(Dataset dataset, const Reader& reader, double window = 0);

/// A table of these examples, with their labels and times, that is valid as DATA and as `run`'s INPUT. It has commas
/// and a header for a `name` that ends in .csv. Otherwise it has tabs, and a header only if there are times.
std::string example_table(const Dataset& dataset, const Rows& rows, const fs::path& name);

}  // namespace sonoflow
