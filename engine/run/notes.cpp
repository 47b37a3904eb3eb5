#include "engine/run/notes.hpp"

#include <array>

#include "engine/run/writer.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {

void note_warning(JournalEntry& entry, const std::string& node, const std::string& remark) {
  Note note{.node = node, .cause = remark};
  std::array<char, 32> start{}, end{};
  int prefix_length = 0;
  if (std::sscanf(remark.c_str(), "from %31[0-9.] to %31[0-9.] s: %n", start.data(), end.data(), &prefix_length) == 2 &&
      prefix_length > 0) {
    note = {.start = start.data(), .end = end.data(), .node = node, .cause = remark.substr(prefix_length)};
  }
  const auto is_same = [&](const Note& other) { return other.cause == note.cause && other.start == note.start; };
  if (std::ranges::any_of(entry.notes, is_same)) return;
  entry.notes.push_back(note);
  notify::warn(entry.file + ": " + remark);
}

void note_failure(JournalEntry& entry, const NodeError& error, const ClipResult* clip) {
  constexpr std::size_t most_notes = 1000;  // for one file; further failures widen the last

  Note note{.failed = true, .node = error.node, .cause = error.cause};
  if (clip != nullptr && clip->spec != nullptr) {
    note.start = seconds_text(clip->first_sample, *clip->recording);
    note.end = seconds_text(clip->end_sample, *clip->recording);
  }
  Note* last = entry.notes.empty() || !entry.notes.back().failed ? nullptr : &entry.notes.back();
  if (last != nullptr && (entry.notes.size() >= most_notes || (last->cause == note.cause && last->end == note.start))) {
    last->end = note.end;
  } else {
    entry.notes.push_back(note);
  }
}

}  // namespace sonoflow
