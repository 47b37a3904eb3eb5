// The packets of a file's first sound track. FFmpeg sees the file's bytes alone: it gets no name, and
// can open nothing else.
#pragma once

#include "nodes/io/ffmpeg/library.hpp"
#include "nodes/io/ffmpeg_module.hpp"

namespace sonoflow::nodes::ffmpeg {

struct Container {
  const AVInputFormat* format = nullptr;
  bool is_guess = false;  // other data may look as much like it
  FfmpegHints hints;
};

Container identify(const InputFile& file, const FfmpegHints& hints);

struct Packet {
  Owned<AVPacket> data;  // null for the one that follows the last, and empties the decoder
  Index number = 0;
  Index bytes_before = 0;  // in all earlier packets
  bool follows_damage = false;
};

/// What it takes to find a packet again, and to be sure of it.
struct Bookmark {
  static Bookmark of(const Packet& packet);

  Index number = 0, bytes_before = 0, position = 0, time = 0;
  std::size_t digest = 0;
};

class Demuxer {
 public:
  Demuxer(InputFile file, const Container& container);
  Demuxer(const Demuxer&) = delete;
  Demuxer& operator=(const Demuxer&) = delete;

  const AVStream& stream() const { return *stream_; }
  Index sound_track_count() const { return sound_track_count_; }
  bool is(std::string_view format) const { return std::string_view(format_->iformat->name).starts_with(format); }
  /// False if the times of packets come only from counting them, as in raw MP3.
  bool has_timestamps() const;
  /// In seconds; 0 if the file states none that is worth comparing with.
  double stated_length() const;
  /// After the last packet: the byte at which reading has stopped.
  Index end_of_container() const;

  Packet next();
  Index next_number() const { return next_number_; }
  Index bytes_so_far() const { return bytes_so_far_; }

  /// Makes that packet the next. After a failure, this demuxer is of no more use.
  bool seek(const Bookmark& bookmark);

 private:
  /// Gives FFmpeg the bytes, and keeps a failure to read them apart from the end of the file.
  class Source {
   public:
    explicit Source(InputFile file);
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;

    const InputFile& file() const { return file_; }
    AVIOContext* io() const { return io_.get(); }
    /// Of a call that may have read from this.
    int check(int status) const;

   private:
    static int read(void* source, std::uint8_t* out, int count);
    static std::int64_t seek(void* source, std::int64_t offset, int whence);

    InputFile file_;
    Index position_ = 0;
    std::exception_ptr failure_;
    Owned<AVIOContext> io_;
  };
  friend Container identify(const InputFile& file, const FfmpegHints& hints);

  void choose_stream();
  Owned<AVPacket> read_packet();
  bool is_audio(const AVPacket& packet);

  Source source_;
  const Container& container_;
  Owned<AVFormatContext> format_;
  AVStream* stream_ = nullptr;
  Index sound_track_count_ = 0;

  Owned<AVPacket> found_;  // by `seek`
  Index next_number_ = 0, bytes_so_far_ = 0;
  bool met_damage_ = false;
  std::size_t breaks_passed_ = 0;
  Index end_of_tag_ = 0, end_of_packet_ = 0;  // byte positions, in raw MP3 and AAC
};

}  // namespace sonoflow::nodes::ffmpeg
