#include "engine/cli/commands.hpp"
#include "engine/support/console.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/print_table.hpp"
#include "engine/weights/hub.hpp"

namespace sonoflow::cli {
namespace {

void list(const std::vector<HubFile>& files) {
  std::vector<std::vector<std::string>> rows{{"name", "network", "licence", "downloaded"}};
  for (const HubFile& hub : files) {
    const auto path = hub.downloaded();
    rows.push_back(
        {hub.name, hub.network, hub.licence, path ? fmt::format("{} MB", fs::file_size(*path) / 1'000'000) : "no"});
  }
  print_table(rows);
}

bool verify(const HubFile& hub, const fs::path& path) {
  const bool intact = sha256_of(path) == path.filename();
  if (intact) {
    fmt::print("{}: intact\n", hub.name);
  } else {
    console::error(fmt::format("{0} is damaged; `sonoflow weights download {0}` replaces it", hub.name));
  }
  return intact;
}

}  // namespace

ExitCode weights(const Options& options, const Registry& /*registry*/) {
  std::vector<HubFile> files;
  for (const std::string& name : options.inputs) {
    const auto hub = find_hub_file(name);
    if (!hub)
      throw UsageError("\"{}\" is neither a listed network nor a model's name, such as timm/vgg16.tv_in1k", name);
    files.push_back(*hub);
  }
  if (files.empty() && options.action == "download")
    throw UsageError("name the weights to download; `sonoflow weights` lists some");
  if (files.empty()) files = listed_weights();
  if (options.action == "list") {
    list(files);
    return all_done;
  }
  bool all_intact = true;
  for (const HubFile& hub : files) {
    const auto path = hub.downloaded();
    if (options.action == "download") {
      if (path && sha256_of(*path) != path->filename()) fs::remove(*path);
      fmt::print("{}\n", hub.download().string());
    } else if (path) {
      all_intact = verify(hub, *path) && all_intact;
    } else if (!options.inputs.empty()) {
      throw Error("{} has not been downloaded", hub.name);
    }
  }
  return all_intact ? all_done : failed;
}

}  // namespace sonoflow::cli
