#include "engine/storage/own_files.hpp"

#include <boost/json.hpp>
#include <fstream>
#include <ranges>

#include "engine/storage/own_results.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

namespace json = boost::json;

/// Each further line is a JSON list of a job, a file's name and the digest of its bytes.
constexpr std::string_view first_line = R"({"sonoflow_files":1})";

/// Removes the folders between a removed file and `top` that are now empty.
void remove_empty_folders(const fs::path& top, const fs::path& name) {
  std::error_code not_empty;
  for (fs::path folder = name.parent_path(); !folder.empty() && !not_empty; folder = folder.parent_path()) {
    if (fs::is_symlink(top / folder)) return;
    fs::remove(top / folder, not_empty);
  }
}

}  // namespace

OwnFiles OwnFiles::in(const fs::path& folder, std::string job, OutputGuard& guard) {
  return {folder / ".sonoflow-files", std::move(job), guard};
}

OwnFiles OwnFiles::at(const fs::path& file, std::string job, OutputGuard& guard) {
  OwnFiles files(hidden_beside(file, ".sonoflow-files"), std::move(job), guard);
  files.reserve({file});
  return files;
}

OwnFiles::OwnFiles(fs::path record, std::string job, OutputGuard& guard)
    : record_(std::move(record)), folder_(record_.parent_path()), job_(std::move(job)), guard_(&guard) {
  std::ifstream lines(record_);
  std::string line;
  const bool is_record = std::getline(lines, line) && line == first_line;
  guard.require(record_, is_record ? Provenance::own() : Provenance::foreign());

  json::parse_options options;
  options.allow_invalid_utf8 = true;  // a file's name may be any bytes
  while (is_record && std::getline(lines, line)) {
    boost::system::error_code error;
    const auto cells = json::try_value_to<std::array<std::string, 3>>(json::parse(line, error, {}, options));
    if (!cells) continue;  // a kill cut it short, so its file was never written
    const auto& [its_job, name, its_digest] = *cells;
    const fs::path path = name;
    if (path.is_relative() && std::ranges::count(path, "..") == 0) earlier_.insert({name, {its_job, name, its_digest}});
  }
}

std::string OwnFiles::name_of(const fs::path& file) const { return file.lexically_proximate(folder_); }

Provenance OwnFiles::provenance_of(const std::string& name) const {
  const auto [first, last] = earlier_.equal_range(name);
  if (first == last) return Provenance::foreign();
  const std::string content = digests_of(folder_ / name, Scrutiny::whole).content;
  const auto found = std::find_if(first, last, [&](const auto& each) { return each.second.digest == content; });
  if (found == last) return Provenance::changed();
  if (found->second.job != job_) return Provenance::other_job(found->second.job);
  return reserved_.contains(name) ? Provenance::own() : Provenance::other_results("an earlier result");
}

void OwnFiles::reserve(const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    guard_->claim(file);
    reserved_.insert(name_of(file));
  }
  for (const std::string& name : reserved_) guard_->require(folder_ / name, provenance_of(name));
  for (const std::string& name : std::views::keys(earlier_)) {
    if (!reserved_.contains(name)) guard_->require(folder_ / name, provenance_of(name));
  }
  if (std::error_code error; files.size() == 1 && fs::is_other(files[0], error)) return;
  const OutputFile trial(record_);
}

void OwnFiles::remove_earlier() {
  // Someone may have edited one while the command worked, so all are looked at again before any goes.
  for (const std::string& name : std::views::keys(earlier_)) guard_->require(folder_ / name, provenance_of(name));
  for (const std::string& name : std::views::keys(earlier_)) {
    const fs::path file = folder_ / name;
    const bool is_written_through = reserved_.contains(name) && fs::is_symlink(file);
    if (!is_written_through && fs::is_regular_file(file) && fs::remove(file)) remove_empty_folders(folder_, name);
  }
  write_file(record_, std::string(first_line) + '\n');
}

void OwnFiles::add_to_record(const Written& written) const {
  std::ofstream record(record_, std::ios::app);
  record << json::serialize(json::array{written.job, written.name, written.digest}) << '\n';
  if (!record.flush()) fail_to_write(record_);
}

void OwnFiles::write(const fs::path& file, std::string_view bytes) {
  if (std::error_code error; fs::is_other(file, error)) return write_file(file, bytes);  // a pipe needs no record
  if (!std::exchange(has_begun_, true)) remove_earlier();
  const std::string name = name_of(file);
  guard_->require(file, provenance_of(name));
  add_to_record({job_, name, digest(bytes)});
  write_file(file, bytes);
}

}  // namespace sonoflow
