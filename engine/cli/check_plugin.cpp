// `check --plugin`: the node harness, for a plugin's author.
#include "engine/check/file_nodes.hpp"
#include "engine/cli/commands.hpp"
#include "engine/report/node_table.hpp"

namespace sonoflow::cli {
namespace {

using check::Trial;

/// One of each kind that the bundled nodes give. The sizes are odd, to catch loops that assume whole vectors.
std::vector<Spec> usual_inputs() {
  constexpr double rate = 16000;
  const Axis channel{"channel", 2}, samples{"time", 4001, 1 / rate}, frames{"time", 37, 0.01}, classes{"class", 5};
  const Axis bins{"frequency", 129, rate / 256}, features{"feature", 19};
  Axis bands{"frequency", 23};
  while (std::ssize(bands.centres) < bands.size) bands.centres.push_back(50 * std::pow(1.25, bands.centres.size()));
  return {{{samples}, "samples", rate},
          {{channel, samples}, "samples", rate},
          {{frames, bins}, "power", rate},
          {{bands, frames}, "power", rate},
          {{channel, bands, frames}, "magnitude", rate},
          {{channel, bands, frames}, "log", rate},
          {{frames, features}, "", rate},
          {{{"segment", 3, 0.5}, features}, "", rate},
          {{features}, "", rate},
          {{frames, classes}, "logit", rate},
          {{classes}, "probability", rate},
          {{{"colour", 3}, {"row", 33}, {"column", 33}}, "rgb", rate}};
}

class PluginCheck {
 public:
  explicit PluginCheck(const Options& options) : options_(options) {}

  /// With each of the usual inputs that it accepts.
  void check_alone(const NodeType& type) {
    Value table{.origin = "check --plugin"};
    for (const std::string& assignment : options_.assignments) {
      const Value change = parse_assignment(assignment);
      const Value* own = change.find(type.name);
      for (const Value& entry : own != nullptr ? own->entries() : std::vector<Value>()) table[entry.key] = entry;
    }
    const GraphNode node{type.name, table.origin, &type, check_settings(type.declared(), table, type.name)};
    const ActivityScope checking(node.activity());
    if (type.role == SONO_READER) return check_reader(node);
    std::string refusals;
    bool accepted = false;
    for (const Spec& spec : usual_inputs()) {
      const Trial trial{node, std::vector(std::max(type.min_inputs, std::min(type.max_inputs, 2)), spec)};
      try {
        type.role == SONO_WRITER ? void(check::check_writing(trial))
                                 : void(NodeInstance(type, node.settings).prepare(trial.inputs, trial.classes));
      } catch (const check::Violation&) {  // NOLINT(bugprone-empty-catch): it is reported below
      } catch (const Error& error) {
        refusals += fmt::format("\n    {}", error.what());
        continue;
      }
      accepted = true;
      check(trial);
    }
    if (accepted) return;
    ++failures_;
    fmt::print("{} accepts none of the usual inputs; name a graph that uses it too. It said:{}\n", type.name, refusals);
  }

  void check(const Trial& trial) {
    const NodeType& type = *trial.node.type;
    const ActivityScope checking(trial.node.activity());
    if (type.role == SONO_READER) return check_reader(trial.node);
    fmt::print("{} on {} {}\n", type.name, trial.inputs[0].quantity.empty() ? "values" : trial.inputs[0].quantity,
               message(trial.inputs[0]));
    if (type.role == SONO_WRITER) return step("repeatability", [&] { check::check_writing(trial); });
    const auto in_both_modes = [&](const char* name, const auto& work) {
      step(name, [&] { std::ranges::for_each(std::array{false, true}, work); });
    };
    const int before = failures_;
    in_both_modes("shapes", [&](bool training) { check::check_outputs(trial, training); });
    if (failures_ > before) return;  // the others would fail for the same reason
    in_both_modes("edge inputs", [&](bool training) { check::check_edge_inputs(trial, training, true); });
    in_both_modes("repeatability and threads", [&](bool training) { check::check_repeatability(trial, training); });
    step("batches", [&] { check::check_batches(trial); });
    step("long files", [&] { check::check_stretches(trial); });
    if (type.backward != nullptr)
      in_both_modes("gradients", [&](bool training) { check::check_gradients(trial, training); });
    if (failures_ > before) return;
    const auto [forward, backward] = check::time_calls(trial);
    fmt::print("  {:<26} {:.1f} us a clip{}\n", "time", 1e6 * forward,
               backward > 0 ? fmt::format(", and {:.1f} backward", 1e6 * backward) : "");
  }

  ExitCode finish() const {
    failures_ == 0 ? fmt::print("all checks passed\n") : fmt::print("{} check(s) FAILED\n", failures_);
    return failures_ == 0 ? all_done : failed;
  }

 private:
  void check_reader(const GraphNode& node) {
    fmt::print("{}\n", node.type->name);
    step("bad files", [&] { check::check_bad_files(node); });
    if (options_.sample.empty()) return fmt::print("  {:<26} not checked; give it a file with --sample\n", "reading");
    step("reading", [&] { check::check_reading(node, options_.sample); });
  }

  /// The name comes first, so that it shows which check a crash happened in.
  void step(const char* name, const std::function<void()>& work) {
    fmt::print("  {:<26} ", name);
    std::fflush(stdout);
    try {
      work();
      fmt::print("ok\n");
    } catch (const Error& error) {
      fmt::print("FAILED: {}\n", error.what());
      ++failures_;
    }
  }

  const Options& options_;
  int failures_ = 0;
};

/// The graph's nodes, with the inputs that they get there.
std::vector<Trial> trials_in(const Model& model) {
  const Network network = assumed_network(model);
  std::vector<GraphNode> nodes = model.graph.nodes;
  nodes.insert(nodes.end(), model.graph.writers.begin(), model.graph.writers.end());
  std::vector<Trial> trials;
  for (const GraphNode& node : nodes) {
    Trial& trial =
        trials.emplace_back(node, std::vector<Spec>(), model.is_trained() ? std::ssize(model.labels) : assumed_classes);
    for (const Link& input : node.inputs) trial.inputs.push_back(network.spec(network.slot(input)));
  }
  return trials;
}

}  // namespace

ExitCode check_plugin(const Options& options, CallContext& context) {
  if (!fs::is_regular_file(options.plugin)) throw UsageError(fmt::format("--plugin: {} is not a file", options.plugin));
  Registry& registry = context.registry;
  registry.load(options.plugin);
  const std::vector<Trial> trials = options.graph.empty()
                                        ? std::vector<Trial>()
                                        : trials_in(load_model(options.graph, options.assignments, registry));
  PluginCheck checks(options);
  for (const auto& [name, type] : registry.types()) {
    if (!fs::equivalent(type.library, options.plugin)) continue;
    bool is_used = false;
    for (const Trial& trial : trials) {
      if (trial.node.type != &type) continue;
      is_used = true;
      checks.check(trial);
    }
    if (!is_used) checks.check_alone(type);
  }
  return checks.finish();
}

}  // namespace sonoflow::cli
