#include "engine/weights/hub.hpp"

#include <openssl/sha.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/interprocess/sync/file_lock.hpp>
#include <fstream>
#include <mutex>

#include "engine/document/document.hpp"
#include "engine/support/console.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/text.hpp"
#include "engine/weights/http.hpp"

namespace sonoflow {
namespace {

fs::path folder_of(const HubFile& hub) {
  const fs::path models =
      folder_from("HF_HUB_CACHE", folder_from("HF_HOME", user_cache_folder() / "huggingface") / "hub");
  return models / ("models--" + boost::replace_all_copy(hub.name, "/", "--"));
}

bool is_hex(const std::string& text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string url_of(const HubFile& hub) {
  const std::string endpoint = boost::trim_right_copy_if(environment("HF_ENDPOINT"), [](char c) { return c == '/'; });
  return fmt::format("{}/{}/resolve/{}/{}", endpoint.empty() ? "https://huggingface.co" : endpoint, hub.name,
                     hub.revision.empty() ? "main" : hub.revision, hub.file);
}

/// With the revision and hash that the main branch has now. They become file names, so they are checked.
HubFile pinned(HubFile hub) {
  auto headers = http::headers_of(url_of(hub));
  const std::string tag = headers[headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
  hub.sha256 = boost::trim_copy_if(tag, [](char c) { return c == '"' || c == 'W' || c == '/'; });
  if (!is_hex(hub.sha256, 64) || !is_hex(headers["x-repo-commit"], 40)) {
    throw Error("the server gives no SHA-256 and revision for {}, so a download could not be checked", url_of(hub));
  }
  hub.revision = headers["x-repo-commit"];
  return hub;
}

void fetch(const HubFile& hub, const fs::path& blob) {
  // The lock has a file of its own, since closing any handle of a file ends a POSIX lock on it.
  const fs::path partial = blob.string() + ".sonoflow-partial", lock_path = blob.string() + ".sonoflow-lock";
  fs::create_directories(blob.parent_path());
  if (!std::ofstream(lock_path, std::ios::app)) throw Error("cannot write in {}", blob.parent_path().string());
  boost::interprocess::file_lock lock(lock_path.c_str());
  const std::scoped_lock turn(lock);
  if (fs::exists(blob)) return;
  console::note(fmt::format("downloading {} into {}", hub.name, folder_of(hub).string()));
  http::resume(url_of(hub), partial, hub.name);
  if (const std::string found = sha256_of(partial); found != hub.sha256) {
    fs::remove(partial);
    throw Error("the download of {} has SHA-256 {}, not {}, and was removed; try again", hub.name, found, hub.sha256);
  }
  fs::rename(partial, blob);
}

}  // namespace

std::optional<fs::path> HubFile::downloaded() const {
  const fs::path folder = folder_of(*this);
  fs::path path = folder / "blobs" / sha256;
  if (sha256.empty()) {
    if (!fs::exists(folder / "refs/main")) return std::nullopt;
    path = folder / "snapshots" / trimmed(read_file(folder / "refs/main", 100)) / file;
  }
  if (!fs::is_regular_file(path) || !is_hex(fs::canonical(path).filename().string(), 64)) return std::nullopt;
  return fs::canonical(path);
}

fs::path HubFile::download() const {
  if (const auto path = downloaded()) return *path;
  if (contains(words_of("1 on yes true"), lower_case(environment("HF_HUB_OFFLINE")))) {
    throw Error("{} is not in {}, and HF_HUB_OFFLINE forbids downloading it", name,
                folder_of(*this).parent_path().string());
  }
  const HubFile exact = sha256.empty() ? pinned(*this) : *this;
  const fs::path folder = folder_of(*this), link = folder / "snapshots" / exact.revision / file;
  fs::path blob = folder / "blobs" / exact.sha256;
  fetch(exact, blob);
  fs::create_directories(link.parent_path());
  std::error_code already_there;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, already_there);
  if (sha256.empty()) write_file(folder / "refs/main", exact.revision);
  return blob;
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

std::string sha256_of(const fs::path& path) {
  const MappedFile file(path);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(file.bytes.data()), file.bytes.size(), hash.data());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace sonoflow
