#include "nodes/io/ffmpeg_file.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <boost/regex.hpp>
#include <filesystem>

namespace sonoflow::nodes {
namespace {

/// The one of the environment that libsndfile came from, which need not be activated; else PATH's.
std::string ffmpeg_program() {
  Dl_info library{};
  dladdr(sf_version_string(), &library);
  const auto beside =
      std::filesystem::path(library.dli_fname != nullptr ? library.dli_fname : "").parent_path() / "../bin/ffmpeg";
  return beside.is_absolute() && access(beside.c_str(), X_OK) == 0 ? beside.string() : "ffmpeg";
}

/// ffmpeg complains of other containers that end early, but not of Ogg, whose last page has a flag.
bool is_cut_off_ogg(const std::string& path) {
  constexpr off_t longest_page = 65307;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.read_rest(1).starts_with("OggS")) return false;
  lseek(file.number(), std::max<off_t>(lseek(file.number(), 0, SEEK_END) - longest_page, 0), SEEK_SET);
  const std::string tail = file.read_rest();
  const std::size_t page = tail.rfind(std::string_view("OggS\0", 5));
  return page == std::string::npos || page + 5 >= tail.size() || (tail[page + 5] & 4) == 0;
}

// Containers that hold their own audio. Playlists, which name other files and addresses, are left out.
constexpr const char* containers = "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,ogg,w64,wav";

}  // namespace

FfmpegFile::FfmpegFile(const std::string& path)
    : cut_off_(is_cut_off_ogg(path)),
      process_({ffmpeg_program(),
                "-nostdin",
                "-v",
                "error",
                "-threads",
                "1",
                "-protocol_whitelist",
                "file",
                "-format_whitelist",
                containers,
                "-i",
                "file:" + path,
                "-map",
                "0:a:0",
                "-filter_threads",
                "1",
                "-c:a",
                "pcm_f32be",
                "-f",
                "au",
                "-flush_packets",
                "0",
                "pipe:1"}) {
  fcntl(process_.output().number(), F_SETPIPE_SZ, 1 << 20);  // so that it can work ahead
  pollfd output{process_.output().number(), POLLIN, 0};
  poll(&output, 1, -1);
  if ((output.revents & POLLIN) == 0) {
    process_.succeeded();
    const std::string text = process_.errors();  // without the addresses in it, which differ from run to run
    fail(boost::regex_replace(text.substr(0, text.find('\n')), boost::regex(R"(\[[^\]]* @ 0x\w+\] )"), ""));
  }
  SF_INFO info{};
  pipe_ = open_sound([&] { return sf_open_fd(output.fd, SFM_READ, &info, SF_FALSE); });
  rate = info.samplerate;
  channels = info.channels;
  can_seek = false;
}

}  // namespace sonoflow::nodes
