#include "engine/data/audit.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <numeric>
#include <set>

#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"

namespace sonoflow {
namespace {

std::string listing(const std::vector<std::string>& lines) {
  constexpr std::size_t most_shown = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), most_shown); ++i) text += "\n  " + lines[i];
  return lines.size() > most_shown ? text + fmt::format("\n  and {} more", lines.size() - most_shown) : text;
}

/// Of the first `length` samples; empty if those are the whole file, and silent.
std::string sound_digest(const Recording& recording, const Reader& reader, Index length) {
  const Index piece = recording.full_clip == 1 ? 1 : Index{1} << 20;  // a step that is a whole clip may be large
  length = std::min(length, recording.length);
  std::string parts = fmt::format("{} {}", recording.steps_per_second, recording.length);
  bool silent = length == recording.length;
  for (Index start = 0; start < length; start += piece) {
    const Batch samples = reader.read(recording, start, std::min(piece, length - start));
    parts += digest(bytes_of(samples.all().data, samples.size()));
    silent = silent && std::all_of(samples.all().data, samples.all().data + samples.size(), std::logical_not());
  }
  return silent ? "" : digest(parts);
}

/// The sets of `rows` whose first `length` samples agree.
std::vector<Rows> alike(const std::vector<Recording>& recordings, const Reader& reader, const Rows& rows,
                        Index length) {
  // A compressed file is read once from start to end, rather than again for each stretch.
  std::map<std::string, std::vector<std::size_t>> by_file;
  for (std::size_t i = 0; i < rows.size(); ++i) by_file[recordings[rows[i]].path].push_back(i);
  std::vector<std::vector<std::size_t>> files;
  for (auto& [path, positions] : by_file) {
    std::ranges::sort(positions, {}, [&](std::size_t i) { return recordings[rows[i]].offset; });
    files.push_back(std::move(positions));
  }
  std::vector<std::string> digests(rows.size());
  parallel_for(std::ssize(files), [&](Index file) {
    for (const std::size_t i : files[file]) {
      try {
        digests[i] = sound_digest(recordings[rows[i]], reader, length);
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", recordings[rows[i]].path, error.what()));
      }
    }
  });
  std::map<std::string, Rows> by_digest;
  for (std::size_t i = 0; i < rows.size(); ++i) by_digest[digests[i]].push_back(rows[i]);
  std::vector<Rows> sets;
  for (auto& [key, members] : by_digest) {
    std::ranges::sort(members);
    if (!key.empty() && members.size() > 1) sets.push_back(members);
  }
  std::ranges::sort(sets);
  return sets;
}

std::vector<Rows> same_sounds(const std::vector<Recording>& recordings, const Reader& reader) {
  // Only files that start alike are decoded in full.
  Rows all(recordings.size()), suspects;
  std::iota(all.begin(), all.end(), 0);
  for (const Rows& rows : alike(recordings, reader, all, 1024))
    suspects.insert(suspects.end(), rows.begin(), rows.end());
  return alike(recordings, reader, suspects, INT64_MAX);
}

/// All rows of the files that are copies of each other, whichever stretches of them the rows are.
std::vector<Rows> copies_with_stretches(const std::vector<Recording>& recordings, const Reader& reader) {
  if (std::ranges::none_of(recordings, [](const Recording& each) { return each.stretch.has_value(); })) return {};
  std::map<std::string, Rows> by_file;
  for (int row = 0; row < std::ssize(recordings); ++row) by_file[recordings[row].path].push_back(row);
  std::vector<Recording> files;
  for (const auto& [path, rows] : by_file) {
    Recording whole = recordings[rows[0]];
    whole.stretch.reset();
    files.push_back(reader.replan(whole));
  }
  std::vector<Rows> copies;
  for (const Rows& same : same_sounds(files, reader)) {
    Rows& rows = copies.emplace_back();
    for (const int file : same) std::ranges::copy(by_file[files[file].path], std::back_inserter(rows));
    std::ranges::sort(rows);
  }
  return copies;
}

/// Two files among these copies that give the same stretch different labels, if there are such.
std::optional<std::string> conflict_among(const Dataset& dataset, const Rows& same) {
  std::map<std::pair<double, double>, const Example*> firsts;  // by their stretch
  for (const int row : same) {
    const Example& example = dataset.examples[row];
    if (example.is_unknown) continue;
    const Span span = example.span.value_or(Span());
    const Example& first = *firsts.try_emplace({span.start, span.end}, &example).first->second;
    if (first.path != example.path && (first.labels != example.labels || first.number != example.number))
      return fmt::format("{} and {}", first.path, example.path);
  }
  return std::nullopt;
}

std::set<std::string> absent_labels(const Dataset& dataset, const Rows& rows) {
  std::set<std::string> absent(dataset.labels.begin(), dataset.labels.end());
  for (const int row : rows) {
    for (const int label : dataset.examples[row].labels) absent.erase(dataset.labels[label]);
  }
  return absent;
}

}  // namespace

std::vector<Recording> probe_all(const Dataset& dataset, const Reader& reader) {
  std::vector<std::string> paths;
  std::map<std::string, std::size_t> positions;
  for (const Example& example : dataset.examples) {
    if (positions.try_emplace(example.path, paths.size()).second) paths.push_back(example.path);
  }
  const std::vector<Recording> recordings = reader.probe(paths);
  std::vector<std::string> failures;
  for (const Recording& recording : recordings) {
    if (!recording.error.empty()) failures.push_back(recording.path + ": " + recording.error);
    for (const std::string& remark : recording.remarks) notify::warn(recording.path + ": " + remark);
  }
  if (!failures.empty())
    throw Error(fmt::format("{} of {} files cannot be read:{}", failures.size(), recordings.size(), listing(failures)));
  std::vector<Recording> by_row;
  for (const Example& example : dataset.examples) by_row.push_back(recordings[positions[example.path]]);
  return by_row;
}

std::vector<Rows> find_copies(const std::vector<Recording>& recordings, const Reader& reader) {
  const std::vector<Rows> of_files = copies_with_stretches(recordings, reader);
  std::vector<int> set_of(recordings.size(), -1);
  for (int set = 0; set < std::ssize(of_files); ++set) {
    for (const int row : of_files[set]) set_of[row] = set;
  }
  std::vector<Rows> copies = same_sounds(recordings, reader);
  std::erase_if(copies, [&](const Rows& same) {
    return std::ranges::all_of(same, [&](int row) { return set_of[row] >= 0 && set_of[row] == set_of[same[0]]; });
  });
  copies.insert(copies.end(), of_files.begin(), of_files.end());
  return copies;
}

void group_copies(Dataset& dataset, const std::vector<Rows>& copies) {
  boost::disjoint_sets_with_storage<> sets(dataset.examples.size());
  std::map<std::string, int> first_of_group, first_of_name;
  const Rows rows = dataset.development_rows();
  for (const int row : rows) {
    const Example& example = dataset.examples[row];
    sets.union_set(row, first_of_group.try_emplace(example.group, row).first->second);
    sets.union_set(row, first_of_name.try_emplace(fs::path(example.path).replace_extension(), row).first->second);
  }
  for (const Rows& same : copies) {
    for (const int row : same) {
      if (row < std::ssize(rows)) sets.union_set(row, same[0]);
    }
  }
  for (const int row : rows) dataset.examples[row].group = dataset.examples[sets.find_set(row)].group;
}

std::vector<std::string> remarks_on_copies(const Dataset& dataset, const std::vector<Rows>& copies) {
  Occurrences found;
  for (const Rows& same : copies) {
    if (const std::optional<std::string> conflict = conflict_among(dataset, same)) {
      found.add("sound(s) are in more than one file, with labels that conflict", *conflict);
    } else {
      found.add("sound(s) are in more than one file",
                fmt::format("{} and {}", dataset.examples[same.front()].path, dataset.examples[same.back()].path));
    }
  }
  return found.lines();
}

std::vector<std::string> find_leaks(const Dataset& dataset, const Split& split, const std::vector<Rows>& copies) {
  const auto trains = [&](int row) { return std::ranges::binary_search(split.training, row); };
  std::vector<std::string> leaks;
  for (const int row : split.held_out) {
    if (trains(row)) leaks.push_back(fmt::format("{}: {} is in both lists", split.title(), dataset.examples[row].path));
  }
  for (const Rows& same : copies) {
    const auto trained = std::ranges::find_if(same, trains);
    for (const int row : trained != same.end() ? same : Rows()) {
      if (trains(row) || !std::ranges::binary_search(split.held_out, row)) continue;
      leaks.push_back(fmt::format("{} has {}, and trains on {}", split.title(), dataset.examples[row].path,
                                  dataset.examples[*trained].path));
    }
  }
  return leaks;
}

Audit::Audit(const Dataset& dataset, const std::vector<Split>& splits, const std::vector<Rows>& copies,
             bool allow_copies) {
  std::vector<std::string> leaks;
  std::set<std::string> shared;
  std::vector<int> times_tested(dataset.examples.size());
  for (const Split& split : splits) {
    if (split.training.empty()) throw Error("the data has only one fold, so nothing is left to train on");
    std::ranges::copy(find_leaks(dataset, split, copies), std::back_inserter(leaks));
    std::set<std::string> trained_groups;
    for (const int row : split.training) trained_groups.insert(dataset.examples[row].group);
    for (const int row : split.held_out) {
      ++times_tested[row];
      if (dataset.has_groups && trained_groups.contains(dataset.examples[row].group))
        shared.insert(dataset.examples[row].group);
    }
    for (const auto& [rows, side] : {std::pair(&split.training, "training"), {&split.held_out, "test"}}) {
      std::set<std::string> absent = absent_labels(dataset, *rows);
      if (dataset.marks_anomalies && rows == &split.training) absent.erase(anomaly_labels[anomalous_sound]);
      if (!absent.empty())
        remarks.push_back(fmt::format("{} has no {} files of {}", split.title(), side, fmt::join(absent, ", ")));
    }
  }
  if (!leaks.empty() && !allow_copies) {
    leaks.erase(std::ranges::unique(leaks).begin(), leaks.end());  // of a file's stretches
    throw Error(fmt::format("the same audio is in both training and test; remove the copies, or pass --allow-copies:{}",
                            listing(leaks)));
  }
  if (!leaks.empty()) remarks.push_back(fmt::format("{} test files have a copy in training", leaks.size()));
  shared_groups = std::ssize(shared);
  if (shared_groups > 0) {
    remarks.push_back(
        fmt::format("{} recording group(s) are in both training and test; the split is used as given", shared_groups));
  }
  const auto repeated = std::ranges::count_if(times_tested, [](int times) { return times > 1; });
  const auto untested = std::ranges::count(times_tested, 0) - dataset.test_count;
  if (splits.size() > 1 && repeated + untested > 0) {
    remarks.push_back(fmt::format("the folds test {} files more than once, and {} never", repeated, untested));
  }
}

}  // namespace sonoflow
