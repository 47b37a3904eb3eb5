// libFuzzer's way into the parsers that we wrote. FUZZ_TARGET names one. Any exception other than a
// refusal with a message ends the run as a finding.
#include "engine/data/dataset.hpp"
#include "engine/runtime/model.hpp"
#include "engine/runtime/pcm_input.hpp"
#include "engine/storage/journal.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/notify.hpp"
#include "nodes/io/ffmpeg_module.hpp"
#include "nodes/io/formats.hpp"
#include "nodes/io/npy_array.hpp"

namespace sonoflow {

/// FFmpeg's module is linked in rather than loaded, so that the fuzzer sees which of its branches are taken.
nodes::SoundTrack nodes::open_with_ffmpeg(const InputFile& file, const FfmpegHints& hints) {
  SoundTrack sound;
  sonoflow_ffmpeg_open(file, hints, sound);
  return sound;
}

namespace {

const Registry& registry() {
  static const Registry instance;
  return instance;
}

/// In the current folder, which the caller provides.
std::string as_file(std::string_view bytes) {
  write_file("input", bytes);
  return "input";
}

void model(std::string_view bytes) { load_model(as_file(bytes), {}, registry()); }

/// The first line is a --set. A model's graph is tried too, since a checksum would hide it from `model`.
void graph(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  std::vector<std::string> assignments{std::string(bytes.substr(0, end))};
  std::erase(assignments, "");
  const std::string_view text = bytes.substr(end);
  const Graph checked(bytes.ends_with('#') ? parse_flat_document(text, "model", assignments)
                                           : load_document(as_file(text), assignments),
                      registry());
  try {
    const Graph again(parse_flat_document(checked.to_toml(), "again", {}), registry());
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("a model could not hold this graph: {}", error.what()));
  }
}

void table(std::string_view bytes) {
  static const Reader reader(Graph(load_document("log-mel", {}), registry()).nodes[0]);
  load_dataset(as_file(bytes), reader);
}

/// Each line gets its right hash, which the fuzzer could not guess.
void journal(std::string_view bytes) {
  std::istringstream lines{std::string(bytes)};
  std::string sealed;
  for (std::string line; std::getline(lines, line);) sealed += fmt::format("{}\t{:016x}\n", line, hash64(line));
  Journal::parse(bytes);
  Journal::parse(sealed);
}

/// Only the two ends are read, since a few bytes can stand for an hour of silence.
void audio(std::string_view bytes) {
  constexpr Index frames_at_each_end = 4096;
  const nodes::Reading reading{.host = host_services(), .file = nodes::InputFile(as_file(bytes))};
  try {
    const std::shared_ptr<const nodes::Audio> found = nodes::examine(reading);
    const Index count = std::min(found->frames, frames_at_each_end);
    for (const Index start : {found->frames - count, Index{0}}) {
      Index given = 0;
      found->read(reading, start, count, [&](const float* /*block*/, Index frames) { given += frames; });
      if (given != count) throw std::logic_error(fmt::format("{} frames were read in place of {}", given, count));
    }
  } catch (const nodes::Unreadable&) {
    return;
  }
}

void npy(std::string_view bytes) {
  try {
    const nodes::NpyArray array{nodes::InputFile(as_file(bytes))};
    if (array.shape().empty()) return;
    std::vector<float> row(array.shape().back());
    array.read_row(array.size() / std::ssize(row) - 1, 1, row.data());
  } catch (const nodes::Unreadable&) {
    return;
  }
}

void live(std::string_view bytes) {
  constexpr Index bytes_at_once = 100;
  const Descriptor file(open(as_file(bytes).c_str(), O_RDONLY | O_CLOEXEC));
  PcmInput input(file.number(), {.rate = 8000, .channels = 2, .sample_bytes = 3});
  for (bool has_more = true; has_more;) has_more = !input.read(bytes_at_once).empty();
}

}  // namespace
}  // namespace sonoflow

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace sonoflow;
  static const auto target =
      std::map<std::string, void (*)(std::string_view)>{{"model", model},     {"graph", graph}, {"table", table},
                                                        {"journal", journal}, {"audio", audio}, {"live", live},
                                                        {"npy", npy}}
          .at(environment("FUZZ_TARGET"));
  try {
    target({data, size});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a clean refusal
  }
  return 0;
}
