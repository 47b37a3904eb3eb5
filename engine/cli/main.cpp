// The command line.
#include <CLI/CLI.hpp>

#include "engine/cli/commands.hpp"
#include "engine/support/console.hpp"
#include "engine/support/errors.hpp"
#include "engine/support/threads.hpp"
#include "engine/support/version.hpp"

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

void add_data_options(CLI::App& app, DataOptions& data) {
  const auto add = [&](const char* name, std::string& value, const char* type, const char* description) {
    app.add_option(name, value, description)->option_text(type)->group("Tables and groups");
  };
  add("--file-column", data.file_column, "NAME", "The column of files, by its heading or its number from 1");
  add("--label-column", data.label_column, "NAME", "The column of labels");
  add("--fold-column", data.fold_column, "NAME", "The column of folds");
  add("--group-column", data.group_column, "NAME", "The column that names each file's recording");
  add("--audio-folder", data.audio_folder, "DIR", "Where the table's paths start from (default: beside it)");
  add("--group", data.group_pattern, "REGEX", "Take the recording from the file's name: the match, or its first (...)");
}

void add_training_options(CLI::App& app, Options& options) {
  app.add_option("--init", options.init, "Fine-tune: start from this model's weights")->option_text("MODEL");
  app.add_flag("--allow-copies", options.study.allow_copies, "Go on even if the same audio is in training and test");
}

void add_shard_option(CLI::App& app, Options& options, const char* description) {
  app.add_option_function<std::string>(
         "--shard", [&options](const std::string& text) { options.shard = Shard::parse(text); }, description)
      ->option_text("I/N");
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
    sub->add_option("DATA", options.study.data,
                    "A folder of class folders, a table of files and labels, or a published data set")
        ->required();
    add_data_options(*sub, options.study.reading);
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
  add_training_options(*sub, options);
  sub = add_labelled("crossval", crossval, "Cross-validate a graph, or compare several, as in GRAPH,GRAPH", "GRAPH",
                     "Folder for the results");
  sub->add_option("--folds", options.study.folds, "Make this many folds (default: the data's own, or 5)")
      ->check(CLI::Range(2, 1000));
  sub->add_option("--sweep", options.sweeps, "Compare these values of a setting, or of seed; repeatable")
      ->option_text("NAME=A,B")
      ->allow_extra_args(false);
  sub->add_option("--test", options.study.test, "Also train on all of DATA, and score on this set")
      ->option_text("DATA");
  add_shard_option(*sub, options, "Train only this share of the folds and points, from 0, and write no reports");
  add_training_options(*sub, options);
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

  add("cache", cache, "Show or clear the cache of features")
      ->add_option("ACTION", options.action, "What to do (default: show)")
      ->check(CLI::IsMember({"show", "clear"}));

  add_common_options(app, options);
  for (CLI::App* command : app.get_subcommands({})) add_common_options(*command, options);
}

int main(int argc, char** argv) {
  limit_instruction_set();
  Options options;
  options.threads = available_threads();
  Command command = nullptr;
  CLI::App app("Trains and runs sound classifiers on CPUs.", "sonoflow");
  app.set_version_flag("--version", version_line());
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
