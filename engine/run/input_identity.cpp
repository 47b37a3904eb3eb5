#include "engine/run/input_identity.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "engine/support/hash.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow {
namespace {

/// Then not even the file's name or permissions have been touched, so none of it need be read.
bool has_same_stamp(const JournalEntry& a, const JournalEntry& b) {
  const auto stamp_of = [](const JournalEntry& entry) {
    return FileStamp{.size = entry.size, .modified = entry.modified, .changed = entry.changed};
  };
  return a.path == b.path && stamp_of(a) == stamp_of(b);
}

std::vector<Index> find_by_path(const std::vector<const JournalEntry*>& earlier, std::span<JournalEntry> inputs) {
  std::unordered_multimap<std::string_view, Index> by_path(inputs.size());
  for (Index i = 0; i < std::ssize(inputs); ++i) by_path.emplace(inputs[i].path, i);

  std::vector<Index> found;
  for (const JournalEntry* entry : earlier) {
    // A folder that is named both by itself and through a link gives a file twice; each name has its own result.
    const auto [first, last] = by_path.equal_range(entry->path);
    const auto named =
        std::find_if(first, last, [&](const auto& each) { return inputs[each.second].file == entry->file; });
    found.push_back(first == last ? no_input : (named != last ? named : first)->second);
  }
  return found;
}

/// Reads samples only of the inputs that an earlier entry may be of, and whose stamp does not settle that.
void take_samples(const std::vector<const JournalEntry*>& earlier, const std::vector<Index>& found,
                  std::span<JournalEntry> inputs) {
  std::unordered_set<Index> sizes;
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    if (found[i] != no_input && has_same_stamp(*earlier[i], inputs[found[i]])) {
      inputs[found[i]].sample = earlier[i]->sample;
    } else {
      sizes.insert(earlier[i]->size);
    }
  }
  parallel_for(std::ssize(inputs), [&](Index i) {
    if (inputs[i].sample.empty() && sizes.contains(inputs[i].size)) inputs[i].sample = sample_of(inputs[i]);
  });
}

/// The inputs at places that no earlier entry names, by their samples.
class Newcomers {
 public:
  Newcomers(std::span<JournalEntry> inputs, const std::vector<Index>& found) : inputs_(inputs) {
    const std::unordered_set<Index> known(found.begin(), found.end());
    for (Index i = 0; i < std::ssize(inputs); ++i) {
      if (known.contains(i) || inputs[i].sample.empty()) continue;
      by_name_.emplace(name_key(inputs[i]), i);
      by_time_.emplace(time_key(inputs[i]), i);
      by_last_name_.emplace(last_name_key(inputs[i]), i);
    }
  }

  /// Gives entries of one file the same answer.
  Index find(const JournalEntry& entry) {
    const auto [answer, is_new] = answers_.try_emplace(entry.path + entry.sample, no_input);
    if (is_new) answer->second = search(entry);
    return answer->second;
  }

 private:
  static std::string name_key(const JournalEntry& entry) { return entry.sample + entry.file; }
  static std::string last_name_key(const JournalEntry& entry) {
    return entry.sample + fs::path(entry.path).filename().string();
  }
  static std::string time_key(const JournalEntry& entry) { return entry.sample + std::to_string(entry.modified); }

  Index search(const JournalEntry& entry) {
    if (const auto named = by_name_.find(name_key(entry)); named != by_name_.end()) return named->second;

    const Index twin = take_twin(by_time_, time_key(entry), entry);
    return twin != no_input ? twin : take_twin(by_last_name_, last_name_key(entry), entry);
  }

  Index take_twin(std::multimap<std::string, Index>& candidates, const std::string& key, const JournalEntry& entry) {
    for (auto twin = candidates.lower_bound(key); twin != candidates.end() && twin->first == key;) {
      // While the earlier file is still there, a copy of it is a recording of its own.
      std::error_code error;
      if (fs::exists(entry.path, error) && !fs::equivalent(entry.path, inputs_[twin->second].path, error)) break;
      const Index input = twin->second;
      twin = candidates.erase(twin);
      if (taken_.insert(input).second) return input;
    }
    return no_input;
  }

  std::span<JournalEntry> inputs_;
  std::unordered_map<std::string, Index> by_name_, answers_;
  std::multimap<std::string, Index> by_time_, by_last_name_;
  std::unordered_set<Index> taken_;
};

}  // namespace

void stamp_inputs(std::span<JournalEntry> entries) {
  std::string_view folder;
  std::string real_folder;  // with its last slash
  for (JournalEntry& entry : entries) {
    const std::size_t name_start = entry.file.rfind('/') + 1;
    const std::string_view own_folder = std::string_view(entry.file).substr(0, name_start);
    if (real_folder.empty() || own_folder != folder) {
      folder = own_folder;
      real_folder = real_path(std::string(folder) + '_');
      real_folder.pop_back();
    }
    entry.path = real_folder + entry.file.substr(name_start);
  }
  parallel_for(std::ssize(entries), [&](Index i) {
    const FileStatus status = file_status(entries[i].file).value_or(FileStatus{.size = JournalEntry::missing});
    entries[i].size = status.size;
    entries[i].modified = status.modified;
    entries[i].changed = status.changed;
  });
}

std::string sample_of(const JournalEntry& input) {
  constexpr Index stretches = 3, stretch_bytes = 1024;  // at the start, the middle and the end
  constexpr Index most_bytes_read_whole = 16384;        // one read of this many is quicker than three small ones
  const int number = open(input.file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0) return "";
  const Descriptor opened(number);
  const bool reads_whole = input.size <= most_bytes_read_whole;
  std::string whole(reads_whole ? std::max(input.size, stretch_bytes) : 0, '\0');
  if (reads_whole && pread(number, whole.data(), whole.size(), 0) < 0) return "";

  std::string bytes(stretches * stretch_bytes, '\0');
  for (Index i = 0; i < stretches; ++i) {
    const Index offset = std::max<Index>(input.size - stretch_bytes, 0) / (stretches - 1) * i;
    if (reads_whole) {
      whole.copy(&bytes[i * stretch_bytes], stretch_bytes, offset);
    } else if (pread(number, &bytes[i * stretch_bytes], stretch_bytes, offset) < 0) {
      return "";
    }
  }
  return digest(bytes + std::to_string(input.size));
}

std::vector<Index> find_inputs(const std::vector<const JournalEntry*>& earlier, std::span<JournalEntry> inputs) {
  if (earlier.empty()) return {};
  std::vector<Index> found = find_by_path(earlier, inputs);
  take_samples(earlier, found, inputs);
  if (std::ranges::count(found, no_input) == 0) return found;

  Newcomers newcomers(inputs, found);
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    if (found[i] == no_input) found[i] = newcomers.find(*earlier[i]);
  }
  return found;
}

bool is_unchanged(const JournalEntry& earlier, const JournalEntry& input) {
  return earlier.size == input.size && earlier.modified == input.modified && earlier.sample == input.sample;
}

bool has_other_content(const JournalEntry& earlier, const JournalEntry& input) {
  if (input.size == JournalEntry::missing) return false;
  const bool has_samples = !earlier.sample.empty() && !input.sample.empty();
  return earlier.size != input.size || (has_samples && earlier.sample != input.sample);
}

}  // namespace sonoflow
