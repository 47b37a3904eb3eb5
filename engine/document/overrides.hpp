// How one graph file is changed: by a file that includes it, by its parameters and variants, and by --set.
#pragma once

#include "engine/document/value.hpp"

namespace sonoflow {

/// The value itself, and all within it.
std::size_t count_entries(const Value& value);

/// Tables merge key by key. A node that is given another type keeps only its input.
void merge(Value& base, const Value& change);

/// Those of --set, as one table. Of two with the same name, the later wins.
Value parse_assignments(const std::vector<std::string>& assignments);

/// Parameters first, then the variants that they choose, then the other overrides, then "$name".
void specialize(Value& document, const Value& overrides);

/// Whether the parameter `labels` is "auto". `specialize` reads that as "one".
bool has_auto_labels(const Value& document, const Value& overrides);

}  // namespace sonoflow
