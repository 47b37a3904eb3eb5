// Labels with times: Raven selection tables and Audacity label tracks beside their recordings.
#pragma once

#include "engine/data/dataset.hpp"

namespace sonoflow {

/// One row of any table, before the labels are numbered.
struct Annotation {
  Example example;
  std::vector<std::string> labels;
};

/// Nothing unless `path` is a Raven or Audacity table, or a folder with such tables beside audio
/// directly in it. A recording whose table is empty gives one annotation with no labels or times.
std::optional<std::vector<Annotation>> read_annotations(const fs::path& path, const Reader& reader,
                                                        const DataOptions& options);

/// A cell of seconds, with a point or a comma before the fraction. `origin` is for the error.
double parse_seconds(std::string cell, const std::string& origin);
/// Throws unless they are in order.
Span make_span(double start, double end, const std::string& origin);

}  // namespace sonoflow
