#include "engine/weights/hub.hpp"

#include <boost/interprocess/sync/file_lock.hpp>
#include <fstream>
#include <mutex>

#include "engine/document/document.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/text.hpp"
#include "engine/weights/http.hpp"
#include "engine/weights/hub_cache.hpp"
#include "engine/weights/sha256.hpp"

namespace sonoflow {
namespace {

bool is_on(const char* variable) { return contains(words_of("1 on yes true"), lower_case(environment(variable))); }

/// The variable that forbids using the network; empty if none does.
std::string offline_variable() {
  const char* variable = environment("HF_HUB_OFFLINE").empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE";
  return is_on(variable) ? variable : "";
}

/// From where huggingface_hub looks for it; empty if there is none.
std::string access_token() {
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  std::string token;
  for (const char* variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (std::istringstream(environment(variable)) >> token) return token;
  }
  std::ifstream(folder_from("HF_TOKEN_PATH", hub_home() / "token")) >> token;
  return token;
}

http::Resource resource_of(const HubFile& hub) {
  const std::string endpoint = boost::trim_right_copy_if(environment("HF_ENDPOINT"), [](char c) { return c == '/'; });
  const std::string token = access_token();
  return {.url = fmt::format("{}/{}/resolve/{}/{}", endpoint.empty() ? "https://huggingface.co" : endpoint, hub.name,
                             hub.revision.empty() ? "main" : hub.revision, hub.file),
          .token = token,
          .advice_if_refused =
              token.empty() ? "check the name; a private or gated model needs HF_TOKEN"
                            : "check the name, and that the token in HF_TOKEN or from `hf auth login` may read it"};
}

/// With the revision and hash that the server gives. They become file names, so they are checked.
HubFile pinned(HubFile hub) {
  const http::Resource resource = resource_of(hub);
  auto headers = http::headers_of(resource);
  const std::string tag = headers[headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
  hub.sha256 = boost::trim_copy_if(tag, [](char c) { return c == '"' || c == 'W' || c == '/'; });
  if (!is_sha256(hub.sha256) || !is_revision(headers["x-repo-commit"]))
    throw Error(
        fmt::format("the server gives no SHA-256 and revision for {}, so the file could not be checked", resource.url));
  hub.revision = headers["x-repo-commit"];
  return hub;
}

/// Waits for the lock. Gives nothing where the file system has no locks, as on some clusters.
std::optional<boost::interprocess::file_lock> take_lock(const fs::path& path) {
  if (!std::ofstream(path, std::ios::app)) return std::nullopt;
  try {
    boost::interprocess::file_lock lock(path.c_str());
    lock.lock();
    return lock;
  } catch (const boost::interprocess::interprocess_exception&) {
    return std::nullopt;
  }
}

/// Completes `partial` and, if its hash is right, renames it to `blob`. A link of that name is replaced, not followed.
void fetch(const HubFile& hub, const fs::path& partial, const fs::path& blob) {
  http::resume(resource_of(hub), partial, hub.name);
  if (const std::string found = sha256_of(partial); found != hub.sha256) {
    fs::remove(partial);
    throw Error(fmt::format("the download of {} has SHA-256 {}, not {}, and was removed; try again", hub.name, found,
                            hub.sha256));
  }
  fs::rename(partial, blob);
}

/// Without a lock, no other process may share the partial file, and so none could resume it.
void fetch_alone(const HubFile& hub, const fs::path& blob) {
  const fs::path partial = unique_beside(blob);
  try {
    fetch(hub, partial, blob);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw;
  }
}

bool is_intact(const HubCopy& copy) { return fs::is_regular_file(copy.path) && !copy.is_damaged(); }

/// `hub` has a revision and a hash.
HubCopy store(const HubFile& hub, const HubCache& cache) {
  static std::mutex among_threads;  // which a POSIX lock does not tell apart
  const std::scoped_lock turn(among_threads);
  const HubCopy blob{cache.blob(hub.sha256), hub.sha256};
  const HubCopy snapshot{cache.snapshot(hub.revision), hub.sha256};
  make_folder_of(blob.path);
  // The lock has a file of its own, since closing any handle of a file ends a POSIX lock on it.
  const auto lock = take_lock(blob.path.string() + ".sonoflow-lock");
  if (is_intact(snapshot)) return snapshot;
  if (!is_intact(blob)) {
    notify::note(fmt::format("downloading {} into {}", hub.name, cache.folder().string()));
    if (lock) {
      fetch(hub, blob.path.string() + ".sonoflow-partial", blob.path);
    } else {
      fetch_alone(hub, blob.path);
    }
  }
  cache.add_snapshot(hub.revision, hub.sha256);
  return snapshot;
}

}  // namespace

bool HubCopy::is_damaged() const { return !expected_sha256.empty() && remembered_sha256(path) != expected_sha256; }

std::optional<HubCopy> HubFile::find_copy() const {
  const HubCache cache(name, file);
  const std::string main = cache.main_revision();
  if (sha256.empty()) {
    if (main.empty() || !fs::is_regular_file(cache.snapshot(main))) return std::nullopt;
    return HubCopy{cache.snapshot(main), cache.stated_sha256(main)};
  }
  std::optional<HubCopy> damaged;
  for (const fs::path& path : {cache.snapshot(revision), cache.blob(sha256)}) {
    HubCopy copy{path, sha256};
    if (is_intact(copy)) return copy;
    if (fs::is_regular_file(path)) damaged = copy;
  }
  // A later revision often has the same file; if it has another, that is no damage.
  if (HubCopy later{cache.snapshot(main), sha256}; !main.empty() && is_intact(later)) return later;
  return damaged;
}

std::optional<HubCopy> HubFile::examine_copy() const {
  std::optional<HubCopy> copy = find_copy();
  if (!copy) return copy;
  forget_sha256(copy->path);
  if (!copy->expected_sha256.empty()) return copy;
  if (!offline_variable().empty()) return copy;
  const HubCache cache(name, file);
  HubFile cached = *this;
  cached.revision = cache.main_revision();
  copy->expected_sha256 = pinned(cached).sha256;
  try {
    cache.note_sha256(cached.revision, copy->expected_sha256);
  } catch (const Error& error) {  // a cache that others share may be read-only
    notify::warn(fmt::format("the hash of {} cannot be kept for later checks: {}", name, error.what()));
  }
  return copy;
}

HubCopy HubFile::download() const {
  if (const std::optional<HubCopy> copy = find_copy(); copy && !copy->is_damaged()) return *copy;
  const HubCache cache(name, file);
  if (const std::string variable = offline_variable(); !variable.empty()) {
    throw Error(fmt::format("{} has no intact copy of {}, and {} forbids downloading it",
                            cache.folder().parent_path().string(), name, variable));
  }
  if (!sha256.empty()) return store(*this, cache);
  const HubFile exact = pinned(*this);
  const HubCopy copy = store(exact, cache);
  cache.set_main_revision(exact.revision);
  return copy;
}

std::vector<HubFile> listed_weights() {
  const fs::path path = bundled_graphs_folder() / "parts/weights.toml";
  std::vector<HubFile> listed;
  for (Value& entry : parse_toml(read_text(path, max_graph_bytes), path).items) {
    const auto field = [&](const char* key) { return entry[key].text; };
    listed.push_back(
        {entry.key, field("file"), field("revision"), field("sha256"), field("network"), field("licence"), true});
  }
  return listed;
}

std::optional<HubFile> find_hub_file(const std::string& name) {
  for (const HubFile& hub : listed_weights()) {
    if (hub.name == name || hub.network == name) return hub;
  }
  const bool plain = std::ranges::all_of(
      name, [](unsigned char c) { return std::isalnum(c) != 0 || contains(std::string_view("-_./"), c); });
  const fs::path path(name);
  const bool names_file = contains(words_of(".safetensors .onnx .pt .pth .bin"), path.extension().string());
  if (!plain || names_file || std::ranges::count(name, '/') != 1 || name.ends_with('/') || std::isalnum(name[0]) == 0)
    return std::nullopt;
  return HubFile{name};
}

}  // namespace sonoflow
