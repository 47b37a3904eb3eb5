// `slurm run`, `slurm crossval` and `slurm status`.
#include <boost/algorithm/string/replace.hpp>
#include <boost/json.hpp>

#include "engine/cli/run.hpp"
#include "engine/support/console.hpp"
#include "engine/support/print_table.hpp"

namespace sonoflow::cli {
namespace {

namespace json = boost::json;
using Words = std::vector<std::string>;

constexpr std::uintmax_t max_job_file_bytes = 1 << 20;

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
  Words job_ids() const {
    return fs::exists(*this / "jobs") ? words_of(read_text(*this / "jobs", max_job_file_bytes).c_str()) : Words();
  }

  /// How many of those jobs' tasks Slurm still has, by "array" or "merge" and state.
  std::map<std::string, Index> queued() const {
    const Words ids = job_ids();
    std::map<std::string, Index> counts;
    if (ids.size() != 2) return counts;
    Process squeue({"squeue", "--noheader", "--array", "--format=%F %T", "--me"});
    std::istringstream lines(squeue.output().read_rest());
    if (!squeue.succeeded()) throw Error("squeue failed: {}", squeue.errors());
    for (std::string id, state; lines >> id >> state;) {
      if (contains(ids, id)) ++counts[(id == ids[0] ? "tasks " : "merge ") + lower_case(state)];
    }
    return counts;
  }

  void require_idle() const {
    if (!queued().empty())
      throw Error("Slurm still has the jobs {} for this output; wait, or scancel them", fmt::join(job_ids(), " and "));
  }

 private:
  fs::path root_;
};

std::string own_command(Words words) {
  words.insert(words.begin(), installation_folder() / "bin/sonoflow");
  return shell_line(words);
}

std::string shard_option(Index tasks) { return fmt::format(" --shard \"$SLURM_ARRAY_TASK_ID/{}\"", tasks); }

/// Writes the two jobs' scripts, and then runs or prints the one that submits them.
ExitCode submit(const Options& options, const JobFolder& job, Index tasks, const std::string& task,
                const std::string& merge, const json::object& facts) {
  for (const std::string& option : options.slurm.sbatch) {
    if (option.starts_with("--array") || option.starts_with("-a"))
      throw UsageError("--sbatch {}: sonoflow sets the array; see --tasks and --at-once", option);
  }
  // Exit code 3 means that the command finished, though some inputs failed.
  constexpr const char* wrapper = "#!/bin/sh\n{} || {{ code=$?; [ $code = 3 ] || exit $code; }}\n{}";
  write_file(job / "task.sh", fmt::format(wrapper, task, ""));
  write_file(job / "merge.sh", fmt::format(wrapper, merge, shell_line({"touch", "--", job / "merged"}) + '\n'));
  fs::remove(job / "merged");
  write_file(job / "job.json", json::serialize(facts));
  const auto sbatch = [&](const std::string& name, const std::string& log) {
    Words words{"sbatch",    "--parsable",         "--job-name=sonoflow-" + name,
                "--requeue", "--open-mode=append", "--output=" + boost::replace_all_copy(job / "", "%", "%%") + log};
    words.insert(words.end(), options.slurm.sbatch.begin(), options.slurm.sbatch.end());
    return shell_line(words);
  };
  const std::string script = fmt::format(
      "#!/bin/sh\nset -eu\ncd {0}\n"
      "array=$({1} --array=0-{2}{3} {4})\narray=${{array%%;*}}\n"
      "merge=$({5} --dependency=afterany:\"$array\" {6}) || {{ scancel \"$array\"; exit 1; }}\n"
      "echo \"$array ${{merge%%;*}}\" > {7}\n",
      shell_line({fs::current_path()}), sbatch("task", "task-%a.log"), tasks - 1,
      options.slurm.at_once > 0 ? fmt::format("%{}", options.slurm.at_once) : "",
      shell_line({fs::absolute(job / "task.sh")}), sbatch("merge", "merge.log"),
      shell_line({fs::absolute(job / "merge.sh")}), shell_line({job / "jobs"}));
  write_file(job / "submit.sh", script);
  if (options.slurm.print) {
    fmt::print("{}\n# task.sh:\n# {}\n# merge.sh:\n# {}\n", script, boost::replace_all_copy(task, "\n", "\n# "),
               boost::replace_all_copy(merge, "\n", "\n# "));
    return all_done;
  }
  Process shell({"/bin/sh", fs::absolute(job / "submit.sh")});
  shell.output().read_rest();
  if (!shell.succeeded()) throw Error("submitting failed: {}", shell.errors());
  fmt::print("submitted {} tasks as job {}, and their merge as job {}\n", tasks, job.job_ids().at(0),
             job.job_ids().at(1));
  console::note(fmt::format("logs are in {}; `{}` shows how far they are", job / "",
                            shell_line({"sonoflow", "slurm", "status", options.output})));
  return all_done;
}

}  // namespace

ExitCode slurm_run(const Options& options, const Registry& /*registry*/) {
  constexpr Index usual_tasks = 100;
  const JobFolder job(options.output);
  const RunSetup setup(options);
  const Inputs inputs(options.inputs, Reader(setup.model.graph.nodes[0]));
  setup.programs(inputs.paths);  // downloads any weights, since compute nodes are often offline
  const Index tasks = std::min(options.slurm.tasks > 0 ? options.slurm.tasks : usual_tasks, std::ssize(inputs.paths));
  const bool is_folder = output_paths(setup.sink, inputs, options.output, {0, 2}).is_folder;
  job.require_idle();
  setup.open_output(options, inputs, {options.output, is_folder});  // so that it is not the merge that refuses
  const std::string frozen = job / (std::string("inputs") + Inputs::frozen_extension);
  inputs.freeze(frozen);

  Words words{"run", options.graph, frozen};
  words.insert(words.end(), options.slurm.passed_on.begin(), options.slurm.passed_on.end());
  if (options.format.empty() && !setup.model.graph.sink)
    words.push_back("--format=" + format_of(*setup.sink.type));  // since a shard's name does not tell it
  const std::string output = shell_line({options.output});
  const std::string task =
      own_command(words) + shard_option(tasks) + " -o " + (is_folder ? output : job.shard("\"$SLURM_ARRAY_TASK_ID\""));
  const std::string merge =
      is_folder ? fmt::format("{0} {1} -o {1}", own_command({"merge"}), output)
                : fmt::format("set --; for i in $(seq 0 {}); do set -- \"$@\" {}; done; {} \"$@\" -o {}", tasks - 1,
                              job.shard("\"$i\""), own_command({"merge"}), output);
  return submit(options, job, tasks, task, merge,
                {{"tasks", tasks}, {"files", inputs.paths.size()}, {"folder", is_folder}});
}

ExitCode slurm_crossval(const Options& options, const Registry& registry) {
  constexpr Index most_tasks = 1000;  // Slurm's usual limit on an array
  const JobFolder job(options.output);
  const Index trainings = prepare_crossval(options, registry);
  const Index tasks = std::min(options.slurm.tasks > 0 ? options.slurm.tasks : most_tasks, trainings);
  job.require_idle();
  Words words{"crossval", options.graph, options.study.data, "-o", options.output};
  words.insert(words.end(), options.slurm.passed_on.begin(), options.slurm.passed_on.end());
  return submit(options, job, tasks, own_command(words) + shard_option(tasks), own_command(words),
                {{"tasks", tasks}, {"trainings", trainings}});
}

ExitCode slurm_status(const Options& options, const Registry& /*registry*/) {
  const JobFolder job(options.output);
  if (!fs::exists(job / "job.json")) throw Error("{} holds no job of `sonoflow slurm`", job / "");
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
