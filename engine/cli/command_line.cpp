#include "engine/cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "engine/api/command_text.hpp"
#include "engine/cli/completion.hpp"
#include "engine/support/text.hpp"
#include "engine/support/version.hpp"

namespace sonoflow::cli {
namespace {

constexpr const char* graph_or_model = "A model, a graph file or a bundled graph's name";
constexpr const char* slurm_group = "Slurm";

template <ExitCode (*command)(const Options&, CallContext&)>
ExitCode in_context(const Options& options) {
  ExitCode code = failed;
  with_context(options.call, [&](CallContext& context) { code = command(options, context); });
  return code;
}

/// It may stand before the command and after it; a bound vector would keep only one side's.
CLI::Option* add_repeatable(CLI::App& app, const char* name, std::vector<std::string>& values, const char* type,
                            const char* description) {
  return app.add_option(name)
      ->description(description)
      ->option_text(type)
      ->take_all()
      ->each([&values](const std::string& value) { values.push_back(value); });
}

void add_common_options(CLI::App& app, Options& options) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* description) {
    return app.add_option(name, value, description)->option_text(type);
  };
  for (CLI::Option* option :
       {add_repeatable(app, "--set", options.assignments, "NAME=VALUE",
                       "Set a parameter, NODE.KEY or train.KEY; repeatable"),
        add("--threads", options.call.threads, "N", "Threads to use (default: all cores); results do not depend on it")
            ->check(CLI::Range(1, 4096)),
        add("--seed", options.crossval.training.seed, "N", "Seed of all randomness in training (default: 0)")
            ->check(CLI::Range(0.0, 0x1p63)),
        add_repeatable(app, "--plugins", options.call.plugins, "DIR", "Also load these plugins; repeatable"),
        add("--cache", options.crossval.training.cache.folder, "DIR",
            "Where training keeps features (default: ~/.cache/sonoflow)"),
        add("--cache-size", options.crossval.training.cache.disk_gigabytes, "GB",
            "Cap on that cache; 0 turns it off (default: 8)")
            ->check(CLI::Range(0.0, 1e6)),
        add("--memory", options.crossval.training.cache.memory_gigabytes, "GB",
            "Features that training holds in memory (default: 2)")
            ->check(CLI::Range(0.0, 1e6)),
        app.add_flag("--overwrite", options.call.overwrite,
                     "Also replace files that sonoflow did not write, that were edited, or that hold other results"),
        app.add_flag("--profile", options.profile, "Print the time that each node took"),
        add("--trace", options.call.trace, "FILE.json", "Write every node's calls as a Chrome trace")
            ->check([](const std::string& name) { return name.ends_with(".json") ? "" : "must end in .json"; }),
        app.add_flag("-q,--quiet", options.quiet, "Show only results, warnings and errors")}) {
    option->group("Common options");
  }
  for (CLI::App* command : app.get_subcommands({})) add_common_options(*command, options);
}

void add_data_options(CLI::App& app, DataOptions& data) {
  constexpr const char* group = "Tables and groups";
  for (const DataOption& option : text_data_options())
    app.add_option(option.name, data.*option.value, option.description)->option_text(option.type)->group(group);
  add_repeatable(app, "--ignore-column", data.ignored_columns, "NAME", "Pass over this column; repeatable")
      ->group(group);
  app.add_flag("--ignore-times", data.ignore_times, "The table's start and end are not positions in its files")
      ->group(group);
  app.add_option("--class-level", data.class_level, "The classes are the folders at this depth, from 1; read no tables")
      ->option_text("N")
      ->check(CLI::Range(1, 100))
      ->excludes("--tables")
      ->group(group);
}

void add_labelled_data(CLI::App& app, Options& options, const char* first, const char* what, const char* output) {
  app.add_option(first, options.graph, what)->required();
  app.add_option("DATA", options.crossval.training.data,
                 "A folder of class folders or annotated recordings, a table of labels, or a published data set")
      ->required();
  app.add_option("-o,--output", options.output, output)->required();
  add_data_options(app, options.crossval.training.reading);
}

void add_training_options(CLI::App& app, Options& options) {
  app.add_option("--init", options.crossval.training.init, "Fine-tune: start from this model's weights")
      ->option_text("MODEL");
  app.add_flag("--allow-copies", options.crossval.training.allow_copies,
               "Go on even if the same audio is in training and test");
}

void add_crossval_options(CLI::App& app, Options& options) {
  add_labelled_data(app, options, "GRAPH", "A graph file or a bundled graph's name; or several, with commas between",
                    "Folder for the results");
  app.add_option("--folds", options.crossval.folds, "Make this many folds (default: the data's own, or 5)")
      ->check(CLI::Range(2, 1000));
  add_repeatable(app, "--sweep", options.crossval.sweeps, "NAME=A,B",
                 "Compare these values of a setting, or of seed; repeatable");
  app.add_option("--test", options.crossval.test, "Also train on all of DATA, and score on this set")
      ->option_text("DATA");
  add_training_options(app, options);
}

void add_run_options(CLI::App& app, Options& options) {
  app.add_option("GRAPH", options.graph, graph_or_model)->required();
  app.add_option("INPUT", options.inputs, "Audio files, folders, or lists of files (.txt, .csv)")->required();
  app.add_option("-o,--output", options.output,
                 "A file, or a folder for a file of each input (default: standard output)");
  app.add_option(
      "--format", options.format,
      "csv, jsonl, arff, dcase, npy, png, raven or audacity (default: by the output's name; csv for a model)");
  add_repeatable(app, "--tap", options.taps, "NAME",
                 "Write this node, named output or writer rather than the graph's own; repeatable");
  const auto set = [&options](const std::string& key) {
    return [&options, key](const std::string& value) { options.writer_settings.push_back(key + '=' + value); };
  };
  for (CLI::Option* option :
       {app.add_option("--top")->description("Give each row's K best labels")->option_text("K")->each(set("top")),
        app.add_option("--threshold")
            ->description("Leave out labels that score less")
            ->option_text("P")
            ->each(set("threshold")),
        app.add_flag("--all-scores")->description("Add every class's score")->each(set("all_scores")),
        app.add_flag("--per-file")->description("One row for each file, rather than each clip")->each(set("per_file")),
        app.add_flag("--merge")->description("Join neighbouring rows with the same labels")->each(set("merge"))}) {
    option->group("Rows");
  }
}

void add_shard_option(CLI::App& app, Options& options, const char* description) {
  app.add_option_function<std::string>(
         "--shard", [&options](const std::string& text) { options.shard = Shard::parse(text); }, description)
      ->option_text("I/N");
}

void add_slurm_options(CLI::App& app, SlurmOptions& slurm, const char* tasks) {
  for (CLI::Option* option :
       {app.add_option("--tasks", slurm.tasks, tasks)->option_text("N")->check(CLI::Range(Index{1}, Shard::max_count)),
        app.add_option("--at-once", slurm.at_once, "Run at most this many at a time")
            ->option_text("N")
            ->check(CLI::PositiveNumber),
        add_repeatable(app, "--sbatch", slurm.sbatch, "OPTION",
                       "Pass an option on, as in --sbatch=--time=2:00:00; repeatable"),
        app.add_flag("--print", slurm.print, "Prepare the job and print its script, but submit nothing")}) {
    option->group(slurm_group);
  }
}

/// The options that were given, other than the output and those for Slurm.
void collect_passed_on(const CLI::App& app, std::vector<std::string>& words) {
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional() || option->get_group() == slurm_group || option->get_name() == "--output") continue;
    for (const std::string& value : option->results()) words.push_back(option->get_name() + '=' + value);
  }
  for (const CLI::App* command : app.get_subcommands()) collect_passed_on(*command, words);
}

void add_commands(CLI::App& app, Options& options, Command& chosen) {
  const auto add_to = [&](CLI::App& parent, const char* name, Command command, const char* description) -> CLI::App& {
    return *parent.add_subcommand(name, description)->callback([&chosen, command] { chosen = command; });
  };
  const auto add = [&](const char* name, Command command, const char* description) -> CLI::App& {
    return add_to(app, name, command, description);
  };

  CLI::App* sub = &add("run", run, "Turn audio into predictions or features; run again, it resumes");
  add_run_options(*sub, options);
  add_shard_option(*sub, options, "Do only share I, from 0, of N; `merge` joins them");
  sub->add_flag("--estimate", options.estimate, "Time a sample, and print the core-hours and output size of the whole");
  sub->add_option("--pcm", options.pcm, "With the input -: raw samples on standard input, such as s16le:44100:2")
      ->option_text("TYPE:RATE:CHANNELS");

  sub = &add("merge", in_context<merge>, "Join the shards of a run");
  sub->add_option("SHARD", options.inputs, "The shards' outputs")->required();
  sub->add_option("-o,--output", options.output, "The file or folder to write")->required();

  sub = &add("train", train, "Train a graph on all of a data set");
  add_labelled_data(*sub, options, "GRAPH", "A graph file or a bundled graph's name", "The model file to write");
  sub->add_option("--hold-out", options.crossval.training.hold_out,
                  "Leave the first fold out, and list its files and labels in this text file");
  add_training_options(*sub, options);

  sub = &add("crossval", crossval, "Cross-validate a graph, or compare several");
  add_crossval_options(*sub, options);
  add_shard_option(*sub, options, "Train only share I, from 0, of the folds and points, and write no reports");

  add_labelled_data(add("evaluate", evaluate, "Score a trained model on a data set"), options, "MODEL",
                    "A file from `train`", "Folder for the results");

  CLI::App& slurm =
      *app.add_subcommand("slurm", "Spread a run or cross-validation over a Slurm cluster")->require_subcommand(1);
  sub = &add_to(slurm, "run", in_context<slurm_run>, "Submit a run as a job array, and its merge");
  add_run_options(*sub, options);
  add_slurm_options(*sub, options.slurm, "Tasks in the array (default: 100)");
  sub = &add_to(slurm, "crossval", in_context<slurm_crossval>,
                "Submit folds and sweep points as a job array, and their reports");
  add_crossval_options(*sub, options);
  add_slurm_options(*sub, options.slurm, "Tasks in the array (default: one for each training)");
  add_to(slurm, "status", in_context<slurm_status>, "Show how far a submitted job is")
      .add_option("OUT", options.output, "What its -o named")
      ->required();

  sub = &add("check", in_context<check>, "Check a graph or model, and print its shapes, weights and cost");
  sub->add_option("GRAPH", options.graph, graph_or_model);
  sub->add_flag("--dot", options.dot, "Print the graph for Graphviz instead");
  sub->add_option("--plugin", options.plugin,
                  "Put this library's nodes through the node harness, as GRAPH uses them if it does")
      ->option_text("LIB");
  sub->add_option("--sample", options.sample, "A file for that plugin's reader to read")->option_text("FILE");
  add("new-plugin", in_context<new_plugin>, "Write a plugin project to start from")
      .add_option("DIR", options.output, "A new folder")
      ->required();
  sub = &add("nodes", in_context<nodes>, "List the node types, or describe one");
  sub->add_option("TYPE", options.graph, "A node type");
  sub->add_flag("--markdown", options.markdown, "Print the reference page of them all");
  add("schema", in_context<schema>, "Print a JSON Schema of graph files, for editors");
  add("graphs", in_context<graphs>, "List the bundled graphs");

  sub = &add("weights", in_context<weights>, "List, download or verify pretrained weights");
  sub->add_option("ACTION", options.action, "What to do (default: list)")
      ->check(CLI::IsMember({"list", "download", "verify"}));
  sub->add_option("NAME", options.inputs,
                  "A network, or a model's name on huggingface.co (verify: all that are downloaded)");
  add("cache", in_context<cache>, "Show or clear the cache of features")
      .add_option("ACTION", options.action, "What to do (default: show)")
      ->check(CLI::IsMember({"show", "clear"}));
}

}  // namespace

std::optional<ExitCode> CommandLine::parse(int argc, char** argv) {
  CLI::App app("Trains and runs sound classifiers on CPUs.", "sonoflow");
  app.set_version_flag("--version", version_line());
  app.require_subcommand(0, 1);
  add_commands(app, options, command);
  std::string shell;
  app.add_subcommand("completion", "Print a shell's completion script")
      ->add_option("SHELL", shell, "The shell")
      ->required()
      ->check(CLI::IsMember({"bash", "fish", "zsh"}));
  add_common_options(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? all_done : wrong_usage;
  }
  if (!shell.empty()) {
    std::cout << completion_script(app, shell);
    return all_done;
  }
  if (command == nullptr) {
    std::cerr << app.help();
    return wrong_usage;
  }
  trains = contains(std::array<Command, 3>{train, crossval, in_context<slurm_crossval>}, command);
  collect_passed_on(app, options.slurm.passed_on);
  return std::nullopt;
}

}  // namespace sonoflow::cli
