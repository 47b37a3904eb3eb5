// Knowing an input again in a later run: by the file itself, however it is named.
#pragma once

#include <span>

#include "engine/storage/journal.hpp"

namespace sonoflow {

/// Fills in each entry's path, size and times. Call it before the files are read, so that a change during the run
/// shows in the next.
void stamp_inputs(std::span<JournalEntry> entries);

/// What the `sample` of a stamped input should hold; empty if the file cannot be read.
std::string sample_of(const JournalEntry& input);

inline constexpr Index no_input = -1;

/// For each earlier entry, the position in `inputs` of the same recording, or `no_input`. A file at the same place is
/// the same recording, changed or not. So is one with the same bytes that has been moved, linked, or copied along
/// with its folder, or copied under its own name and then removed. It fills in the samples that this and `is_unchanged`
/// need.
std::vector<Index> find_inputs(const std::vector<const JournalEntry*>& earlier, std::span<JournalEntry> inputs);

/// Whether an input is as it was for its earlier entry.
bool is_unchanged(const JournalEntry& earlier, const JournalEntry& input);

/// Whether the input holds other bytes than it did for its earlier entry, whose result can thus not be made again.
bool has_other_content(const JournalEntry& earlier, const JournalEntry& input);

}  // namespace sonoflow
