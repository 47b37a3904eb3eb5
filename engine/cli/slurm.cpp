// `slurm run`, `slurm crossval` and `slurm status`.
#include <boost/algorithm/string/replace.hpp>
#include <boost/json.hpp>
#include <ranges>

#include "engine/api/crossval.hpp"
#include "engine/cli/run.hpp"
#include "engine/run/run_setup.hpp"
#include "engine/storage/own_files.hpp"
#include "engine/support/notify.hpp"
#include "engine/support/print_table.hpp"
#include "engine/support/process.hpp"

namespace sonoflow::cli {
namespace {

namespace json = boost::json;
using Words = std::vector<std::string>;

constexpr std::uintmax_t max_job_file_bytes = 1 << 20;

struct JobId {
  /// As `sbatch --parsable` prints it: NUMBER, or NUMBER;CLUSTER if it was sent to a named cluster.
  explicit JobId(const std::string& text) : number(text.substr(0, text.find(';'))) {
    if (number.size() < text.size()) cluster = text.substr(number.size() + 1);
  }

  std::string title() const { return cluster.empty() ? number : fmt::format("{} on the cluster {}", number, cluster); }

  std::string number, cluster;
};

/// The start of a command that runs a Slurm client without the user's defaults, such as SQUEUE_PARTITION,
/// which would hide our jobs from it. `prefix` is that of the client's variables.
Words without_defaults(std::string_view prefix) {
  Words words{"env", "-u", "SLURM_CLUSTERS"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.starts_with(prefix))
      words.insert(words.end(), {"-u", std::string(setting.substr(0, setting.find('=')))});
  }
  return words;
}

/// OUT.slurm: the frozen inputs, the scripts, the logs, and shards of a single output file.
class JobFolder {
 public:
  explicit JobFolder(const std::string& output)
      : root_(boost::trim_right_copy_if(output, boost::is_any_of("/")) + ".slurm") {
    if (output.empty()) throw UsageError("-o must name the output");
  }

  std::string operator/(const std::string& name) const { return (root_ / name).string(); }
  /// `number` may be a shell's expression.
  std::string shard(const std::string& number) const { return shell_line({*this / "shard-"}) + number; }

  /// The array's and the merge's, once they have been submitted.
  std::vector<JobId> job_ids() const {
    if (!fs::exists(*this / "jobs")) return {};
    const Words words = words_of(read_text(*this / "jobs", max_job_file_bytes).c_str());
    if (words.size() != 2)
      throw Error(fmt::format("{} should hold two job numbers; remove it if nothing is queued", *this / "jobs"));
    return {JobId(words[0]), JobId(words[1])};
  }

  /// How many of those jobs' tasks Slurm still has, by "tasks" or "merge" and state.
  std::map<std::string, Index> queued() const {
    const std::vector<JobId> ids = job_ids();
    std::map<std::string, Index> counts;
    if (ids.empty()) return counts;
    const JobId &array = ids[0], &merge = ids[1];
    // --all includes hidden partitions. A list of jobs, unlike a single one, may name some that Slurm has forgotten.
    Words words = without_defaults("SQUEUE_");
    words.insert(words.end(), {"squeue", "--noheader", "--array", "--all", "--format=%F %T",
                               fmt::format("--jobs={},{}", array.number, merge.number),
                               array.cluster.empty() ? "--federation" : "--clusters=" + array.cluster});
    Process squeue(words);
    std::istringstream lines(squeue.output().read_rest());
    if (!squeue.succeeded()) throw Error(fmt::format("squeue failed: {}", squeue.errors()));
    for (std::string line; std::getline(lines, line);) {  // with --clusters, one line is "CLUSTER: NAME"
      std::string id, state;
      std::istringstream(line) >> id >> state;
      if (id == array.number) ++counts["tasks " + lower_case(state)];
      if (id == merge.number) ++counts["merge " + lower_case(state)];
    }
    return counts;
  }

  void require_idle() const {
    if (queued().empty()) return;
    const std::vector<JobId> ids = job_ids();
    throw Error(fmt::format("Slurm still has the jobs {} and {} for this output; wait, or scancel them", ids[0].number,
                            ids[1].title()));
  }

 private:
  fs::path root_;
};

std::string own_command(Words words) {
  words.insert(words.begin(), installation_folder() / "bin/sonoflow");
  return shell_line(words);
}

std::string shard_option(Index tasks) { return fmt::format(" --shard \"$SLURM_ARRAY_TASK_ID/{}\"", tasks); }

/// Their bytes, by path.
using JobFiles = std::map<fs::path, std::string>;

void write_job_files(const JobFolder& job, const JobFiles& files, OutputGuard& guard) {
  OwnFiles own = OwnFiles::in(job / "", "slurm", guard);
  const auto paths = std::views::keys(files);
  own.reserve({paths.begin(), paths.end()});
  std::error_code error;
  const std::string mark = job / "merged";  // which the merge's script makes, empty
  guard.require(mark, fs::is_empty(mark, error) ? Provenance::own() : Provenance::foreign());
  fs::remove(mark);
  for (const auto& [path, bytes] : files) own.write(path, bytes);
}

/// Writes `files` and the two jobs' scripts, and then runs or prints the one that submits them.
ExitCode submit(const Options& options, CallContext& context, const JobFolder& job, Index tasks,
                const std::string& task, const std::string& merge, const json::object& facts, JobFiles files = {}) {
  if (!options.call.trace.empty())
    throw UsageError("--trace: all tasks would write the same file; trace one --shard instead");
  for (const std::string& option : options.slurm.sbatch) {
    if (option.starts_with("--array") || option.starts_with("-a"))
      throw UsageError(fmt::format("--sbatch {}: sonoflow sets the array; see --tasks and --at-once", option));
  }
  // Exit code 3 means that the command finished, though some inputs failed.
  constexpr const char* wrapper = "#!/bin/sh\n{} || {{ code=$?; [ $code = 3 ] || exit $code; }}\n{}";
  files[job / "task.sh"] = fmt::format(wrapper, task, "");
  files[job / "merge.sh"] = fmt::format(wrapper, merge, shell_line({"touch", "--", job / "merged"}) + '\n');
  files[job / "job.json"] = json::serialize(facts);
  const auto sbatch = [&](const std::string& name, const std::string& log) {
    Words words{"sbatch",    "--parsable",         "--job-name=sonoflow-" + name,
                "--requeue", "--open-mode=append", "--output=" + boost::replace_all_copy(job / "", "%", "%%") + log};
    words.insert(words.end(), options.slurm.sbatch.begin(), options.slurm.sbatch.end());
    return shell_line(words);
  };
  // The merge must go to the cluster that took the array, since a dependency holds only there.
  constexpr const char* submission = R"(#!/bin/sh
set -eu
cd {folder}
unset SBATCH_ARRAY_INX
array=$({submit_tasks} --array=0-{last}{at_once} {task})
number=${{array%%;*}}
case $array in *\;*) set -- --clusters="${{array#*;}}" ;; *) set -- ;; esac
merge=$({submit_merge} "$@" --dependency=afterany:"$number" {merge}) ||
  {{ {scancel} scancel "$@" "$number"; exit 1; }}
echo "$array $merge" > {jobs}
)";
  using namespace fmt::literals;
  const std::string script = fmt::format(
      submission, "folder"_a = shell_line({fs::current_path()}), "submit_tasks"_a = sbatch("task", "task-%a.log"),
      "last"_a = tasks - 1, "at_once"_a = options.slurm.at_once > 0 ? fmt::format("%{}", options.slurm.at_once) : "",
      "task"_a = shell_line({fs::absolute(job / "task.sh")}), "submit_merge"_a = sbatch("merge", "merge.log"),
      "merge"_a = shell_line({fs::absolute(job / "merge.sh")}), "scancel"_a = shell_line(without_defaults("SCANCEL_")),
      "jobs"_a = shell_line({job / "jobs"}));
  files[job / "submit.sh"] = script;
  write_job_files(job, files, context.guard);
  if (options.slurm.print) {
    fmt::print("{}\n# task.sh:\n# {}\n# merge.sh:\n# {}\n", script, boost::replace_all_copy(task, "\n", "\n# "),
               boost::replace_all_copy(merge, "\n", "\n# "));
    return all_done;
  }
  Process shell({"/bin/sh", fs::absolute(job / "submit.sh")});
  shell.output().read_rest();
  if (!shell.succeeded()) throw Error(fmt::format("submitting failed: {}", shell.errors()));
  fmt::print("submitted {} tasks as job {}, and their merge as job {}\n", tasks, job.job_ids().at(0).number,
             job.job_ids().at(1).title());
  notify::note(fmt::format("logs are in {}; `{}` shows how far they are", job / "",
                           shell_line({"sonoflow", "slurm", "status", options.output})));
  return all_done;
}

}  // namespace

ExitCode slurm_run(const Options& options, CallContext& context) {
  constexpr Index usual_tasks = 100;
  const JobFolder job(options.output);
  RunSetup setup(run_options(options), context.registry);
  if (setup.outputs.size() > 1)
    throw UsageError("a Slurm job writes one output; choose it with --tap, and submit a job for each");
  const Inputs inputs = setup.find_inputs();
  setup.compiled_models(inputs.paths);  // downloads any weights, since compute nodes are often offline
  const Index tasks = std::min(options.slurm.tasks > 0 ? options.slurm.tasks : usual_tasks, std::ssize(inputs.paths));
  const bool is_folder = setup.output_paths(inputs, {0, 2})[0].is_folder;
  job.require_idle();
  // The output is opened now, so that it is not the merge that refuses it.
  setup.open_outputs(inputs, {{.output = options.output, .is_folder = is_folder}}, context.guard);
  const std::string frozen = job / (std::string("inputs") + Inputs::frozen_extension);

  Words words{"run", options.graph, frozen};
  words.insert(words.end(), options.slurm.passed_on.begin(), options.slurm.passed_on.end());
  if (options.format.empty() && !setup.outputs[0].is_graphs_writer)
    words.push_back("--format=" + format_of(*setup.outputs[0].writer.type));  // since a shard's name does not tell it
  const std::string output = shell_line({options.output});
  const std::string task =
      own_command(words) + shard_option(tasks) + " -o " + (is_folder ? output : job.shard("\"$SLURM_ARRAY_TASK_ID\""));
  const std::string merge_command =
      own_command(options.call.overwrite ? Words{"merge", "--overwrite"} : Words{"merge"});
  const std::string merge =
      is_folder ? fmt::format("{0} {1} -o {1}", merge_command, output)
                : fmt::format("set --; for i in $(seq 0 {}); do set -- \"$@\" {}; done; {} \"$@\" -o {}", tasks - 1,
                              job.shard("\"$i\""), merge_command, output);
  return submit(options, context, job, tasks, task, merge,
                {{"tasks", tasks}, {"files", inputs.paths.size()}, {"folder", is_folder}}, {{frozen, inputs.frozen()}});
}

ExitCode slurm_crossval(const Options& options, CallContext& context) {
  constexpr Index most_tasks = 1000;  // Slurm's usual limit on an array
  const JobFolder job(options.output);
  const Index trainings = prepare_crossval(crossval_options(options), context);
  const Index tasks = std::min(options.slurm.tasks > 0 ? options.slurm.tasks : most_tasks, trainings);
  job.require_idle();
  Words words{"crossval", options.graph, options.crossval.training.data, "-o", options.output};
  words.insert(words.end(), options.slurm.passed_on.begin(), options.slurm.passed_on.end());
  return submit(options, context, job, tasks, own_command(words) + shard_option(tasks), own_command(words),
                {{"tasks", tasks}, {"trainings", trainings}});
}

ExitCode slurm_status(const Options& options, CallContext& /*context*/) {
  const JobFolder job(options.output);
  if (!fs::exists(job / "job.json")) throw Error(fmt::format("{} holds no job of `sonoflow slurm`", job / ""));
  const json::object facts = json::parse(read_text(job / "job.json", max_job_file_bytes)).as_object();
  const std::map<std::string, Index> queued = job.queued();
  const Index tasks = facts.at("tasks").as_int64();
  Cells rows;

  if (facts.contains("trainings")) {
    Index done = 0;
    for (const fs::path& path : fs::recursive_directory_iterator(options.output))
      done += path.extension() == ".result" ? 1 : 0;
    rows.push_back({"trainings done", fmt::format("{} of {}", done, facts.at("trainings").as_int64())});
  } else {
    const bool is_folder = facts.at("folder").as_bool();
    Index finished = 0;
    std::map<Index, bool> has_failed;  // by position
    for (Index i = 0; i < tasks; ++i) {
      const OutputPaths paths{is_folder ? options.output : job / fmt::format("shard-{}", i), is_folder, {i, tasks}};
      const Journal journal = Journal::read(paths.journal());
      finished += journal.is_finished() ? 1 : 0;
      for (const RunRecord& run : journal.runs) {
        if (run.head.task != journal.runs.back().head.task) continue;
        for (const JournalEntry& entry : run.entries) has_failed[entry.position] = entry.has_failed();
      }
      has_failed.erase(JournalEntry::carried);
    }
    const auto failures = std::ranges::count_if(has_failed, [](const auto& each) { return each.second; });
    rows = {{"files done", fmt::format("{} of {}", std::ssize(has_failed) - failures, facts.at("files").as_int64())},
            {"files failed", std::to_string(failures)},
            {"tasks finished", fmt::format("{} of {}", finished, tasks)}};
  }
  for (const auto& [state, count] : queued) rows.push_back({state, std::to_string(count)});
  const bool merged = queued.empty() && fs::exists(job / "merged");
  rows.push_back({"output", merged ? "complete"
                            : queued.empty()
                                ? "incomplete, with nothing queued; see the logs, and submit again to resume"
                                : "not yet complete"});
  print_table(rows);
  return merged || !queued.empty() ? all_done : failed;
}

}  // namespace sonoflow::cli
