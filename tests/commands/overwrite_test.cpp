// The one rule for what a command may replace, for every command that writes.
#include <sonoflow/random.hpp>

#include "engine/support/text.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

const std::string model = " '" STORED_FILES "/format-1.model' ";
const std::string training = " tiny.toml data --set train.epochs=1 ";

using Files = std::map<std::string, std::string>;

void write_inputs(const Workspace& space) {
  synthetic::write_scenes(space / "data", 2, {8000, 1, 1}, 1);
  synthetic::write_scenes(space / "test", 1, {8000, 1, 1}, 2);
  space.write_scene("rec/a.wav", {8000, 1, 1}, 0);
  space.write_scene("rec/b/c.wav", {8000, 1, 90}, 1);
  space.write("rec/broken.wav", "");
  fs::copy_file(STORED_FILES "/0.2.0/tiny.toml", space / "tiny.toml");
}

/// Two commands that write the same files in the folder out, with other bytes.
struct Job {
  std::string first, second;
};

std::vector<Job> all_jobs() {
  const auto varied = [](const std::string& command, const std::string& change) {
    return Job{command, command + ' ' + change};
  };
  return {varied("run" + model + "rec -o out/table.csv --trace out/trace.json", "--top 2"),
          varied("run" + model + "rec -o out --format raven", "--top 2"),
          varied("run" + model + "rec -o out --format audacity --shard 0/2", "--top 2"),
          varied("run log-mel rec -o out --set mel.bands=4", "--set stft.taper=hamming"),
          varied("run" + model + "rec/a.wav -o out/one.labels.txt --format audacity", "--top 2"),
          {"merge one0.csv one1.csv -o out/table.csv", "merge two0.csv two1.csv -o out/table.csv"},
          {"merge one -o out", "merge two -o out"},
          varied("train" + training + "-o out/model --hold-out out/held.csv", "--seed 1"),
          varied("crossval" + training + "-o out --folds 2 --test test", "--seed 1"),
          varied("crossval" + training + "-o out --folds 2 --sweep mel.bands=8,12", "--seed 1"),
          {"evaluate" + model + "data -o out", "evaluate" + model + "test -o out"},
          varied("slurm run" + model + "rec -o out/table.csv --print", "--top 2")};
}

/// As a person or another program might leave a file.
std::string tampered(std::string bytes, Random& random) {
  switch (bytes.empty() ? 0 : random.below(5)) {
    case 0:
      return "file,label\nrec/a.wav,owl\n";
    case 1:
      return bytes + "one more row\n";
    case 2:
      return bytes.substr(0, bytes.size() / 2);
    case 3:
      return "";
    default:
      bytes[bytes.size() / 2] ^= 1;
      return bytes;
  }
}

bool is_hidden(const std::string& name) { return name.starts_with('.') || name.find("/.") != std::string::npos; }

TEST_CASE("among foreign, edited and own files, a command alters only its own unchanged ones") {
  const Workspace space;
  write_inputs(space);
  for (const auto& [name, option] : {std::pair("one", ""), std::pair("two", "--top 2")}) {
    for (int i = 0; i < 2; ++i) {
      space.sonoflow(fmt::format("run {} rec {} --shard {}/2 -o {}{}.csv", model, option, i, name, i));
      space.sonoflow(fmt::format("run {} rec {} --shard {}/2 -o {} --format raven", model, option, i, name));
    }
  }

  constexpr int rounds = 6;
  Random random(12);
  for (const Job& job : all_jobs()) {
    INFO(job.first);
    fs::remove_all(space / "out");
    const int usual_code = space.sonoflow(job.first).code;
    REQUIRE((usual_code == 0 || usual_code == 3));
    const Files own = space.tree("out");

    for (int round = 0; round < rounds; ++round) {
      // Round 0 leaves all as it is, and round 1 loses the hidden records, as copying by a pattern does.
      Files untouchable{{"notes.txt", "light rain\n"}};
      fs::remove_all(space / "out");
      for (const auto& [name, bytes] : own) {
        const bool is_record = is_hidden(name);
        if (!is_record && round > 0 && random.below(3) == 0) {
          untouchable[name] = tampered(bytes, random);
        } else if (!is_record || round != 1) {
          space.write("out/" + name, bytes);
        }
      }
      for (const auto& [name, bytes] : untouchable) space.write("out/" + name, bytes);

      const Outcome outcome = space.sonoflow(job.second);
      INFO("round ", round, ": ", outcome.err);
      Files after = space.tree("out");
      for (const auto& [name, bytes] : untouchable) CHECK_MESSAGE((after.contains(name) && after[name] == bytes), name);
      if (untouchable.size() > 1) CHECK_CONTAINS(outcome.err, "--overwrite");
      if (round == 0) CHECK((outcome.code == usual_code && after != own));

      if (round + 1 < rounds) continue;
      CHECK(space.sonoflow(job.second + " --overwrite").code == usual_code);
      after = space.tree("out");
      for (const auto& [name, bytes] : untouchable)
        CHECK_MESSAGE((after[name] == bytes) == (name == "notes.txt"), name);
    }
  }
}

TEST_CASE("not even --overwrite replaces a file that the command reads") {
  const Workspace space;
  write_inputs(space);
  space.write("outer.toml", "include = \"tiny.toml\"\n");
  space.write("list.txt", "rec/a.wav\n");
  space.write("notes/a.txt", "0\t0.5\towl\n0.5\t1\twren\n");
  space.write_scene("notes/a.wav", {8000, 1, 1});
  fs::create_symlink("rec/a.wav", space / "link.csv");
  space.succeed("train" + training + "-o my.model");
  for (const std::string& command : std::vector<std::string>{
           "run my.model rec -o my.model", "run my.model list.txt -o list.txt", "run my.model rec -o link.csv",
           "run outer.toml rec --tap mel --format csv -o tiny.toml", "train outer.toml data -o tiny.toml",
           "train tiny.toml notes -o notes/a.txt", "train tiny.toml notes -o notes/a.wav",
           "train tiny.toml data --init my.model -o my.model", "train tiny.toml data -o x --hold-out tiny.toml"}) {
    INFO(command);
    const Outcome outcome = space.sonoflow(command + " --overwrite");
    CHECK(outcome.code == 2);
    CHECK_CONTAINS(outcome.err, "would overwrite the input");
  }
}

TEST_CASE("a results folder holds the reports of one command") {
  const Workspace space;
  write_inputs(space);
  const std::string crossval = "crossval" + training + "--folds 2 -o out";
  space.succeed(crossval + " --test test");
  const Files first = space.tree("out");
  CHECK_CONTAINS(space.sonoflow("evaluate" + model + "data -o out").err, "`sonoflow crossval` wrote it");
  CHECK_CONTAINS(space.sonoflow(crossval).err, "out/test/metrics.json is kept");
  CHECK(space.tree("out") == first);

  space.succeed(crossval + " --sweep seed=0,1 --overwrite");
  CHECK((!fs::exists(space / "out/test") && !fs::exists(space / "out/metrics.json")));
  space.succeed(crossval + " --sweep seed=0,1,2");
  CHECK(fs::exists(space / "out/seed=2/metrics.json"));
}

}  // namespace
}  // namespace sonoflow::testing
