// Running again onto an output that holds something: results, corrections, or other people's files.
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

const std::string run = "run '" STORED_FILES "/format-1.model' ";
const std::string other_task = " --top 2";
constexpr synthetic::Format brief{8000, 1, 1};

/// The first cell of each row of a table.
std::vector<std::string> files_in(const std::string& table) {
  std::vector<std::string> files;
  for (const std::string& line : lines_of(table)) files.push_back(line.substr(0, line.find(',')));
  files.erase(files.begin());
  return files;
}

/// The command must name the file and the option, and change nothing.
void check_refused(const Workspace& space, const std::string& command, const std::string& file) {
  INFO(command);
  const auto before = space.tree("out");
  const Outcome outcome = space.sonoflow(command);
  CHECK(outcome.code == 2);
  CHECK_CONTAINS(outcome.err, file + " is kept");
  CHECK_CONTAINS(outcome.err, "--overwrite");
  CHECK(space.tree("out") == before);
}

void write_months(const Workspace& space) {
  space.write_scene("may/0600.wav", brief, 0);
  space.write_scene("may/0700.wav", brief, 1);
  space.write_scene("june/0600.wav", brief, 2);
}

TEST_CASE("the daily routine: correct some tables, add recordings, run again") {
  const Workspace space;
  space.write_scene("rec/long.wav", {8000, 1, 120}, 3);
  space.write_scene("rec/a.wav", brief, 0);
  space.write_scene("rec/b.wav", brief, 1);
  const std::string command = run + "rec -o rec --format raven";
  space.succeed(command);

  // One correction leaves the length and both ends of its table as they were.
  std::string subtle = space.read("rec/long.selections.txt");
  REQUIRE(subtle.size() > 6000);
  subtle.replace(subtle.find("Spectrogram 1", 3000), 13, "Spectrogram 2");
  space.write("rec/long.selections.txt", subtle);
  space.write("rec/a.selections.txt", "corrected");
  space.write_scene("rec/c.wav", brief, 2);
  const std::string earlier = space.read("rec/b.selections.txt");
  CHECK_CONTAINS(space.succeed(command).err, "a.selections.txt is kept, because it has been changed");
  CHECK(fs::exists(space / "rec/c.selections.txt"));

  for (int time = 0; time < 2; ++time) {
    space.succeed(command + other_task);
    CHECK(space.read("rec/a.selections.txt") == "corrected");
    CHECK(space.read("rec/long.selections.txt") == subtle);
    CHECK(space.read("rec/b.selections.txt") != earlier);
    CHECK(files_in(space.read("rec/sonoflow-failures.csv")) == std::vector<std::string>{"rec/a.wav", "rec/long.wav"});
  }

  space.succeed(command + " --overwrite");
  space.succeed(run + "rec -o fresh --format raven");
  for (const auto& [name, bytes] : space.tree("fresh")) CHECK(space.read("rec/" + name) == bytes);
  CHECK(!fs::exists(space / "rec/sonoflow-failures.csv"));
}

/// The bytes of each hidden copy of a replaced result.
std::vector<std::string> set_aside_in(const Workspace& space, const std::string& folder) {
  std::vector<std::string> copies;
  for (const auto& [name, bytes] : space.tree(folder)) {
    if (name.ends_with(".replaced")) copies.push_back(bytes);
  }
  return copies;
}

TEST_CASE("a card that is used again does not cost the results of the recordings that it held") {
  const Workspace space;
  space.write_scene("card/1.wav", brief, 0);
  space.write_scene("card/2.wav", brief, 1);
  const std::string to_table = run + "card -o table/t.csv";
  const std::string to_folder = run + "card -o tracks --format raven";
  space.succeed(to_table);
  space.succeed(to_folder);
  const std::string old_table = space.read("table/t.csv");
  const std::string old_track = space.read("tracks/1.selections.txt");
  space.write("tracks/2.selections.txt", "corrected");

  space.write_scene("card/1.wav", brief, 2);
  space.write_scene("card/2.wav", brief, 3);
  CHECK_CONTAINS(space.succeed(to_table).err, "other audio has taken the place");
  CHECK(space.read("table/t.csv") == space.succeed(run + "card").out);
  CHECK(set_aside_in(space, "table") == std::vector{old_table});
  for (int time = 0; time < 2; ++time) {
    CHECK(space.sonoflow(to_folder).code == 3);  // the corrections are not about the new recording
    CHECK(set_aside_in(space, "tracks") == std::vector{old_track});
    CHECK(space.read("tracks/2.selections.txt") == "corrected");
  }
}

TEST_CASE("recordings that are copied and removed count once, and a rename does not hide corrections") {
  const Workspace space;
  space.write_scene("rec/a.wav", brief, 0);
  space.succeed(run + "rec -o t.csv");
  space.write("disk/a.wav", space.read("rec/a.wav"));
  fs::remove_all(space / "rec");
  space.succeed(run + "disk -o t.csv");
  CHECK(space.read("t.csv") == space.succeed(run + "disk").out);

  space.succeed(run + "disk -o tracks --format raven");
  space.write("tracks/a.selections.txt", "corrected");
  fs::rename(space / "disk/a.wav", space / "disk/b.wav");
  CHECK_CONTAINS(space.succeed(run + "disk -o tracks --format raven").err,
                 "tracks/a.selections.txt holds corrections for the recording that is now disk/b.wav");
}

TEST_CASE("run says when a seed, or the output's extension, makes no difference") {
  const Workspace space;
  space.write_scene("a.wav", brief, 0);
  const Outcome outcome = space.succeed(run + "a.wav -o t.xlsx --seed 3");
  CHECK_CONTAINS(outcome.err, "--seed has no effect");
  CHECK_CONTAINS(outcome.err, "there is no writer for .xlsx, so t.xlsx gets csv");
}

TEST_CASE("a table keeps the rows of recordings that a later run of the same task leaves out") {
  const Workspace space;
  write_months(space);
  space.succeed(run + "may -o out/t.csv");
  CHECK_CONTAINS(space.succeed(run + "june -o out/t.csv").err, "keeps an earlier run's results for 2 file(s)");
  const std::string both = space.succeed(run + "may june").out;
  CHECK(space.read("out/t.csv") == both);

  check_refused(space, run + "june -o out/t.csv" + other_task, "out/t.csv");
  fs::remove(space / "may/0600.wav");
  space.succeed(run + "may june -o out/t.csv");
  CHECK(space.read("out/t.csv") == both);

  space.succeed(run + "june -o out/t.csv --overwrite");
  CHECK(files_in(space.read("out/t.csv")) == std::vector<std::string>{"june/0600.wav"});
}

TEST_CASE("a folder never holds the results of two tasks, nor one recording's in place of another's") {
  const Workspace space;
  write_months(space);
  space.succeed(run + "may -o out --format raven");
  check_refused(space, run + "june -o out --format raven", "out/0600.selections.txt");
  check_refused(space, run + "may/0600.wav -o out --format raven" + other_task, "out/0700.selections.txt");

  space.succeed(run + "may -o out --format audacity");
  CHECK_CONTAINS(space.succeed(run + "may -o out --format raven").err, "resuming: 2 of 2");

  space.succeed(run + "may june -o out --format raven");
  CHECK((fs::exists(space / "out/may/0600.selections.txt") && !fs::exists(space / "out/0600.selections.txt")));
  space.succeed(run + "june -o out --format raven --overwrite" + other_task);
  CHECK((!fs::exists(space / "out/may/0700.selections.txt") && fs::exists(space / "out/0700.labels.txt")));
}

TEST_CASE("an input is known by the file itself") {
  Workspace space;
  write_months(space);
  space.succeed(run + "may -o out/t.csv");
  const std::string first = space.read("out/t.csv");
  fs::create_directory_symlink("may", space / "link");
  for (const std::string& name : {std::string("./may/"), std::string("link"), space / "may"}) {
    CHECK_CONTAINS(space.succeed(run + name + " -o out/t.csv").err, "resuming: 2 of 2");
    CHECK(space.read("out/t.csv") == first);
  }

  fs::rename(space / "may", space / "spring");
  space.succeed(run + "spring -o out/t.csv");
  CHECK(space.read("out/t.csv") == space.succeed(run + "spring").out);

  // Another recording with the same name, size and modification time.
  const auto modified = fs::last_write_time(space / "spring/0600.wav");
  fs::last_write_time(space.write_scene("spring/0600.wav", brief, 3), modified);
  CHECK_CONTAINS(space.succeed(run + "spring -o out/t.csv").err, "resuming: 1 of 2");
  CHECK(space.read("out/t.csv") == space.succeed(run + "spring").out);

  // The same name, typed in another folder.
  space.succeed(run + "june -o out/sites.csv");
  space.write_scene("north/june/0600.wav", brief, 4);
  space.variables = "env --chdir=north";
  check_refused(space, run + "june -o ../out/sites.csv", "sites.csv");
}

TEST_CASE("the result of an input that fails now is kept, and said to be") {
  const Workspace space;
  write_months(space);
  space.succeed(run + "may -o out/t.csv");
  space.succeed(run + "may -o out/arrays --format npy");
  const std::string table = space.read("out/t.csv");
  space.write("may/0600.wav", "");

  CHECK(space.sonoflow(run + "may -o out/t.csv").code == 3);
  CHECK(space.read("out/t.csv") == table);
  CHECK_CONTAINS(space.read("out/t.csv.failures.csv"), "may/0600.wav,kept,");
  const Outcome outcome = space.sonoflow(run + "may -o out/t.csv" + other_task);
  CHECK((outcome.code == 1 && space.read("out/t.csv") == table));
  CHECK_CONTAINS(space.sonoflow(run + "may -o out/t.csv --overwrite" + other_task).err, "resuming: 1 of 2");
  CHECK(files_in(space.read("out/t.csv")) == std::vector<std::string>(2, "may/0700.wav"));

  CHECK(space.sonoflow(run + "may -o out/arrays --format npy").code == 3);
  CHECK(fs::exists(space / "out/arrays/0600.npy"));
  CHECK(space.sonoflow(run + "may -o out/arrays --format npy --overwrite").code == 3);
  CHECK(!fs::exists(space / "out/arrays/0600.npy"));
}

TEST_CASE("a file that a loss of power left as zeros is made again") {
  const Workspace space;
  write_months(space);
  space.succeed(run + "may -o out --format npy");
  const auto whole = space.tree("out");
  space.write("out/0600.npy", std::string(whole.at("0600.npy").size(), '\0'));
  CHECK_CONTAINS(space.succeed(run + "may -o out --format npy").err, "resuming: 1 of 2");
  CHECK(space.tree("out") == whole);
}

TEST_CASE("a name that cannot be written fails its own input alone") {
  const Workspace space;
  for (const std::string& name : {std::string("a/x"), std::string(245, 'b'), std::string("c"), std::string("z")})
    space.write_scene("rec/" + name + ".wav", brief);
  space.write("out/a", "a file where a folder should go");
  space.write("out/c.selections.txt/inside", "a folder where a file should go");
  const Outcome outcome = space.sonoflow(run + "rec -o out --format raven --overwrite");
  CHECK(outcome.code == 3);
  CHECK_CONTAINS(outcome.err, "1 done, 3 failed");
  CHECK_CONTAINS(space.read("out/sonoflow-failures.csv"), "File name too long");
  CHECK(fs::exists(space / "out/z.selections.txt"));
}

TEST_CASE("shards follow a growing archive, and keep corrections") {
  const Workspace space;
  write_months(space);
  const auto run_shards = [&](int count) {
    for (int i = 0; i < count; ++i) {
      space.succeed(fmt::format("{} may june --shard {}/{} -o part{}.csv", run, i, count, i));
      space.succeed(fmt::format("{} may june --shard {}/{} -o shared --format audacity", run, i, count));
    }
    space.succeed("merge part?.csv -o out/all.csv");
    space.succeed("merge shared -o shared");
    CHECK(space.read("out/all.csv") == space.succeed(run + "may june").out);
  };
  run_shards(2);
  space.write("shared/may/0600.labels.txt", "corrected");
  CHECK_CONTAINS(space.sonoflow("merge shared -o shared").err, "no longer holds its output for may/0600.wav");
  space.write_scene("june/0500.wav", {8000, 1, 3}, 3);
  run_shards(3);
  CHECK(space.read("shared/may/0600.labels.txt") == "corrected");
  CHECK(fs::exists(space / "shared/june/0500.labels.txt"));

  check_refused(space, run + "may june --shard 0/2 -o out/all.csv", "out/all.csv");
  space.write("part0.csv", space.read("part0.csv") + "may/0600.wav,0.2,0.4,owl,1\n");
  CHECK_CONTAINS(space.sonoflow("merge part?.csv -o out/all.csv").err, "part0.csv no longer holds its output");
}

TEST_CASE("a writer that carries something from input to input gets them all, in order") {
  const Workspace space;
  write_months(space);
  const std::string command = run + "may june -o out/all.count" + with_test_nodes();
  for (int time = 0; time < 2; ++time) {
    space.succeed(command);
    CHECK(space.read("out/all.count") == "clips\n1 may/0600.wav\n2 may/0700.wav\n3 june/0600.wav\n");
  }
  check_refused(space, run + "june -o out/all.count" + with_test_nodes(), "out/all.count");
}

}  // namespace
}  // namespace sonoflow::testing
