#include "engine/weights/hub_cache.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <random>

#include "engine/support/environment.hpp"
#include "engine/weights/sha256.hpp"

namespace sonoflow {
namespace {

/// Empty if there is no such file.
std::string first_word_of(const fs::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

}  // namespace

fs::path hub_home() { return folder_from("HF_HOME", user_cache_folder() / "huggingface"); }

fs::path unique_beside(const fs::path& path) {
  std::random_device random;
  return fmt::format("{}.sonoflow-{:x}{:x}", path.string(), random(), random());
}

bool is_revision(const std::string& text) { return is_hexadecimal(text, 40); }

HubCache::HubCache(const std::string& name, std::string file)
    : folder_(folder_from("HF_HUB_CACHE", folder_from("HUGGINGFACE_HUB_CACHE", hub_home() / "hub")) /
              ("models--" + boost::replace_all_copy(name, "/", "--"))),
      file_(std::move(file)) {}

std::string HubCache::main_revision() const {
  const std::string revision = first_word_of(folder_ / "refs/main");
  return is_revision(revision) ? revision : "";
}

void HubCache::set_main_revision(const std::string& revision) const {
  if (revision != main_revision()) write_file(folder_ / "refs/main", revision);
}

std::string HubCache::stated_sha256(const std::string& revision) const {
  const fs::path link = snapshot(revision);
  std::error_code no_link;
  const fs::path target = link.parent_path() / fs::read_symlink(link, no_link);
  const bool is_blob = !no_link && fs::equivalent(target.parent_path(), folder_ / "blobs", no_link);
  const std::string stated = is_blob ? target.filename().string() : first_word_of(note(revision));
  return is_sha256(stated) ? stated : "";
}

void HubCache::add_snapshot(const std::string& revision, const std::string& sha256) const {
  const fs::path link = snapshot(revision);
  make_folder_of(link);
  const fs::path new_link = unique_beside(link);
  std::error_code no_links;
  fs::create_symlink(blob(sha256).lexically_relative(link.parent_path()), new_link, no_links);
  if (no_links) note_sha256(revision, sha256);
  fs::rename(no_links ? blob(sha256) : new_link, link);
}

void HubCache::note_sha256(const std::string& revision, const std::string& sha256) const {
  write_file(note(revision), sha256);
}

}  // namespace sonoflow
