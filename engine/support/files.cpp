#include "engine/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <fstream>
#include <random>

#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/platform.hpp"

namespace sonoflow {

fs::path installation_folder() {
  static const fs::path folder = platform::own_binary().parent_path().parent_path();
  return folder;
}

std::string read_file(const fs::path& path, std::uintmax_t max_bytes) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) throw Error(fmt::format("{}: {}", path.string(), error.message()));
  if (size > max_bytes)
    throw Error(fmt::format("{}: has {} bytes; the limit for such a file is {}", path.string(), size, max_bytes));
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size))) {
    throw Error(fmt::format("{}: {}", path.string(), std::generic_category().message(errno)));
  }
  return bytes;
}

MappedFile::MappedFile(const fs::path& path) {
  namespace ipc = boost::interprocess;
  try {
    if (fs::file_size(path) == 0) return;
    const auto region =
        std::make_shared<ipc::mapped_region>(ipc::file_mapping(path.c_str(), ipc::read_only), ipc::read_only);
    mapping = region;
    bytes = {static_cast<const char*>(region->get_address()), region->get_size()};
  } catch (const std::exception& error) {
    throw Error(fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::optional<FileStatus> file_status(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return to_file_status(status);
}

std::string file_version(const fs::path& path) {
  const std::optional<FileStatus> status = file_status(path);
  if (!status) throw Error(fmt::format("{}: {}", path.string(), std::generic_category().message(errno)));
  const auto [size, modified, changed] = status->stamp();
  return fmt::format("{}\n{}\n{}\n{}", fs::canonical(path).string(), size, modified, changed);
}

fs::path hidden_beside(const fs::path& path, const std::string& suffix) {
  return path.parent_path() / ('.' + path.filename().string() + suffix);
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* at = text.begin(); at != text.end();) {
    const utf::code_point code = utf::utf_traits<char>::decode(at, text.end());
    if (code == utf::illegal || code == utf::incomplete || code == 0) return false;
  }
  return true;
}

std::string read_text(const fs::path& path, std::uintmax_t max_bytes) {
  std::string text = read_file(path, max_bytes);
  if (!is_utf8(text)) throw Error(fmt::format("{}: is not UTF-8 text; save it with that encoding", path.string()));
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

void make_folder_of(const fs::path& path) {
  if (std::error_code error; path.has_parent_path() && !fs::create_directories(path.parent_path(), error) && error)
    throw WriteError("cannot make the folder " + path.parent_path().string(), error);
}

void fail_to_write(const fs::path& path) {
  const std::error_code cause(errno, std::generic_category());
  throw WriteError("cannot write " + (path.empty() ? "to standard output" : path.string()), cause);
}

void write_all(int descriptor, std::string_view bytes, const fs::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0) fail_to_write(path);
    bytes.remove_prefix(written);
  }
}

OutputFile::OutputFile(fs::path path, const fs::path& owner) : path_(std::move(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (path_.empty()) {
    file_ = {stdout, std::fflush};
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    file_.reset(std::fopen(path_.c_str(), "wb"));
  } else {
    if (fs::exists(status)) path_ = fs::canonical(path_);  // replace a link's target, not the link
    static std::atomic<std::uint64_t> serial = std::uint64_t{std::random_device()()} << 32U;
    const std::uint64_t number = owner.empty() ? serial++ : hash64((owner.filename() / path_.filename()).string());
    temporary_ = path_.parent_path() / fmt::format(".sonoflow-{:x}{}", number, partial_extension);
    file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
    if (!file_) {  // rare, and each look into a large folder is slow
      make_folder_of(path_);
      if (!owner.empty()) unlink(temporary_.c_str());
      file_.reset(std::fopen(temporary_.c_str(), "wbxe"));
    }
  }
  if (!file_) fail_to_write(path_);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail_to_write(path_);
}

void OutputFile::seek(std::int64_t offset) {
  if (fseeko(file_.get(), offset, SEEK_SET) != 0) fail_to_write(path_);
}

void OutputFile::flush() {
  if (std::fflush(file_.get()) != 0) fail_to_write(path_);
}

const fs::path& OutputFile::close() {
  if (file_ && file_.get_deleter()(file_.release()) != 0) fail_to_write(path_);
  return temporary_;
}

void OutputFile::commit_durably() {
  if (!is_regular()) return commit();
  flush();
  if (fsync(fileno(file_.get())) != 0) fail_to_write(path_);
  commit();
  // The new name is part of the folder. Not every file system can sync one, so a failure here is no error.
  const int folder = open((path_.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  ::close(folder);
}

void OutputFile::commit() {
  close();
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_to_write(path_);
  temporary_.clear();
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace sonoflow
