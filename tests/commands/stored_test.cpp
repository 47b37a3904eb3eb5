// Files that a release wrote must give the same results in every later one. Never remake these.
#include "engine/storage/saved_state.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

/// Scores may differ in their last digits on another CPU.
void check_same_rows(const std::string& table, const std::string& stored) {
  const auto rows = lines_of(table), expected = lines_of(stored);
  REQUIRE(rows.size() == expected.size());
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const std::size_t score = expected[i].rfind(',') + 1;
    CHECK(rows[i].substr(0, score) == expected[i].substr(0, score));
    CHECK(std::stod(rows[i].substr(score)) == doctest::Approx(std::stod(expected[i].substr(score))).epsilon(1e-4));
  }
}

TEST_CASE("a model of format 1 gives the predictions that it first gave") {
  const Workspace space;
  synthetic::write_scenes(space / ".", 1, {8000, 1, 1}, 0);
  fs::copy_file(STORED_FILES "/format-1.model", space / "model");
  check_same_rows(space.succeed("run model birds engine rain siren ticking").out,
                  read_file(STORED_FILES "/format-1.csv", UINTMAX_MAX));
}

/// What 0.2.0 wrote, beside the recordings that it wrote it from.
void lay_out_release(const Workspace& space) {
  fs::copy(STORED_FILES "/0.2.0", space / ".", fs::copy_options::recursive);
  synthetic::write_scenes(space / "in", 1, {8000, 1, 1}, 0);
  space.write("in/broken.wav", "");
}

TEST_CASE("a model of 0.2.0 gives its predictions, and training may replace it") {
  const Workspace space;
  lay_out_release(space);
  check_same_rows(space.sonoflow("run tiny.model in").out, space.read("table.csv"));
  synthetic::write_scenes(space / "data", 2, {8000, 1, 1}, 1);
  space.succeed("train tiny.toml data -o tiny.model --set train.epochs=1");
}

TEST_CASE("results with a journal of format 1 are known as ours, and made again with today's numerics") {
  const Workspace space;
  lay_out_release(space);
  const std::string table = space.read("table.csv");
  const Outcome outcome = space.sonoflow("run tiny.model in -o table.csv");
  CHECK(outcome.code == 3);
  CHECK_CONTAINS(outcome.err, "so every input is done again");
  check_same_rows(space.read("table.csv"), table);

  const std::string correction = "0.2\t0.4\towl\n";
  space.write("tracks/rain/1.labels.txt", correction);
  fs::remove(space / "in/broken.wav");
  space.succeed("run tiny.model in -o tracks --format audacity --threshold 0.99");
  CHECK(space.read("tracks/rain/1.labels.txt") == correction);
  CHECK(space.read("tracks/siren/1.labels.txt").empty());
}

TEST_CASE("shards of 0.2.0 merge") {
  const Workspace space;
  lay_out_release(space);
  CHECK(space.sonoflow("merge shard0.csv shard1.csv -o merged.csv").code == 3);
  CHECK(space.read("merged.csv") == space.read("table.csv"));
  CHECK(space.read("merged.csv.failures.csv") == space.read("table.csv.failures.csv"));

  CHECK(space.sonoflow("merge shared -o copy").code == 3);
  CHECK(space.read("copy/rain/1.selections.txt") == space.read("shared/rain/1.selections.txt"));
  CHECK(space.sonoflow("merge shared -o shared").code == 3);
  CHECK(space.read("shared/sonoflow-failures.csv") == space.read("table.csv.failures.csv"));
}

TEST_CASE("a checkpoint of 0.2.0 opens whole, and is not mixed with today's numerics") {
  const Workspace space;
  lay_out_release(space);
  const std::string path = space / ".killed.model.progress/152eac7f.checkpoints/0";
  const std::optional<State> state = SavedState{path, read_tensor_file(path).metadata.at("task")}.load();
  REQUIRE(state);
  CHECK(state.value_or(State()).tensors.contains("moments"));

  synthetic::write_scenes(space / "data", 4, {8000, 1, 1}, 1);
  space.succeed("train tiny.toml data -o killed.model --set train.epochs=1");
  space.succeed("train tiny.toml data -o fresh.model --set train.epochs=1");
  CHECK(space.read("killed.model") == space.read("fresh.model"));
  CHECK(!fs::exists(space / ".killed.model.progress"));
}

}  // namespace
}  // namespace sonoflow::testing
