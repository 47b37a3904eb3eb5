// Cutting a long file into overlapping blocks whose results, joined, are those of the whole file.
#pragma once

#include "engine/runtime/batch.hpp"
#include "engine/runtime/network.hpp"

namespace sonoflow {

/// In samples.
struct Block {
  Index first = 0, end = 0;  // to read
  Index first_kept = 0;      // what lies before this only gives context
  bool is_last = false;
};

class Blocks {
 public:
  /// For the prepared nodes of a network whose reader gives whole files.
  Blocks(const Network& network, const std::vector<Slot>& outputs);

  /// 1 if the file is short, or cannot be cut.
  Index count(Index samples) const;
  Block at(Index index, Index samples) const;

  /// Where the steps that a block keeps of a node's output start, among the whole file's.
  Index first_step(const Block& block, int node) const { return block.first_kept / reach_[node].hop; }
  /// The steps of a block's output that count. `file_steps` is the length of the whole file's output.
  Batch crop(const Block& block, Slot slot, const Batch& output, Index file_steps) const;
  /// How many of a node's first steps differ from the whole file's, in any block but the first, for lack of context.
  Index spoiled_steps(int node) const { return ceil_div(reach_[node].before, reach_[node].hop); }

  /// The first node that needs the whole file at once, or -1.
  int blocker = -1;

 private:
  /// False if the node is not local in time.
  bool find_reach(int node);

  const Network* network_;
  std::vector<Locality> reach_;  // of each node, in samples

  // In samples.
  Index kept_ = 0;  // of each block but the last; 0 if files are not cut
  Index before_ = 0, after_ = 0;
};

/// Copies `count` steps of `axis`, between tensors whose other axes are equal.
void copy_steps(int axis, const Tensor& from, Index first_from, const Tensor& to, Index first_to, Index count);

}  // namespace sonoflow
