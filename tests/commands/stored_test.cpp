// Files that a release wrote must give the same results in every later one. Never remake these.
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

TEST_CASE("a model of format 1 gives the predictions that it first gave") {
  const Workspace space;
  synthetic::write_scenes(space / ".", 1, {8000, 1, 1}, 0);
  fs::copy_file(STORED_FILES "/format-1.model", space / "model");
  const auto rows = lines_of(space.succeed("run model birds engine rain siren ticking").out);
  const auto expected = lines_of(read_file(STORED_FILES "/format-1.csv", UINTMAX_MAX));
  REQUIRE(rows.size() == expected.size());
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const std::size_t score = expected[i].rfind(',') + 1;
    CHECK(rows[i].substr(0, score) == expected[i].substr(0, score));
    CHECK(std::stod(rows[i].substr(score)) == doctest::Approx(std::stod(expected[i].substr(score))).epsilon(1e-4));
  }
}

}  // namespace
}  // namespace sonoflow::testing
