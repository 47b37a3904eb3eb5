#include "engine/plugins/setup_services.hpp"

#include <set>

#include "engine/document/document.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {

template <class Work>
sono_error SetupServices::answer(void* context, const char** result, const Work& work) {
  SetupServices& self = *static_cast<SetupServices*>(context);
  try {
    *result = self.texts_.emplace_back(work(self)).c_str();
    return nullptr;
  } catch (const std::exception& error) {
    return self.texts_.emplace_back(error.what()).c_str();
  }
}

std::string SetupServices::find_file(const std::string& bundled_folder, const std::string& name) {
  const fs::path bundled = bundled_graphs_folder() / bundled_folder;
  for (const fs::path& path : {bundled / (name + ".toml"), fs::path(name), folder_ / name}) {
    if (std::error_code error; !fs::is_regular_file(path, error)) continue;
    prepared_->file_digests += digest(read_file(path, max_graph_bytes));
    return path.string();
  }
  std::set<std::string> names;
  std::error_code error;
  for (const fs::path& path : fs::directory_iterator(bundled, error)) names.insert(path.stem().string());
  throw Error("\"{}\" is neither a file nor one of {}", name, fmt::join(names, ", "));
}

PretrainedFile SetupServices::find_weights(const std::string& name) {
  if (pinned_weights_ == "") throw Error("was trained without pretrained weights");
  const PretrainedFile file = find_pretrained(name, folder_);
  if (pinned_weights_ && !file.matches_pin(*pinned_weights_))
    throw Error("was trained with pretrained weights of SHA-256 {}, but got others", *pinned_weights_);
  prepared_->weights_sha256 = file.sha256;
  return file;
}

std::string SetupServices::open_weights(const std::string& name) {
  weights_ = read_pretrained(find_weights(name));
  return prepared_->weights_sha256;
}

sono_setup SetupServices::table() {
  sono_setup setup{};
  setup.host = host_services();
  setup.context = this;
  setup.add_output = [](void* context, const char* port, const sono_spec* spec) {
    Prepared& prepared = *static_cast<SetupServices*>(context)->prepared_;
    prepared.ports.emplace_back(port);
    prepared.outputs.push_back(from_abi(*spec));
  };
  setup.add_weight = [](void* context, const char* name, const Index* shape, int rank, sono_weight_kind kind) {
    static_cast<SetupServices*>(context)->prepared_->weights.push_back({name, {shape, shape + rank}, 0, kind});
  };
  setup.find_file = [](void* context, const char* folder, const char* name, const char** path) {
    return answer(context, path, [&](SetupServices& self) { return self.find_file(folder, name); });
  };
  setup.open_weights = [](void* context, const char* name, const char** sha256) {
    return answer(context, sha256, [&](SetupServices& self) { return self.open_weights(name); });
  };
  setup.find_weights = [](void* context, const char* name, const char** path) {
    return answer(context, path, [&](SetupServices& self) { return self.find_weights(name).path.string(); });
  };
  setup.find_tensor = [](void* context, const char* name) {
    const auto& tensors = static_cast<const SetupServices*>(context)->weights_.tensors;
    const auto found = tensors.find(name);
    sono_tensor tensor{};
    if (found == tensors.end() || found->second.shape.size() > SONO_MAX_AXES) return tensor;
    tensor = {found->second.values.get(), 1, static_cast<int>(found->second.shape.size()), {}};
    std::ranges::copy(found->second.shape, tensor.shape);
    return tensor;
  };
  return setup;
}

}  // namespace sonoflow
