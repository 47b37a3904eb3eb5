// The engine's side of a writer node. Each input gets an InputWriter, whose bytes are either that input's own file or
// its piece of a table.
#pragma once

#include "engine/runtime/stream.hpp"
#include "engine/storage/own_results.hpp"

namespace sonoflow {

/// What one result adds to the output.
struct Piece {
  std::optional<std::string> header{};  // of the table
  std::string bytes{};                  // for the table
  std::optional<NodeError> error{};     // of this result, here or earlier in the graph
  std::vector<std::string> remarks{};   // the writer's warnings about this input

  // With an input's last result, if none failed: its own file, which does not have its name yet.
  std::shared_ptr<OutputFile> file{};
  FileDigests digests{};    // empty if the writer did not write it from start to end
  std::string objection{};  // to replacing the file that has the name now
};

/// What the writers of a run's inputs share.
class WriterNode {
 public:
  /// The node and the labels must outlive it.
  WriterNode(const GraphNode& node, const std::vector<std::string>& labels);

  const GraphNode& node() const { return *node_; }
  bool has(sono_trait trait) const { return node_->type->has(trait); }
  /// True for a node that may carry something from one input to the next. All inputs then share one instance of it,
  /// so they must be written one after another.
  bool needs_order() const { return shared_ != nullptr; }

 private:
  friend class InputWriter;

  const GraphNode* node_;
  std::vector<const char*> labels_;
  std::shared_ptr<NodeInstance> shared_;
  bool has_opened_table_ = false;  // that shared instance has
};

class InputWriter {
 public:
  using FileOpener = std::function<std::shared_ptr<OutputFile>()>;

  /// With `open_file`, which is called when it is first needed, bytes go into that file and not into the pieces.
  explicit InputWriter(WriterNode& node, FileOpener open_file = {});

  /// Takes all of the input's results in order, failed ones too. Throws a WriteError if its file cannot be written.
  Piece write(const ClipResult& result);

  Index bytes_written() const { return bytes_written_; }

 private:
  std::optional<NodeError> call(const ClipResult& result, sono_closing closing);
  OutputFile& file();
  void take_bytes(std::string_view bytes);
  void take_header(std::string_view bytes);
  void seek(Index offset);
  /// Keeps an exception from crossing into the plugin.
  template <class Work>
  static void from_plugin(void* context, const Work& work);

  WriterNode* node_;
  std::shared_ptr<NodeInstance> instance_;
  FileOpener open_file_;
  std::shared_ptr<OutputFile> file_;
  std::optional<RunningDigests> digests_;  // of that file, until the writer seeks
  Piece piece_;
  bool opens_output_;
  bool is_complete_ = true;  // no result has failed
  Index bytes_written_ = 0;
  std::exception_ptr write_error_;
};

/// Such as "12.500000".
std::string seconds_text(Index samples, const Recording& recording);

}  // namespace sonoflow
