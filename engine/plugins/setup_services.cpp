#include "engine/plugins/setup_services.hpp"

#include <ranges>
#include <set>

#include "engine/document/document.hpp"
#include "engine/support/text.hpp"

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

void SetupServices::add_output(const char* port, Spec spec) {
  for (Axis& axis : spec.axes) {
    if (first_input_.find(axis.name) >= 0) axis.origin = first_input_.axis(axis.name).origin;
  }
  prepared_->ports.emplace_back(port);
  prepared_->outputs.push_back(std::move(spec));
}

fs::path SetupServices::locate_file(const std::string& bundled_folder, const std::string& name) const {
  const fs::path bundled = bundled_graphs_folder() / bundled_folder;
  std::error_code error;
  if (fs::is_regular_file(bundled / (name + ".toml"), error)) return bundled / (name + ".toml");
  if (const std::vector<fs::path> paths = files_->find(name); !paths.empty()) return paths[0];
  std::set<std::string> names;
  for (const fs::path& path : fs::directory_iterator(bundled, error)) names.insert(path.stem().string());
  throw Error(fmt::format("\"{}\" is neither a file nor one of {}", name, fmt::join(names, ", ")));
}

std::string SetupServices::find_file(const std::string& bundled_folder, const std::string& name) {
  const std::map<std::string, std::string>& stored = files_->trained.texts;
  if (stored.contains(name)) {
    prepared_->used.texts[name] = stored.at(name);
    return file_in_memory(stored.at(name)).string();
  }
  const fs::path path = locate_file(bundled_folder, name);
  const std::string text = read_file(path, max_graph_bytes);
  if (files_->is_pinned && !stored.empty() && !contains(std::views::values(stored), text))
    throw Error(fmt::format("was trained with {}, which {} differs from", fmt::join(std::views::keys(stored), ", "),
                            path.string()));
  prepared_->used.texts[name] = text;
  prepared_->files_read.push_back(path);
  return path.string();
}

std::vector<fs::path> SetupServices::local_weights(const std::string& name) const {
  std::vector<fs::path> paths = files_->find(name);
  if (files_->written_in.contains(name)) return paths;
  // The name is not among the settings, so it comes from a file that the node has read.
  for (const fs::path& file : prepared_->files_read) {
    const fs::path beside = file.parent_path() / name;
    if (std::error_code error; fs::is_regular_file(beside, error)) paths.insert(paths.begin(), beside);
  }
  return paths;
}

PretrainedFile SetupServices::find_weights(const std::string& name) {
  const UsedFiles& trained = files_->trained;
  if (files_->is_pinned && trained.weights_sha256.empty()) throw Error("was trained without pretrained weights");
  const std::vector<fs::path> paths = local_weights(name);
  if (paths.empty() && name == trained.weights_name && !trained.weights_places.empty()) {
    throw Error(fmt::format(
        "cannot find {}, which was at {} in training; put it beside the model, or name its place with --set", name,
        trained.weights_places.back().string()));
  }
  PretrainedFile file = find_pretrained(paths.empty() ? name : paths[0].string(), {});
  for (const fs::path& path : paths) {
    if (trained.weights_sha256.empty() || file.matches_pin(trained.weights_sha256)) break;
    const PretrainedFile other = find_pretrained(path.string(), {});
    if (other.matches_pin(trained.weights_sha256)) file = other;
  }
  if (files_->is_pinned && !file.matches_pin(trained.weights_sha256)) {
    throw Error(fmt::format("was trained with pretrained weights of SHA-256 {}, but got others from {}",
                            trained.weights_sha256, file.path.string()));
  }
  UsedFiles& used = prepared_->used;
  used.weights_name = name;
  used.weights_sha256 = file.sha256;
  if (!paths.empty()) used.weights_places = {fs::absolute(file.path)};
  prepared_->files_read.push_back(file.path);
  return file;
}

std::string SetupServices::open_weights(const std::string& name) {
  weights_ = read_pretrained(find_weights(name));
  return prepared_->used.weights_sha256;
}

sono_setup SetupServices::table() {
  sono_setup setup{};
  setup.host = host_services();
  setup.context = this;
  setup.add_output = [](void* context, const char* port, const sono_spec* spec) {
    static_cast<SetupServices*>(context)->add_output(port, from_abi(*spec));
  };
  setup.set_origins = [](void* context, const double* origins) {
    std::vector<Spec>& outputs = static_cast<SetupServices*>(context)->prepared_->outputs;
    if (outputs.empty()) return;
    for (int i = 0; i < outputs.back().rank(); ++i) outputs.back().axes[i].origin = origins[i];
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
