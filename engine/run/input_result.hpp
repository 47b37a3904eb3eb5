// One input's result in one output, on its way from the clips to the journal.
#pragma once

#include "engine/run/run_output.hpp"

namespace sonoflow {

class InputResult {
 public:
  /// All of these must outlast it. `reader` names the node that warnings are from.
  InputResult(WriterNode& writer, RunOutput& output, JournalEntry& entry, const std::string& reader);

  /// Whether `take` keeps about as much as it gets until `deliver`.
  bool holds_back() const { return writer_->needs_order() || !writer_->has(SONO_FILE_PER_INPUT); }

  /// Gets the input's results in order, while other inputs get theirs.
  void take(ClipResult result);
  /// Hands what was taken to the output, when all earlier inputs have. Gives the input's first failure, once.
  std::optional<NodeError> deliver();

 private:
  /// A result that waits for its input's turn.
  struct Held {
    ClipResult result;
    Piece piece{};
    std::string refusal{};  // why the whole input's result cannot be written
  };

  void write(Held& held);
  void add_to_output(const Held& held);
  void end_input(const Piece& last);
  void fail(const NodeError& error, const ClipResult* clip);
  void refuse(const std::string& cause);

  WriterNode* writer_;
  RunOutput* output_;
  JournalEntry* entry_;
  const std::string* reader_;

  std::optional<InputWriter> input_writer_;
  std::vector<Held> held_;
  std::string sample_;           // of the input's bytes
  bool is_abandoned_ = false;    // its file cannot be written
  bool header_differs_ = false;  // from the table's
  std::optional<NodeError> untold_failure_;
};

}  // namespace sonoflow
