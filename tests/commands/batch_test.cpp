// Failures, resuming, shards and live input, as a user meets them.
#include <sys/stat.h>

#include <boost/json.hpp>
#include <future>

#include "common/descriptor.hpp"
#include "engine/storage/safetensors.hpp"
#include "tests/support/small_network.hpp"

namespace sonoflow::testing {
namespace {

const std::string stored_model = " '" STORED_FILES "/format-1.model' ";

/// Gives each 0.1 s its loudness in three bands, unless it starts with silence.
void write_graph(const Workspace& space) {
  space.write("graph.toml", R"([nodes]
audio = { type = "read_audio", clip = 0.1 }
checked = { type = "test_fail_on_silence", input = "audio" }
slow = { type = "test_slow", input = "checked" }
stft = { type = "stft", input = "slow" }
mel = { type = "filterbank", input = "stft", bands = 3 }
)");
}

void write_inputs(const Workspace& space) {
  write_graph(space);
  for (int i = 0; i < 12; ++i) {
    std::vector<float> samples = synthetic::make_scene(2, {8000, 1, 0.1 * (1 + i % 5)}, i);
    for (std::size_t at = 0; at < samples.size(); at += 800) samples[at] = i == 4 && at > 0 && at < 2400 ? 0 : 0.5F;
    synthetic::write_audio(space / fmt::format("in/{}/{}.wav", i % 2, i / 2), samples, 8000, 1);
  }
  space.write("in/0/3x.wav", "");
}

std::string run(const std::string& format, const std::string& folder) {
  return fmt::format("run graph.toml in --format {} -o {}/out{}", format, folder, with_test_nodes());
}

TEST_CASE("failures and warnings are listed beside the output, with node, time and cause") {
  const Workspace space;
  write_inputs(space);
  fs::resize_file(space / "in/1/1.wav", 44 + 3200);
  std::vector<float> opposed;
  for (const float sample : synthetic::make_scene(3, {8000, 1, 0.1}, 1))
    opposed.insert(opposed.end(), {sample, -sample});
  opposed[0] += 0.001F;
  synthetic::write_audio(space / "in/2/opposed.wav", opposed, 8000, 2);
  CHECK(space.sonoflow(run("csv", "a")).code == 3);
  CHECK(space.read("a/out.failures.csv") ==
        "file,status,start,end,node,cause\n"
        "in/0/2.wav,failed,0.100000,0.300000,checked,silence\n"
        "in/0/3x.wav,failed,,,audio,holds no audio: the file is empty\n"
        "in/1/1.wav,warning,0.200000,0.400000,audio,\"is cut off or damaged; using the 1600 samples that it holds\"\n"
        "in/2/opposed.wav,warning,,,audio,\"its channels cancel when they are mixed; set the reader's pick to one of "
        "them\"\n");
  CHECK_CONTAINS(space.read("a/out"), "in/0/2.wav,0.300000,");
  CHECK(space.sonoflow(run("npy", "b")).code == 3);
  CHECK(space.read("b/out/sonoflow-failures.csv") == space.read("a/out.failures.csv"));
  CHECK((!fs::exists(space / "b/out/0/2.npy") && fs::exists(space / "b/out/1/2.npy")));

  for (const char* name : {"in/0/2.wav", "in/0/3x.wav", "in/1/1.wav", "in/2/opposed.wav"}) fs::remove(space / name);
  space.succeed(run("csv", "a"));
  CHECK(!fs::exists(space / "a/out.failures.csv"));
}

TEST_CASE("after a kill or a full disk, the same command ends with the bytes of an unbroken run") {
  Workspace space;
  write_inputs(space);
  for (const std::string format : {"csv", "npy"}) {
    const std::string journal = format == "csv" ? "broken/.out.journal" : "broken/out/.sonoflow-journal";
    space.sonoflow(run(format, "whole"));
    for (const int signal : {SIGKILL, SIGTERM, 0}) {
      INFO(format, ", signal ", signal);
      if (signal != 0) {
        const auto has_begun = [&] { return fs::exists(space / journal) && lines_of(space.read(journal)).size() > 3; };
        space.interrupt(run(format, "broken") + " --threads 1", has_begun, signal);
      } else {
        space.variables = "prlimit --fsize=1500";
        CHECK_CONTAINS(space.sonoflow(run(format, "broken")).err, "File too large");
        space.variables.clear();
      }
      CHECK((format == "npy" || !fs::exists(space / "broken/out")));
      const Outcome outcome = space.sonoflow(run(format, "broken"));
      CHECK(outcome.code == 3);
      if (signal != 0) CHECK_CONTAINS(outcome.err, "resuming");
      CHECK(space.tree("broken") == space.tree("whole"));
      fs::remove_all(space / "broken");
    }
    fs::remove_all(space / "whole");
  }
}

TEST_CASE("a changed input, graph or output is done again, and nothing else") {
  const Workspace space;
  for (const std::string format : {"csv", "npy"}) {
    write_inputs(space);
    const auto check_again = [&](const std::string& options, const std::string& said) {
      CHECK_CONTAINS(space.sonoflow(run(format, format) + options).err, said);
      space.sonoflow(run(format, "fresh") + options);
      auto results = space.tree(format);
      std::erase_if(results, [](const auto& file) { return file.first.ends_with(".replaced"); });
      CHECK(bool(results == space.tree("fresh")));
      fs::remove_all(space / "fresh");
    };
    check_again("", "11 done");
    check_again("", "resuming: 11 of 13");
    space.write_scene("in/0/1.wav", {8000, 1, 0.1}, 2);
    check_again("", "resuming: 10 of 13");
    space.write("in/1/1.wav", "no longer audio");
    check_again(" --overwrite", "resuming: 10 of 13");
    const std::string output = format == "csv" ? "csv/out" : "npy/out/0/0.npy";
    space.write(output, space.read(output).replace(140, 1, "?"));
    check_again(" --overwrite", "resuming: 9 of 13");
    check_again(" --set stft.taper=hamming", "has changed, so every input is done again");
  }
}

TEST_CASE("a run with other pretrained weights under the same name starts again") {
  const Workspace space;
  space.write_scene("a.wav", {8000, 1, 1});
  const std::string command =
      "run deep-spectrum a.wav -o out.csv --set cnn.network=small.toml --set cnn.weights=small.safetensors --set "
      "image.size=50";
  write_small_network(space, 1);
  space.succeed(command);
  CHECK_CONTAINS(space.succeed(command).err, "resuming");
  write_small_network(space, 2);
  CHECK_CONTAINS(space.succeed(command).err, "has changed");
}

TEST_CASE("two processes on one output take turns") {
  Workspace space;
  write_inputs(space);
  space.sonoflow(run("csv", "whole"));
  space.variables = "TEST_SLOW=1";
  auto first = std::async(std::launch::async, [&] { return space.sonoflow(run("csv", "both")).code; });
  CHECK(space.sonoflow(run("csv", "both")).code == 3);
  CHECK(first.get() == 3);
  CHECK(space.tree("both") == space.tree("whole"));
}

TEST_CASE("merged shards equal one run, and a wrong set of shards is refused") {
  const Workspace space;
  write_inputs(space);
  for (const std::string format : {"csv", "npy"}) {
    space.sonoflow(run(format, format + "/whole"));
    for (const int count : {3, 15}) {
      for (int i = 0; i < count; ++i)
        space.sonoflow(
            fmt::format("{} --shard {}/{}", run(format, fmt::format("{}/{}/{}", format, count, i)), i, count));
      CHECK(space.sonoflow(fmt::format("merge {0}/{1}/*/out* -o {0}/merged{1}/out", format, count)).code == 3);
      CHECK(space.tree(fmt::format("{}/merged{}", format, count)) == space.tree(format + "/whole"));
    }
  }
  for (int i = 0; i < 3; ++i) {  // 33 clips in all, less those that fail
    const std::size_t rows = lines_of(space.read(fmt::format("csv/3/{}/out", i))).size() - 1;
    CHECK((rows >= 8 * 6 && rows <= 13 * 6));
  }
  const auto refusal = [&](const std::string& shards) {
    const Outcome outcome = space.sonoflow("merge " + shards + " -o refused");
    CHECK((outcome.code == 1 && !fs::exists(space / "refused")));
    return outcome.err;
  };
  CHECK_CONTAINS(refusal("csv/3/0/out csv/3/2/out"), "of 3 shards, these are missing: 1");
  CHECK_CONTAINS(refusal("csv/3/*/out csv/3/1/out"), "are both shard 1");
  CHECK_CONTAINS(refusal("csv/3/0/out csv/15/1/out"), "are shards of 3 and of 15");
  CHECK_CONTAINS(refusal("graph.toml"), "has no journal");
  fs::resize_file(space / "csv/3/2/out", 100);
  CHECK_CONTAINS(refusal("csv/3/*/out"), "csv/3/2/out no longer holds its output");
  space.sonoflow(run("csv", "csv/3/2") + " --shard 2/3 --set mel.low=20 --overwrite");
  CHECK_CONTAINS(refusal("csv/3/*/out"), "from different models, graphs or writers");
  fs::resize_file(space / "csv/3/2/.out.journal", fs::file_size(space / "csv/3/2/.out.journal") - 1);
  CHECK_CONTAINS(refusal("csv/3/*/out"), "csv/3/2/out is unfinished");
}

TEST_CASE("a long file's array and table are those of the whole file at once") {
  const Workspace space;
  space.write_scene("long.wav", {8000, 1, 300});
  space.write("whole.toml", "include = 'log-mel'\nnodes.whole = { type = 'test_slow', input = 'decibels' }");
  for (const std::string format : {"npy", "csv"}) {
    space.succeed("run log-mel long.wav --set mel.bands=4 -o blocks." + format);
    space.succeed("run whole.toml long.wav --set mel.bands=4 -o whole." + format + with_test_nodes());
    CHECK(bool(space.read("blocks." + format) == space.read("whole." + format)));
  }
}

TEST_CASE("raw samples give a file's predictions, and each before the input ends") {
  const Workspace space;
  for (const synthetic::Format& format : {synthetic::Format{8000, 1, 3}, {22050, 2, 3.7}, {8000, 1, 0.2}}) {
    space.write("raw", space.read(space.write_scene("a.wav", format, 3)).substr(44));
    for (const std::string options : {"", " --merge"}) {
      std::string expected = space.succeed("run" + stored_model + "a.wav" + options).out;
      for (std::size_t at = 0; (at = expected.find("a.wav")) != std::string::npos;) expected.replace(at, 5, "./-");
      CHECK(space
                .succeed(fmt::format("run {} - --pcm s16le:{}:{} {} <raw", stored_model, format.rate, format.channels,
                                     options))
                .out == expected);
    }
  }
  REQUIRE(mkfifo((space / "pipe").c_str(), 0600) == 0);
  const Descriptor pipe(open((space / "pipe").c_str(), O_RDWR | O_CLOEXEC));
  write_all(pipe.number(), space.read(space.write_scene("a.wav", {8000, 1, 2})).substr(44), "pipe");
  space.interrupt("run" + stored_model + "- --pcm s16le:8000:1 <pipe", [&] {
    return fs::exists(space / ".interrupted.out") &&
           space.read(".interrupted.out").find(",2.000000,") != std::string::npos;
  });
}

TEST_CASE("a DCASE submission names files from the set's root") {
  const Workspace space;
  space.write_scene("set/audio/1.wav", {8000, 1, 2.5}, 3);
  space.write("set/evaluation_setup/test.txt", "audio/1.wav\r\n");
  space.succeed("run" + stored_model + "set/evaluation_setup/test.txt --format dcase -o results.txt");
  CHECK(space.read("results.txt") == "audio/1.wav\tsiren\n");
}

TEST_CASE("--estimate writes nothing and knows the size; --profile and --trace name the nodes") {
  const Workspace space;
  synthetic::write_scenes(space / "in", 2, {8000, 1, 3.6}, 1);
  const std::string estimate = space.succeed("run log-mel in -o out --estimate").out;
  CHECK_CONTAINS(estimate, "0.0100 hours");
  CHECK_CONTAINS(estimate, fmt::format("{:.6f} GB", 10 * (128 + 128 * 57 * 4) / 1e9));
  CHECK(!fs::exists(space / "out"));
  CHECK_CONTAINS(space.succeed("run log-mel in -o out --profile --trace trace.json").err, "\nstft  ");
  const boost::json::array events = space.json("trace.json").at("traceEvents").as_array();
  CHECK(std::ranges::count_if(events, [](const auto& event) { return event.at("name") == "mel"; }) >= 10);
}

TEST_CASE("a stranger's model cannot bring a writer, another file's graph, or weights that it does not pin") {
  const Workspace space;
  space.write_scene("a.wav", {8000, 1, 1});
  write_small_network(space);
  const auto refusal = [&](const std::string& graph, const std::string& pinned = "{}") {
    TensorFile content{{{"sonoflow_format", "1"}, {"graph", graph}, {"labels", R"(["a"])"}, {"pretrained", pinned}},
                       {}};
    content.metadata["checksum"] = content.checksum(graph + R"(["a"])" + pinned);
    OutputFile file(space / "model");
    write_tensor_file(content, file);
    file.commit();
    const Outcome outcome = space.sonoflow("run model a.wav");
    CHECK((outcome.code != 0 && !fs::exists(space / ".hub")));
    return outcome.err;
  };
  const std::string audio = "[nodes]\naudio = { type = 'read_audio', clip = 1 }\n";
  CHECK_CONTAINS(refusal("include = 'log-mel'"), "has no key \"include\"");
  CHECK_CONTAINS(refusal(audio + "x = { type = 'graph', file = 'log-mel', input = 'audio' }"),
                 "no loaded plugin has the type");
  CHECK_CONTAINS(refusal(audio + "x = { type = './x.so', input = 'audio' }"), "no loaded plugin has the type");
  CHECK_CONTAINS(refusal(audio + "x = { type = 'write_npy', input = 'audio' }"), "holds a writer");
  const auto with_weights = [&](const char* name) {
    return fmt::format(
        "{}map = {{ type = 'stft', input = 'audio' }}\nimage = {{ type = 'image', input = 'map', size = 50 }}\n"
        "cnn = {{ type = 'cnn', input = 'image', network = 'small.toml', weights = '{}' }}",
        audio, name);
  };
  CHECK_CONTAINS(refusal(with_weights("a.wav")), "was trained without pretrained weights");
  CHECK_CONTAINS(refusal(with_weights("a.wav"), R"({"cnn": "0"})"), "but got others");
  CHECK_CONTAINS(refusal(with_weights("someone/something"), R"({"cnn": "0"})"), "nor among those downloaded unasked");
}

}  // namespace
}  // namespace sonoflow::testing
