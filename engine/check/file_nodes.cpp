#include "engine/check/file_nodes.hpp"

#include "engine/run/writer.hpp"
#include "engine/support/hash.hpp"
#include "engine/support/platform.hpp"

namespace sonoflow::check {
namespace {

/// Into memory that was NaN before.
Doubles read_clip(const NodeInstance& instance, const Recording& recording, Index clip) {
  const Batch batch(recording.spec, recording.clip_length(clip), 1);
  const Tensor samples = batch.all();
  std::fill_n(samples.data, samples.size(), NAN);
  instance.call(&sono_node_type::read, host_services(), recording.path.c_str(), &recording.media,
                recording.clip_start(clip), &samples);
  return to_doubles(batch);
}

std::string written_by(const Trial& trial) {
  const Spec& spec = trial.inputs[0];
  std::vector<std::string> labels;
  for (Index i = 0; i < trial.classes; ++i) labels.push_back(fmt::format("label {}", i));
  WriterNode node(trial.node, labels);
  Random random(1);
  std::string text;
  for (Index file = 0; file < 2; ++file) {
    const auto recording = std::make_shared<Recording>(Recording::of_audio(fmt::format("{}.wav", file), {1, 0, 2, 1}));
    InputWriter writer(node);
    for (Index clip = 0; clip < 2; ++clip) {
      const Batch value(spec, 0, 1);
      for (float& each : std::span(value.all().data, value.size())) each = static_cast<float>(random.uniform());
      const Piece piece = writer.write({.file = file,
                                        .recording = recording,
                                        .clip = clip,
                                        .first_sample = clip,
                                        .end_sample = clip + 1,
                                        .starts_file = clip == 0,
                                        .ends_file = clip == 1,
                                        .spec = &spec,
                                        .value = value});
      if (piece.error) throw Error(fmt::format("{}", piece.error->cause));
      text += piece.header.value_or("") + piece.bytes;
    }
  }
  return text;
}

}  // namespace

void check_bad_files(const GraphNode& source) {
  std::vector<float> noise(1001);
  Random(1).fill(noise.data(), std::ssize(noise), 1);
  const Reader reader(source);
  for (const std::size_t size : {0, 3, 4003}) {
    const Descriptor file = platform::make_memory_file();
    write_all(file.number(), bytes_of(noise.data(), noise.size()).substr(0, size), "memory");
    const Recording recording = reader.probe(platform::path_of(file).string());
    if (size == 0 && recording.error.empty()) throw Violation("it finds audio in an empty file");
    try {
      if (recording.error.empty()) reader.read(recording, 0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is right
    }
  }
}

void check_reading(const GraphNode& source, const std::string& sample) {
  const Recording recording = Reader(source).probe(sample);
  if (!recording.error.empty()) throw Error(fmt::format("{}: {}", sample, recording.error));
  const NodeInstance instance(*source.type, source.settings);
  const Index clips = std::min<Index>(recording.clip_count(), 16);
  const auto nth = [&](Index i) { return i + 1 == clips ? recording.clip_count() - 1 : i; };
  std::vector<Doubles> in_order;
  for (Index i = 0; i < clips; ++i) {
    if (!std::isfinite(largest(in_order.emplace_back(read_clip(instance, recording, nth(i))))))
      throw Violation(fmt::format("it leaves part of clip {} unwritten, or gives samples that are not finite", nth(i)));
  }
  with_threads(8, [&] {
    parallel_for(8 * clips, [&](Index turn) {
      const Index i = clips - 1 - turn % clips;
      if (read_clip(instance, recording, nth(i)) != in_order[i])
        throw Violation(fmt::format("clip {} differs when threads read at once", nth(i)));
    });
  });
}

std::string check_writing(const Trial& trial) {
  std::string bytes = written_by(trial);
  if (written_by(trial) != bytes)
    throw Violation("the same results give other bytes the second time, so a resumed run would too");
  return bytes;
}

}  // namespace sonoflow::check
