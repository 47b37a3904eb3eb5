#include "engine/data/places.hpp"

#include <set>

#include "engine/data/audio_finder.hpp"
#include "engine/data/listing.hpp"

namespace sonoflow {
namespace {

bool is_heading_of_places(const std::string& heading) {
  static const std::vector<std::string> places =
      words_of("site folder subfolder dir directory station recorder deployment");
  std::vector<std::string> words = words_in(heading);
  if (words.size() > 1 && contains(words_of("id name code"), words.back())) words.pop_back();
  return words.size() == 1 && contains(places, words[0]);
}

[[noreturn]] void refuse_place(const Table& table, std::size_t column, const PlacedRow& placed,
                               const std::string& rival) {
  throw Error(fmt::format(
      "{}: its {} is \"{}\", but the only file found for it is {}, which belongs to \"{}\". Put the missing audio in a "
      "folder of that name, or pass --ignore-column {} if the column does not say where files lie",
      table.origin(*placed.row), table.heading(column), placed.row->cells[column], placed.path, rival,
      shell_line({table.heading(column)})));
}

/// One file cannot be in two places.
void refuse_shared_files(const Table& table, std::size_t column, const std::vector<PlacedRow>& rows) {
  std::unordered_map<std::string_view, std::string> places;
  for (const PlacedRow& placed : rows) {
    const std::string& place = placed.row->cells[column];
    if (is_missing(place)) continue;
    const std::string& first = places.try_emplace(placed.path, place).first->second;
    if (place != first && plain_name(place) != plain_name(first)) refuse_place(table, column, placed, first);
  }
}

/// For each row, the folders between the table and the row's file that the row's path does not state.
std::vector<std::vector<std::string>> unstated_folders(const Table& table, std::size_t path_column,
                                                       const std::vector<PlacedRow>& rows) {
  const fs::path table_folder = absolute_normal(table.path()).parent_path();
  std::vector<std::vector<std::string>> all;
  for (const PlacedRow& placed : rows) {
    const std::vector<std::string> stated = components_of(placed.row->cells[path_column]);
    const fs::path folder = absolute_normal(placed.path).parent_path().lexically_relative(table_folder);
    std::erase_if(all.emplace_back(components_of(folder)),
                  [&](const std::string& name) { return contains(stated, name); });
  }
  return all;
}

/// A row's file must not lie in the folder of another row's place, unless its own place is in the path too.
void refuse_foreign_folders(const Table& table, std::size_t column, const std::vector<PlacedRow>& rows,
                            const std::vector<std::vector<std::string>>& folders) {
  std::set<std::string> places;  // that some row's file does lie in
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (folders[i].empty()) continue;
    const std::string place = folded(rows[i].row->cells[column]);
    if (contains(folders[i], place) && !is_wrapper(place)) places.insert(place);
  }
  for (std::size_t i = 0; i < rows.size() && !places.empty(); ++i) {
    const std::string& place = rows[i].row->cells[column];
    if (is_missing(place) || contains(folders[i], folded(place))) continue;
    const auto rival = std::ranges::find_if(folders[i], [&](const std::string& name) { return places.contains(name); });
    if (rival != folders[i].end()) refuse_place(table, column, rows[i], *rival);
  }
}

/// A column that repeats some labels, as a second opinion does, may name class folders without saying where a file
/// lies.
bool may_name_folders(const Table& table, const Columns& columns, std::size_t column) {
  const Meaning meaning = columns.headings[column].meaning;
  if (table.heading(column).empty() || (meaning != Meaning::none && meaning != Meaning::group)) return false;
  return std::ranges::none_of(table.rows(), [&](const TableRow& row) {
    return columns.label && !row.cells[column].empty() && row.cells[column] == row.cells[*columns.label];
  });
}

}  // namespace

void refuse_other_places(const Table& table, const Columns& columns, const std::vector<PlacedRow>& rows) {
  std::vector<std::size_t> candidates = columns.unused;
  if (columns.group) candidates.push_back(*columns.group);
  std::erase_if(candidates, [&](std::size_t column) { return !may_name_folders(table, columns, column); });
  if (!columns.file || candidates.empty()) return;
  const std::vector<std::vector<std::string>> folders = unstated_folders(table, *columns.file, rows);
  for (const std::size_t column : candidates) {
    refuse_foreign_folders(table, column, rows, folders);
    if (is_heading_of_places(table.heading(column))) refuse_shared_files(table, column, rows);
  }
}

}  // namespace sonoflow
