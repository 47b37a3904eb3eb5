#include "engine/data/findings.hpp"

#include <fmt/format.h>

#include "engine/support/text.hpp"

namespace sonoflow {

void Occurrences::add(const std::string& kind, const std::string& example, const std::string& advice) {
  auto entry = std::ranges::find(entries_, kind, &Entry::kind);
  if (entry == entries_.end()) entry = entries_.insert(entry, {.kind = kind, .example = example, .advice = advice});
  ++entry->count;
}

std::vector<std::string> Occurrences::lines() const {
  std::vector<std::string> lines;
  for (const Entry& entry : entries_) {
    std::string& line = lines.emplace_back(fmt::format("{} {}", entry.count, entry.kind));
    line += (entry.count > 1 ? ", such as " : ": ") + entry.example;
    if (!entry.advice.empty()) line += "; " + entry.advice;
  }
  return lines;
}

void Findings::note(const std::string& line) {
  if (!contains(notes, line)) notes.push_back(line);
}

}  // namespace sonoflow
