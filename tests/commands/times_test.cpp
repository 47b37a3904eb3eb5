// Tables of frames and segments give each instant once, at its true time.
#include <sstream>

#include "engine/runtime/network.hpp"
#include "engine/runtime/reader.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

constexpr Index click_rate = 8000;
constexpr double click_file_seconds = 2.6;

struct TimedRow {
  double start = 0, end = 0;
  double level = 0;  // the sum of its values
};

std::vector<TimedRow> timed_rows(const std::string& table) {
  std::vector<TimedRow> rows;
  const std::vector<std::string> lines = lines_of(table);
  for (std::string line : std::span(lines).subspan(1)) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line);
    std::string file;
    TimedRow& row = rows.emplace_back();
    cells >> file >> row.start >> row.end;
    for (double value = 0; cells >> value;) row.level += value;
  }
  return rows;
}

void check_click(const Workspace& space, double time) {
  std::vector<float> samples(std::llround(click_file_seconds * click_rate));
  samples[std::llround(time * click_rate)] = 0.5;
  synthetic::write_audio(space / "click.wav", samples, click_rate, 1);
  const std::vector<TimedRow> rows = timed_rows(space.succeed("run graph.toml click.wav").out);
  REQUIRE(!rows.empty());
  CHECK(rows.front().start == 0);
  CHECK(rows.back().end == click_file_seconds);
  const auto do_not_meet = [](const TimedRow& a, const TimedRow& b) { return a.end != b.start; };
  CHECK(std::ranges::adjacent_find(rows, do_not_meet) == rows.end());
  const TimedRow loudest = std::ranges::max(rows, {}, &TimedRow::level);
  CHECK(loudest.start <= time);
  CHECK(time < loudest.end);
}

TEST_CASE("the loudest row holds the time of a click, and the rows cover the file once") {
  const Workspace space;
  std::vector<std::string> fronts;
  for (const std::string framing : {"centred", "centred_inside", "leading", "whole"})
    fronts.push_back("out = { type = 'stft', input = 'audio', window = 0.064, framing = '" + framing + "' }");
  fronts.emplace_back(
      "stft = { type = 'stft', input = 'audio' }\n"
      "frames = { type = 'flatten', input = 'stft' }\n"
      "twice = { type = 'concat', input = ['frames', 'frames'] }\n"
      "out = { type = 'stack_frames', input = 'twice', reach = 0 }");
  fronts.emplace_back(
      "segments = { type = 'segment', input = 'audio', length = 0.064, hop = 0.02 }\n"
      "out = { type = 'stft', input = 'segments', window = 0.064, framing = 'whole' }");
  for (const std::string clips : {"clip = 'file'", "clip = 1", "clip = 1, hop = 0.33"}) {
    for (const std::string& front : fronts) {
      INFO(clips, " ", front);
      space.write("graph.toml", fmt::format("[nodes]\naudio = {{ type = 'read_audio', {} }}\n{}", clips, front));
      for (const double time : {0.505, 1.214, 2.457}) check_click(space, time);
    }
  }
  space.write("graph.toml",
              "[nodes]\naudio = { type = 'read_audio', clip = 1 }\n"
              "out = { type = 'cwt', input = 'audio', low = 1000, columns = 50 }");
  check_click(space, 1.214);
}

TEST_CASE("a level measures all the time that its rows claim, and the rows of a slice keep their own") {
  const Workspace space;
  const std::string reader = "[nodes]\naudio = { type = 'read_audio', clip = 1 }\n";
  const std::string peaks =
      "out = { type = 'level', input = 'audio', window = 0.3, measures = 'peak', scale = 'linear'";
  space.write("graph.toml", reader + peaks + " }");
  check_click(space, 0.97);
  const std::vector<TimedRow> whole = timed_rows(space.succeed("run graph.toml click.wav --set out.framing=whole").out);
  CHECK(whole.at(2).end == 0.9);
  CHECK(whole.at(3).start == 1);

  const auto check_slice = [&](const std::string& front, const std::string& keys, double start, double end) {
    INFO(front);
    space.write("graph.toml", fmt::format("{}{}\ncut = {{ type = 'slice', input = 'out', {} }}", reader, front, keys));
    const std::vector<TimedRow> rows = timed_rows(space.succeed("run graph.toml click.wav").out);
    REQUIRE(rows.size() > 2);
    CHECK(rows[0].start == start);
    CHECK(rows[1].end == end);
  };
  check_slice(peaks + " }", "start = 1, end = 3", 0.3, 0.9);
  check_slice("out = { type = 'stft', input = 'audio', hop = 0.02 }", "start = 10, end = 12", 0.19, 0.23);
  check_slice("out = { type = 'segment', input = 'audio', length = 0.1, hop = 0.1 }", "over = 'segment', end = 2", 0,
              0.2);
}

TEST_CASE("strides and segments move the origin of frames") {
  const Workspace space;
  const Graph graph = space.graph(R"(
[nodes]
audio = { type = "read_audio" }
stft = { type = "stft", input = "audio", hop = 0.01 }
mel = { type = "filterbank", input = "stft", bands = 8 }
block = { type = "conv_block_2d", input = "mel", stride = 3, pool = 2 }
segments = { type = "segment", input = "mel", length = 0.2, hop = 0.1 }
)");
  const Network network(graph, audio_spec({click_rate, 0, click_rate, click_rate}), 0, NodeSet(graph.size(), true));
  const auto first_middle = [&](const std::string& node, const std::string& axis_name) {
    const Axis& axis = network.spec(network.slot(graph.find(node, "the test"))).axis(axis_name);
    return axis.origin + axis.step / 2;
  };
  CHECK(first_middle("mel", "time") == doctest::Approx(0));
  CHECK(first_middle("block", "time") == doctest::Approx(0.015));        // pooled from frames 0 and 3
  CHECK(first_middle("segments", "segment") == doctest::Approx(0.095));  // frames 0 to 19
}

}  // namespace
}  // namespace sonoflow::testing
