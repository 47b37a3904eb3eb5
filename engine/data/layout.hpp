// Decides where a data set's labels come from, and reads them.
#pragma once

#include "engine/data/annotations.hpp"
#include "engine/data/published.hpp"

namespace sonoflow {

/// `path` is a table or a folder. Whatever looks like labels is used, counted in the findings, or refused.
Annotations read_layout(const fs::path& path, const std::optional<PublishedSet>& published, const Reader& reader,
                        const DataRequest& options);

}  // namespace sonoflow
