// Audio that libsndfile decodes.
#pragma once

#include <sndfile.h>

#include <functional>

#include "nodes/io/decoder.hpp"

namespace sonoflow::nodes {

using SoundHandle = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

/// Calls one of libsndfile's open functions, from any thread; fails with its cause.
SoundHandle open_sound(const std::function<SNDFILE*()>& attempt);

class SoundFile final : public Decoder {
 public:
  SoundFile(Host host, std::string path, bool known_cut_off);

  Length measure() override;
  void seek(Index frame) override;
  Index read(float* interleaved, Index count) override { return sf_readf_float(file_.get(), interleaved, count); }

 private:
  void open();
  bool log_tells_of_cut() const;

  Host host_;
  std::string path_;
  bool known_cut_off_;
  SF_INFO info_{};
  SoundHandle file_{nullptr, sf_close};
};

}  // namespace sonoflow::nodes
