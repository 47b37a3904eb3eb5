// Reads any table of labels: a list of files, a Raven selection table, an Audacity track or BirdNET's results.
#pragma once

#include <set>

#include "engine/data/annotations.hpp"
#include "engine/data/audio_finder.hpp"
#include "engine/data/columns.hpp"
#include "engine/data/published.hpp"

namespace sonoflow {

struct LabelTable {
  std::vector<Annotation> rows{};  // a recording whose own table is empty has one, with no labels or times
  bool has_labels = false, has_groups = false, has_plural_heading = false;
  bool has_scores = false;  // as a model's predictions do
  bool names_files = false, has_header = false;
  std::vector<std::string> headings{};
};

/// The message for a table that gives no labels.
std::string why_unlabelled(const fs::path& path, const LabelTable& table);

/// "a" for a.txt, a.labels.txt, a.Table.1.selections.txt and a.BirdNET.results.csv: the names that the table's
/// recording may have, the likeliest first.
std::vector<std::string> recording_names(const fs::path& table);

/// One for all tables of a data set.
class LabelTableReader {
 public:
  /// Recordings that are not where a table says are searched for below `root`, or the options' audio folder.
  LabelTableReader(const fs::path& root, const Reader& reader, const DataRequest& options, Findings& findings);

  /// The recording of the table's name; empty if there is none.
  std::string recording_of(const fs::path& table);
  /// Whether a cell of this table names a recording that is there.
  bool finds(const fs::path& table, const std::string& written);

  /// One spelling for each file, which is the first that was seen.
  std::string spelling_of(const std::string& path) { return finder_.spelling_of(path); }

  /// `is_named` by the user, rather than found in a folder.
  LabelTable read(const fs::path& path, bool is_named, const std::optional<PublishedSet>& published = {});

  /// After the last table: throws if an --ignore-column was in none of them.
  void refuse_unknown_columns() const;

 private:
  /// The values that go together in two columns, from each side.
  struct Pairing {
    std::map<std::string, std::string> forward, backward;
  };

  std::vector<AudioFinder*> finders();
  AudioFinder::Paths matches(const fs::path& base, const std::string& written, bool& is_exact);
  std::string locate(const Table& table, const TableRow& row, const std::string& written, const fs::path& base,
                     const std::string& fold);
  std::optional<Table> open(const fs::path& path);
  void check_other_labels(const Table& table, const Columns& columns, std::size_t label);
  LabelTable read_rows(const Table& table, const Columns& columns, const std::string& recording,
                       const std::optional<PublishedSet>& published);

  const Reader* reader_;
  const DataRequest* options_;
  Findings* findings_;
  AudioFinder finder_, other_finder_;  // below the root, and below the options' audio folder
  std::set<std::string> ignored_columns_;
  bool has_met_namesake_ = false;  // a file of a row's name, in another folder than the row gives
  std::map<std::pair<std::string, std::string>, Pairing> pairings_;  // by the two headings
  std::unordered_map<std::string, std::string> searched_names_;      // as written, by the file that was found
};

}  // namespace sonoflow
