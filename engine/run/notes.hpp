// An input's warnings and failures, for its journal entry. Warnings that are new are shown too.
#pragma once

#include "engine/runtime/stream.hpp"
#include "engine/storage/journal.hpp"

namespace sonoflow {

/// A remark that starts like "from 1.5 to 2.5 s: " is about that stretch.
void note_warning(JournalEntry& entry, const std::string& node, const std::string& remark);

/// Of one clip or, if `clip` is null or its file could not be started, of the whole file.
void note_failure(JournalEntry& entry, const NodeError& error, const ClipResult* clip);

}  // namespace sonoflow
