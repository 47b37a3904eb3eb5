// The recipes that are convolutional classifiers, as a user calls them.
#include <boost/json.hpp>

#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

TEST_CASE("the convolutional recipes learn") {
  const Workspace space;
  synthetic::write_scenes(space / "data", 10, {16000, 1, 1}, 1);
  synthetic::write_scenes(space / "unseen", 8, {16000, 1, 1}, 2);
  for (const char* recipe : {"residual-cnn", "keyword-spotter", "waveform-cnn"}) {
    INFO(std::string(recipe));
    space.succeed(fmt::format("train {0} data -o {0}.model --set train.epochs=12", recipe));
    space.succeed(fmt::format("evaluate {0}.model unseen -o {0}", recipe));
    CHECK(space.json(fmt::format("{}/metrics.json", recipe)).at("accuracy").to_number<double>() >= 0.85);
  }
}

TEST_CASE("residual-cnn takes each kind of labels that compact-cnn does") {
  const Workspace space;
  CHECK_CONTAINS(space.succeed("check residual-cnn --set labels=several").out, "binary_cross_entropy");
  CHECK_CONTAINS(space.succeed("check residual-cnn --set labels=numbers").out, "squared_error");
}

TEST_CASE("conv_block_2d that pools frequency alone keeps every frame") {
  const Workspace space;
  space.write("frames.toml", R"(include = "log-mel"
    nodes.block = { type = "conv_block_2d", input = "decibels", channels = 8, pool = [1, 4] })");
  const std::string table = space.succeed("check frames.toml --set audio.clip=1 --set audio.rate=5120").out;
  CHECK_CONTAINS(table, "[time 11, frequency 32, channel 8]");
}

}  // namespace
}  // namespace sonoflow::testing
