#include "engine/data/audit.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <numeric>
#include <set>

#include "engine/support/console.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

std::string listing(const std::vector<std::string>& lines) {
  constexpr std::size_t most_shown = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), most_shown); ++i) text += "\n  " + lines[i];
  return lines.size() > most_shown ? text + fmt::format("\n  and {} more", lines.size() - most_shown) : text;
}

/// Of the first `length` samples; empty if those are the whole file, and silent.
std::string sound_digest(Recording recording, const Reader& reader, Index length) {
  constexpr Index piece = Index{1} << 20;
  length = std::min(length, recording.layout.length);
  recording.layout.clip_length = std::min(length, piece);
  std::string parts = fmt::format("{} {}", recording.layout.rate, recording.layout.length);
  bool silent = length == recording.layout.length;
  for (Index clip = 0; clip < ceil_div(length, piece); ++clip) {
    const Batch samples = reader.read(recording, clip);
    parts += digest(bytes_of(samples.all().data, samples.size()));
    silent = silent && std::all_of(samples.all().data, samples.all().data + samples.size(), std::logical_not());
  }
  return silent ? "" : digest(parts);
}

/// The sets of `rows` whose first `length` samples agree.
std::vector<Rows> alike(const std::vector<Recording>& recordings, const Reader& reader, const Rows& rows,
                        Index length) {
  std::vector<std::string> digests(rows.size());
  parallel_for(std::ssize(rows), [&](Index i) {
    try {
      digests[i] = sound_digest(recordings[rows[i]], reader, length);
    } catch (const Error& error) {
      throw Error("{}: {}", recordings[rows[i]].path, error.what());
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

/// A line for each held-out file whose audio is also trained on.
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
    for (const std::string& remark : recording.remarks) console::warn(recording.path + ": " + remark);
  }
  if (!failures.empty())
    throw Error("{} of {} files cannot be read:{}", failures.size(), recordings.size(), listing(failures));
  std::vector<Recording> by_row;
  for (const Example& example : dataset.examples) by_row.push_back(recordings[positions[example.path]]);
  return by_row;
}

std::vector<Rows> find_copies(const std::vector<Recording>& recordings, const Reader& reader) {
  // Only files that start alike are decoded in full.
  Rows all(recordings.size()), suspects;
  std::iota(all.begin(), all.end(), 0);
  for (const Rows& rows : alike(recordings, reader, all, 1024))
    suspects.insert(suspects.end(), rows.begin(), rows.end());
  return alike(recordings, reader, suspects, INT64_MAX);
}

void group_copies(Dataset& dataset, const std::vector<Rows>& copies) {
  boost::disjoint_sets_with_storage<> sets(dataset.examples.size());
  std::map<std::string, int> first_rows;
  const Rows rows = dataset.development_rows();
  for (const int row : rows)
    sets.union_set(row, first_rows.try_emplace(dataset.examples[row].group, row).first->second);
  for (const Rows& same : copies) {
    for (const int row : same) {
      if (row < std::ssize(rows)) sets.union_set(row, same[0]);
    }
  }
  for (const int row : rows) dataset.examples[row].group = dataset.examples[sets.find_set(row)].group;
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
      if (const std::set<std::string> absent = absent_labels(dataset, *rows); !absent.empty())
        remarks.push_back(fmt::format("{} has no {} files of {}", split.title(), side, fmt::join(absent, ", ")));
    }
  }
  if (!leaks.empty() && !allow_copies) {
    throw Error("the same audio is in both training and test; remove the copies, or pass --allow-copies:{}",
                listing(leaks));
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
