// The engine's side of one node that lives in a plugin.
#pragma once

#include <memory>
#include <span>

#include "engine/plugins/node_files.hpp"
#include "engine/plugins/registry.hpp"
#include "engine/plugins/setting.hpp"
#include "engine/support/buffer.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow {

const sono_host* host_services();

struct WeightInfo {
  std::string name;
  std::vector<Index> shape;
  Index size;
  sono_weight_kind kind;

  bool operator==(const WeightInfo&) const = default;
};

/// Output step t needs input steps [t * hop - before, (t + 1) * hop + after). A hop of 0: any of them.
struct Locality {
  Index hop = 0, before = 0, after = 0;
};

/// While it lasts, this thread's warnings about one file go into `remarks`, and not to the observer.
class FileRemarks {
 public:
  FileRemarks(const std::string& path, std::vector<std::string>& remarks);
  /// Takes all warnings, whatever they are about.
  explicit FileRemarks(std::vector<std::string>& remarks);
  FileRemarks(const FileRemarks&) = delete;
  FileRemarks& operator=(const FileRemarks&) = delete;
  ~FileRemarks();

  static void warn(const char* message);

 private:
  std::string prefix_;
  std::vector<std::string>* remarks_;
  FileRemarks* outer_;
};

/// What a node declares once it has seen its inputs.
struct PreparedNode {
  std::vector<std::string> ports;
  std::vector<Spec> outputs;
  std::vector<WeightInfo> weights;
  Index macs = 0;
  Index statistic_count = 0;
  Locality locality;
  std::uint32_t target_use = 0;  // of sono_target_use
  std::size_t state_bytes = 0;   // that it carries from one stretch of a file to the next
  UsedFiles used;
  std::vector<fs::path> files_read;

  /// Of the content of the files and pretrained weights that it has used.
  std::string file_digests() const;
  bool learns() const;
  bool is_fitted() const { return statistic_count > 0; }
  /// Whether training steps change its weights: by their gradient, or as batch norm's statistics.
  bool adapts() const { return !weights.empty() && (learns() || !is_fitted()); }
};

class NodeInstance {
 public:
  NodeInstance(const NodeType& type, const Settings& settings, NodeFiles files = {});

  const NodeType& type() const { return *type_; }
  PreparedNode prepare(const std::vector<Spec>& inputs, Index class_count, bool training = false);
  /// Makes a prepared node ready to run, unless it is; this may download weights.
  void load(PreparedNode& prepared);

  /// What a loaded node makes of weights that are final, and that outlast the result. Null if it has no `bind`.
  std::shared_ptr<const void> bind(float* const* weights) const;

  /// Calls one of the node's functions, if it has it, and throws its error.
  template <class Function, class... Arguments>
  void call(Function sono_node_type::* function, Arguments... arguments) const {
    call(type_->*function, arguments...);
  }

  /// The same for a function from one of its extensions.
  template <class... Parameters, class... Arguments>
  void call(sono_error (*function)(Parameters...), Arguments... arguments) const {
    if (function == nullptr) return;
    const FlushDenormals flush;
    if (const sono_error error = function(node_.get(), arguments...)) throw Error(error);
  }

 private:
  const NodeType* type_;
  NodeFiles files_;
  std::unique_ptr<void, void (*)(void*)> node_;
  bool loaded_ = false;
};

}  // namespace sonoflow
