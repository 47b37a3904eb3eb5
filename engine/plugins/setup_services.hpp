// What the host does for a node during `prepare` and `load`.
#pragma once

#include <deque>

#include "engine/plugins/node_instance.hpp"
#include "engine/storage/safetensors.hpp"
#include "engine/weights/pretrained.hpp"

namespace sonoflow {

/// Records what the node declares and uses in `prepared`.
class SetupServices {
 public:
  /// `prepared` and `files` outlive it. Outputs keep the origins of `first_input`, unless the node gives others.
  SetupServices(PreparedNode& prepared, const NodeFiles& files, Spec first_input = {})
      : prepared_(&prepared), files_(&files), first_input_(std::move(first_input)) {}

  /// With the host's functions filled in. It refers to this object.
  sono_setup table();

 private:
  template <class Work>
  static sono_error answer(void* context, const char** result, const Work& work);
  void add_output(const char* port, Spec spec);
  std::string find_file(const std::string& bundled_folder, const std::string& name);
  fs::path locate_file(const std::string& bundled_folder, const std::string& name) const;
  std::vector<fs::path> local_weights(const std::string& name) const;
  PretrainedFile find_weights(const std::string& name);
  std::string open_weights(const std::string& name);

  PreparedNode* prepared_;
  const NodeFiles* files_;
  Spec first_input_;
  std::deque<std::string> texts_;  // that the node has been given
  TensorFile weights_;
};

}  // namespace sonoflow
