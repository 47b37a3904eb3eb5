#include "engine/runtime/file_plan.hpp"

namespace sonoflow {
namespace {

/// Throws if a whole file's tensors are too large, and says what needs them.
Index checked_footprint(const CompiledModel& compiled, Index samples) {
  if (compiled.network.spec({}).has_fixed_size()) return compiled.network.footprint(samples);
  try {
    constexpr int gigabyte_bits = 30;
    const Index bytes = compiled.network.footprint(samples);
    if (bytes <= max_clip_bytes) return bytes;
    throw Error(fmt::format("would take {} GB at once; the limit is {}", bytes >> gigabyte_bits,
                            max_clip_bytes >> gigabyte_bits));
  } catch (const Error& error) {
    const std::string advice = fmt::format("; set the reader's clip to a length ({})", error.what());
    const int blocker = compiled.blocks.blocker;
    if (blocker < 0) throw Error(fmt::format("is too long for a writer that takes whole files{}", advice));
    const GraphNode& node = compiled.network.graph().nodes[blocker];
    throw NodeError(node.name, "is too long for " + node.title() + ", which needs the whole file at once" + advice);
  }
}

}  // namespace

FilePlan::FilePlan(CompiledModels& compiled_models, Recording probed, bool allows_blocks)
    : recording(std::make_shared<Recording>(std::move(probed))) {
  const ActivityScope planning(Activity::current().on_file(recording->path.c_str()));
  try {
    if (!recording->error.empty()) throw NodeError(compiled_models.model().graph.nodes[0].name, recording->error);
    compiled = compiled_models[recording->spec];
    const Index block_count = allows_blocks && recording->is_whole() ? compiled->blocks.count(recording->length) : 1;
    in_blocks = block_count > 1;
    part_samples = in_blocks ? compiled->blocks.at(0, recording->length).end : recording->clip_length();
    part_bytes = checked_footprint(*compiled, part_samples);
    part_count = in_blocks ? block_count : recording->clip_count();
  } catch (const Error& cause) {
    error = NodeError::from(cause);
  }
}

FilePart FilePlan::part(Index index) const {
  return in_blocks ? FilePart::of_block(recording, compiled->blocks, index) : FilePart::of_clip(recording, index);
}

Index FilePlan::result_bytes(std::size_t output) const {
  const Index length = compiled->network.lengths(part_samples)[compiled->execution.outputs[output].node];
  const Index values = shape_of(compiled->spec(output), length, 1).size();
  return part_count * (values * Index{sizeof(float)} + Index{sizeof(ClipResult)});
}

}  // namespace sonoflow
