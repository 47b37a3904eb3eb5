// A job's limits, and `slurm` against stand-ins for Slurm's clients. tests/slurm has the tests against Slurm itself.
#include "engine/support/memory_limit.hpp"
#include "engine/support/threads.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

/// Jobs go to the cluster "far", and only a plain question to that cluster shows them.
void write_slurm_clients(Workspace& space) {
  const std::map<std::string, std::string> scripts{
      {"sbatch", R"sh(echo "$*" >>submitted; echo "4$(wc -l <submitted);far")sh"},
      {"squeue", R"sh(env | grep -q '^SQUEUE_\|^SLURM_CLUSTERS' && exit
case "$*" in *--clusters=far*) printf 'CLUSTER: far\n41 RUNNING\n41 PENDING\n42 PENDING\n' ;; esac)sh"}};
  for (const auto& [name, script] : scripts)
    fs::permissions(space.write("bin/" + name, "#!/bin/sh\n" + script + '\n'), fs::perms::owner_all);
  space.variables = R"(PATH="$PWD/bin:$PATH" SQUEUE_PARTITION=other SLURM_CLUSTERS=near,far)";
}

TEST_CASE("jobs on another cluster are seen, whatever the user's defaults for squeue") {
  Workspace space;
  write_slurm_clients(space);
  for (const char* name : {"in/a.wav", "in/b.wav"}) space.write_scene(name, {8000, 1, 1});
  const std::string submit = "slurm run log-mel in -o out";
  CHECK_CONTAINS(space.succeed(submit).out, "as job 41, and their merge as job 42 on the cluster far");
  CHECK_CONTAINS(lines_of(space.read("submitted")).at(1), "--clusters=far --dependency=afterany:41 ");
  const std::string status = space.succeed("slurm status out").out;
  for (const char* part : {"tasks running", "tasks pending", "merge pending", "not yet complete"})
    CHECK_CONTAINS(status, part);
  CHECK_CONTAINS(space.sonoflow(submit).err, "still has the jobs 41 and 42");
  CHECK(lines_of(space.read("submitted")).size() == 2);
}

TEST_CASE("threads keep to the smaller of what a job asked for and what it got") {
  for (const auto& [asked, got] : {std::pair("64", "1"), {"1", "64"}}) {
    setenv("SLURM_CPUS_PER_TASK", asked, 1);
    setenv("SLURM_CPUS_ON_NODE", got, 1);
    CHECK(available_threads() == 1);
  }
  unsetenv("SLURM_CPUS_PER_TASK");
  unsetenv("SLURM_CPUS_ON_NODE");
}

TEST_CASE("the memory limit is the lowest of a control group and those above it") {
  const Workspace space;
  space.write("two/proc/self/cgroup", "0::/slurm/job/step\n");
  space.write("two/sys/fs/cgroup/slurm/memory.max", "9000\n");
  space.write("two/sys/fs/cgroup/slurm/job/memory.max", "5000\n");
  space.write("two/sys/fs/cgroup/slurm/job/step/memory.max", "max\n");
  CHECK(memory_limit(space / "two").value_or(MemoryLimit()).bytes == 5000);
  space.write("one/proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job\n0::/\n");
  space.write("one/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  space.write("one/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000\n");
  CHECK(memory_limit(space / "one").value_or(MemoryLimit()).bytes == 7000);
}

TEST_CASE("--memory is lowered to half of a job's limit") {
  Workspace space;
  const auto messages = [&](const std::string& variables, const std::string& options) {
    space.variables = variables;
    return space.sonoflow("train compact-cnn missing -o model " + options).err;
  };
  CHECK_CONTAINS(messages("SLURM_MEM_PER_NODE=1000", ""), "lowering --memory from 2 to 0.52 GB");
  CHECK_CONTAINS(messages("SLURM_MEM_PER_NODE=0 SLURM_MEM_PER_CPU=100 SLURM_CPUS_ON_NODE=4", "--memory 1"),
                 "from 1 to 0.21 GB");
  CHECK(messages("SLURM_MEM_PER_NODE=1000", "--memory 0.5").find("lowering") == std::string::npos);
}

TEST_CASE("a command fails if its output cannot be written") {
  Workspace space;
  space.variables = R"(sh -c 'exec "$@" >/dev/full' sh)";
  for (const char* command :
       {"schema", "graphs", "nodes", "weights", "cache", "--help", "--version", "completion bash"}) {
    CAPTURE(command);
    const Outcome outcome = space.sonoflow(command);
    CHECK(outcome.code == 1);
    CHECK_CONTAINS(outcome.err, "cannot write to");
  }
}

}  // namespace
}  // namespace sonoflow::testing
