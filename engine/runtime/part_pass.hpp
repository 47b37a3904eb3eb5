// The way of one part of a file, a clip or a block, through a compiled model.
#pragma once

#include "engine/runtime/clip_result.hpp"
#include "engine/runtime/compiled_model.hpp"

namespace sonoflow {

/// Positions are in samples.
struct FilePart {
  std::shared_ptr<const Recording> recording;
  Index clip = 0;
  std::optional<Block> block{};
  Index first = 0, end = 0;
  Index next_first = 0;  // of the part that follows; `end` if there is none

  static FilePart of_clip(std::shared_ptr<const Recording> recording, Index clip);
  static FilePart of_block(std::shared_ptr<const Recording> recording, const Blocks& blocks, Index index);
};

/// For each of a model's stateful nodes, its state at the start of a file's next part. Null stands for zeros.
using CarriedStates = std::vector<Buffer>;

/// A node's failure is kept and not thrown. It fails the outputs that depend on that node, and no others.
/// In the same way, a gate drops the part from the outputs that depend on it.
class PartPass {
 public:
  /// It runs only the `needed` nodes. Those and the model must outlast it.
  PartPass(const CompiledModel& compiled, const NodeSet& needed, FilePart part, bool asks_gates = true);

  /// `read_samples` gives the reader's tensor.
  void read(const std::function<Batch()>& read_samples);
  /// Runs the nodes that have not run, up to the next one with state.
  void run_stateless_nodes();
  /// Runs the model's stateful node of this number, which must be next. A file's parts must call it in order, with the
  /// same states. The node starts again from zeros after a gap, and after a part that did not get through it.
  void run_stateful_node(std::size_t number, CarriedStates& states);
  /// Both kinds, to the end.
  void run_all_nodes(CarriedStates& states);

  /// With its place in the file, its value or error, and the reader's remarks.
  ClipResult result(std::size_t output) const;

 private:
  std::string cause_of_nan(int node) const;
  /// Runs `work` for the next node, unless that node is not needed or one of its inputs has failed or was dropped.
  template <class Work>
  void try_next_node(const Work& work);

  const CompiledModel* compiled_;
  const NodeSet* needed_;
  FilePart part_;
  Pass pass_;
  Batch samples_;  // kept to find the cause of any NaN
  bool asks_gates_;
  int next_node_ = 0;
  std::map<int, NodeError> errors_;  // by node: its own, or that of its first input that failed
  NodeSet dropped_;                  // the gates that dropped the part, and the nodes after them
  std::vector<std::string> remarks_;
};

}  // namespace sonoflow
