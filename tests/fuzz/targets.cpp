// libFuzzer's way into the parsers that we wrote. FUZZ_TARGET names one. Any exception other than a
// refusal with a message ends the run as a finding.
#include "engine/data/dataset.hpp"
#include "engine/runtime/model.hpp"
#include "engine/storage/journal.hpp"
#include "engine/support/console.hpp"
#include "engine/support/environment.hpp"
#include "engine/support/hash.hpp"
#include "nodes/io/layouts.hpp"
#include "nodes/io/wave_file.hpp"

namespace sonoflow {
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

void wave(std::string_view bytes) {
  const nodes::InputFile file(as_file(bytes));
  for (const auto walk : {nodes::walk_ogg, nodes::walk_flac, nodes::walk_mp4}) walk(file);
  try {
    const std::optional<nodes::WaveHeader> header = nodes::read_wave_header(file);
    if (!header || !header->encoding) return;
    const nodes::SampleBytes samples = nodes::find_samples(file, header->data_start, header->stated_bytes, {});
    const nodes::PcmAudio audio(file, samples, *header->encoding, header->rate, header->channels);
    audio.read({.host = host_services(), .file = file}, 0, audio.frames, [](const float*, Index) {});
  } catch (const nodes::Unreadable&) {
    return;
  }
}

}  // namespace
}  // namespace sonoflow

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace sonoflow;
  static const auto target = std::map<std::string, void (*)(std::string_view)>{
      {"model", model},
      {"graph", graph},
      {"table", table},
      {"journal", journal},
      {"wave", wave}}.at(environment("FUZZ_TARGET"));
  console::set_quiet(true);
  try {
    target({data, size});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a clean refusal
  }
  return 0;
}
