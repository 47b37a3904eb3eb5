// One model's folder in the cache of Hugging Face's own client, huggingface_hub:
//
//   refs/main                holds the revision that the main branch had
//   snapshots/REVISION/FILE  a link to a blob or, where there are no links, the file itself
//   blobs/SHA256             the file, or a link into a store that all models share, where it has another hash as its
//   name
//
// Nothing here writes through a link, so the shared store is never altered.
#pragma once

#include "engine/support/files.hpp"

namespace sonoflow {

/// HF_HOME, or its default.
fs::path hub_home();

class HubCache {
 public:
  /// `name` is "owner/model", and `file` a name in that model.
  HubCache(const std::string& name, std::string file);

  const fs::path& folder() const { return folder_; }
  fs::path blob(const std::string& sha256) const { return folder_ / "blobs" / sha256; }
  fs::path snapshot(const std::string& revision) const { return folder_ / "snapshots" / revision / file_; }

  /// Empty if it is not known.
  std::string main_revision() const;
  void set_main_revision(const std::string& revision) const;

  /// What the hub said that the file's SHA-256 is; empty if the cache does not tell. The content may differ.
  std::string stated_sha256(const std::string& revision) const;

  /// Makes the snapshot lead to the blob. Where there are no links, the blob moves there.
  void add_snapshot(const std::string& revision, const std::string& sha256) const;
  /// Keeps the hub's hash of a snapshot that is no link.
  void note_sha256(const std::string& revision, const std::string& sha256) const;

 private:
  fs::path note(const std::string& revision) const { return folder_ / ".sonoflow" / revision / (file_ + ".sha256"); }

  fs::path folder_;
  std::string file_;
};

/// A name beside `path` that no other process uses.
fs::path unique_beside(const fs::path& path);

bool is_revision(const std::string& text);

}  // namespace sonoflow
