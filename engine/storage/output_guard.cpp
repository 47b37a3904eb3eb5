#include "engine/storage/output_guard.hpp"

#include "engine/support/errors.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow {

bool is_occupied(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

std::string real_path(const fs::path& file) {
  std::error_code error;
  const fs::path absolute = fs::absolute(file, error);
  const fs::path folder = fs::weakly_canonical(absolute.parent_path(), error);
  return error ? absolute : folder / absolute.filename();
}

void OutputGuard::claim(const fs::path& file) {
  if (std::error_code error; file.empty() || fs::is_other(file, error)) return;
  if (!claimed_.insert(real_path(file)).second)
    throw UsageError(fmt::format("{} is named as two outputs", file.string()));
}

void OutputGuard::protect_paths(const std::vector<fs::path>& files) {
  inputs_.insert(inputs_.end(), files.begin(), files.end());
}

void OutputGuard::protect(const std::vector<std::string>& files) {
  inputs_.insert(inputs_.end(), files.begin(), files.end());
}

const std::string* OutputGuard::input_at(const fs::path& file) const {
  const std::optional<FileStatus> status = file_status(file);
  if (!status) return nullptr;

  const std::scoped_lock lock(mutex_);
  std::vector<std::optional<FileStatus>> added(inputs_.size() - identified_);
  parallel_for(std::ssize(added), [&](Index i) { added[i] = file_status(inputs_[identified_ + i]); });
  for (const std::optional<FileStatus>& input : added) {
    if (input) inputs_by_inode_.try_emplace({input->device, input->inode}, identified_);
    ++identified_;
  }

  const auto found = inputs_by_inode_.find({status->device, status->inode});
  return found == inputs_by_inode_.end() ? nullptr : &inputs_[found->second];
}

std::string OutputGuard::objection(const fs::path& file, const Provenance& provenance) const {
  std::error_code error;
  if (!is_occupied(file) || fs::is_other(file, error)) return "";
  if (fs::is_directory(file, error)) return fmt::format("{} is a folder, where a file should go", file.string());
  if (const std::string* input = input_at(file)) return fmt::format("the output would overwrite the input {}", *input);
  if (overwrite_ || provenance.reason_to_keep().empty()) return "";
  return fmt::format("{} is kept, because {}; pass --overwrite to give it up", file.string(),
                     provenance.reason_to_keep());
}

void OutputGuard::require(const fs::path& file, const Provenance& provenance) const {
  const std::string reason = objection(file, provenance);
  if (!reason.empty()) throw UsageError(reason);
}

}  // namespace sonoflow
