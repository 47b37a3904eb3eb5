// The command line.
#include <CLI/CLI.hpp>

#include "engine/cli/commands.hpp"
#include "engine/support/console.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/threads.hpp"

namespace sonoflow::cli {
namespace {

using Command = ExitCode (*)(const Options&, const Registry&);

void add_common_options(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* description) {
    return app.add_option(name, value, description)->option_text(type)->group("Common options");
  };
  // These may stand before the command and after it; a bound vector would keep only one side's.
  const auto add_repeatable = [&](const char* name, std::vector<std::string>& values, const char* type,
                                  const char* description) {
    app.add_option(name)
        ->description(description)
        ->option_text(type)
        ->take_all()
        ->group("Common options")
        ->each([&values](const std::string& value) { values.push_back(value); });
  };
  add_repeatable("--set", options.assignments, "NAME=VALUE", "Set a parameter, NODE.KEY or train.KEY; repeatable");
  add("--threads", options.threads, "N", "Threads to use (default: all cores); results do not depend on it")
      ->check(CLI::Range(1, 4096));
  add("--seed", options.seed, "N", "Seed of all randomness in training (default: 0)")->check(CLI::Range(0.0, 0x1p63));
  add_repeatable("--plugins", options.plugins, "DIR", "Also load these plugins; repeatable");
  add("--cache", options.cache, "DIR", "Where training keeps features (default: ~/.cache/sonoflow)");
  add("--cache-size", options.cache_gigabytes, "GB", "Cap on that cache; 0 turns it off (default: 8)")
      ->check(CLI::Range(0.0, 1e6));
  add("--memory", options.memory_gigabytes, "GB", "Features that training holds in memory (default: 2)")
      ->check(CLI::Range(0.0, 1e6));
  app.add_flag("-q,--quiet", options.quiet, "Show only results, warnings and errors")->group("Common options");
}

void add_commands(CLI::App& app, Options& options, Command& chosen) {
  const auto add = [&](const char* name, Command command, const char* description) {
    return app.add_subcommand(name, description)->callback([&chosen, command] { chosen = command; });
  };
  const auto add_labelled = [&](const char* name, Command command, const char* description, const char* first,
                                const char* output) {
    CLI::App* sub = add(name, command, description);
    sub->add_option(first, options.graph,
                    command == evaluate ? "A file from `train`" : "A graph file or a bundled graph's name")
        ->required();
    sub->add_option("DATA", options.data, "A folder of class folders, or a table of files and labels")->required();
    sub->add_option("-o,--output", options.output, output)->required();
    return sub;
  };
  const char* graph_or_model = "A model, a graph file or a bundled graph's name";

  CLI::App* sub = add("run", run, "Turn audio files into predictions or features");
  sub->add_option("GRAPH", options.graph, graph_or_model)->required();
  sub->add_option("INPUT", options.inputs, "Audio files, folders, or lists of files (.txt, .csv)")->required();
  sub->add_option("-o,--output", options.output, "A CSV file or a folder of arrays (default: standard output)");
  sub->add_option("--format", options.format, "csv or npy (default: by the output's name; csv for a model)");
  sub->add_option("--tap", options.tap, "Write this node's output rather than the graph's");

  sub = add_labelled("train", train, "Train a graph on all of a data set", "GRAPH", "The model file to write");
  sub->add_option("--hold-out", options.hold_out, "Leave the first fold out, and list its files in this text file");
  sub = add_labelled("crossval", crossval, "Cross-validate a graph", "GRAPH", "Folder for the results");
  sub->add_option("--folds", options.folds, "Make this many folds (default: the data's own, or 5)")
      ->check(CLI::Range(2, 1000));
  add_labelled("evaluate", evaluate, "Score a trained model on a data set", "MODEL", "Folder for the results");

  sub = add("check", check, "Check a graph or model, and print its shapes, weights and cost");
  sub->add_option("GRAPH", options.graph, graph_or_model)->required();
  sub->add_flag("--dot", options.dot, "Print the graph for Graphviz instead");
  add("nodes", nodes, "List the node types, or describe one")->add_option("TYPE", options.graph, "A node type");
  add("graphs", graphs, "List the bundled graphs");
  sub = add("weights", weights, "List, download or verify pretrained weights");
  sub->add_option("ACTION", options.action, "What to do (default: list)")
      ->check(CLI::IsMember({"list", "download", "verify"}));
  sub->add_option("NAME", options.inputs,
                  "A network, or a model's name on huggingface.co (verify: all that are downloaded)");

  add_common_options(app, options);
  for (CLI::App* command : app.get_subcommands({})) add_common_options(*command, options);
}

int main(int argc, char** argv) {
  limit_instruction_set();
  Options options;
  options.threads = available_threads();
  Command command = nullptr;
  CLI::App app("Trains and runs sound classifiers on CPUs.", "sonoflow");
  app.set_version_flag("--version", fmt::format("sonoflow {} ({})", SONOFLOW_VERSION, instruction_set()));
  app.require_subcommand(0, 1);
  add_commands(app, options, command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? all_done : wrong_usage;
  }
  if (command == nullptr) {
    std::cerr << app.help();
    return wrong_usage;
  }

  console::set_quiet(options.quiet);
  Registry registry;
  for (const std::string& plugins : options.plugins) registry.load(plugins);
  ExitCode code = failed;
  with_threads(options.threads, [&] { code = command(options, registry); });
  return code;
}

}  // namespace
}  // namespace sonoflow::cli

int main(int argc, char** argv) {
  using namespace sonoflow;
  try {
    return cli::main(argc, argv);
  } catch (const UsageError& error) {
    console::error(error.what());
    return cli::wrong_usage;
  } catch (const std::bad_alloc&) {
    console::error("out of memory");
  } catch (const std::exception& error) {
    console::error(error.what());
  }
  return cli::failed;
}
