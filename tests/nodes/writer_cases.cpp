#include <png.h>

#include "engine/run/writer.hpp"
#include "engine/support/hash.hpp"
#include "tests/nodes/file_cases.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

/// Two clips of one second, with the values below; or one, if it is the whole file.
struct WriterCase {
  std::string type;
  Spec spec;
  bool whole_file;
  std::string expected;
  std::string settings{};
};

std::array values{0.25F, 0.75F, 0.5F, 0.5F, 1e-20F, -3.0F, 7.0F, 8.0F};

std::string npy(const std::string& shape, std::size_t count) {
  return fmt::format("\x93NUMPY\x01{0}v{0}{1:<117}\n", '\0',
                     "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}") +
         std::string(bytes_of(values.data(), count));
}

/// "width x height: RRGGBB ...", row by row.
std::string decode_png(const std::string& bytes) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  REQUIRE(png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) != 0);
  std::vector<std::array<unsigned char, 3>> pixels(std::size_t{image.width} * image.height);
  REQUIRE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr) != 0);
  std::string text = fmt::format("{} x {}:", image.width, image.height);
  for (const auto& pixel : pixels) text += fmt::format(" {:02x}", fmt::join(pixel, ""));
  return text;
}

}  // namespace

int check_writer(const NodeType& type) {
  using namespace std::string_literals;
  const Spec map{{{"frequency", 2}, {"time", 2, 0.5}}}, classes{{{"class", 2}}, "probability", 8000};
  const std::string say = R"("'=say ""a, b""")", header = "file,start,end,label,score";
  const std::vector<WriterCase> cases{
      {"write_csv",
       {{{"class", 2}}, "probability"},
       false,
       "file,start,end,label,score\n"
       "./-a.wav,0.000000,1.000000,\"'=say \"\"a, b\"\"\",0.750000\n"
       "./-a.wav,1.000000,2.000000,dog,0.500000\n"},
      {"write_csv", map, true,
       "file,start,end,value_0,value_1\n./-a.wav,0.000000,0.500000,0.25,0.5\n./-a.wav,0.500000,1.000000,0.75,0.5\n"},
      {"write_csv",
       {{{"feature", 3}}},
       false,
       "file,start,end,value_0,value_1,value_2\n./-a.wav,0.000000,1.000000,0.25,0.75,0.5\n./"
       "-a.wav,1.000000,2.000000,0.5,1e-20,-3\n"},
      {"write_csv", classes, false,
       header + ",score_dog,\"score_=say \"\"a, b\"\"\"\n./-a.wav,0.000000,1.000000," + say +
           ",0.750000,0.250000,0.750000\n",
       "threshold = 0.6, all_scores = true"},
      {"write_csv", classes, false, header + "\n./-a.wav,0.000000,2.000000,,\n", "threshold = 0.8"},
      {"write_csv", classes, false,
       header + "\n./-a.wav,0.000000,2.000000," + say + ",0.625000\n./-a.wav,0.000000,2.000000,dog,0.375000\n",
       "top = 5, merge = true"},
      // sqrt(3) / (1 + sqrt(3))
      {"write_csv", classes, false, header + "\n./-a.wav,0.000000,2.000000," + say + ",0.633975\n", "per_file = true"},
      {"write_csv",
       {{{"feature", 2}}},
       false,
       "file,start,end,value_0,value_1\n./-a.wav,0.000000,2.000000,0.375,0.625\n",
       "per_file = true"},
      {"write_jsonl", classes, true,
       R"({"file":"-a.wav","start":0.000000,"end":1.000000,"label":"=say \"a, b\"","score":0.75,"scores":{"dog":0.25,"=say \"a, b\"":0.75}})"
       "\n",
       "all_scores = true"},
      {"write_jsonl",
       {{{"feature", 2}}},
       true,
       R"({"file":"-a.wav","start":0.000000,"end":1.000000,"values":[0.25,0.75]})"
       "\n"},
      {"write_arff", classes, true,
       "@relation sonoflow\n\n@attribute file string\n@attribute start numeric\n@attribute end numeric\n"
       "@attribute label {'dog','=say \"a, b\"'}\n@attribute score numeric\n\n@data\n'-a.wav',0.000000,1.000000,?,?\n",
       "threshold = 1"},
      {"write_raven", classes, false,
       "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\tScore\n"
       "1\tSpectrogram 1\t1\t0.000000\t1.000000\t0.0\t4000.0\t'=say \"a, b\"\t0.750000\n2\tSpectrogram "
       "1\t1\t1.000000\t2.000000\t0.0\t4000.0\tdog\t0.500000\n"},
      {"write_audacity", classes, false, "0.000000\t1.000000\t'=say \"a, b\"\n1.000000\t2.000000\tdog\n"},
      {"write_audacity", classes, false, "", "threshold = 0.8"},
      {"write_dcase", classes, false, "./-a.wav\t'=say \"a, b\"\n"},
      {"write_png", map, false, "2 x 4: 20908c 20908c 440154 fde724 c2df22 fde724 38578c 440154"},
      {"write_png", {{{"segment", 2}, {"colour", 3}, {"row", 1}, {"column", 1}}, "rgb"}, true, "2 x 1: 40bf80 800000"},
      {"write_csv",
       {{{"channel", 2}, {"feature", 2}}, "(rms, peak)"},
       true,
       "file,start,end,rms_0,peak_0,rms_1,peak_1\n./-a.wav,0.000000,1.000000,0.25,0.75,0.5,0.5\n"},
      {"write_wav",
       {{{"channel", 2}, {"time", 3, 0.125}}, "samples", 8},
       true,
       "RIFF\x30\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x08\0\0\0\x20\0\0\0\4\0\x10\0"
       "data\x0c\0\0\0\0\x20\0\x40\0\x60\0\0\0\x40\0\x80"s,
       "encoding = 'pcm16'"},
      {"write_npy", map, false, npy("(2, 2, 2, )", 8)},
      {"write_npy", {{{"feature", 3}}}, true, npy("(3, )", 3)},
  };
  const std::vector<std::string> labels{"dog", "=say \"a, b\""};
  int count = 0;
  for (const WriterCase& example : cases) {
    if (example.type != type.name) continue;
    ++count;
    const GraphNode node = make_node(type.name, example.settings);
    WriterNode shared(node, labels);
    InputWriter writer(shared);
    std::string written;
    const Index clips = example.whole_file ? 1 : 2;
    const auto recording = std::make_shared<Recording>(
        Recording::of_audio("-a.wav", {8, 0, 8 * clips, example.whole_file ? any_length : 8}));
    for (Index clip = 0; clip < clips; ++clip) {
      const Batch value(example.spec, {make_copy(&values.at(clip * example.spec.size()), example.spec.size())});
      const Piece piece = writer.write({.recording = recording,
                                        .clip = clip,
                                        .first_sample = 8 * clip,
                                        .end_sample = 8 * clip + 8,
                                        .starts_file = clip == 0,
                                        .ends_file = clip + 1 == clips,
                                        .spec = &example.spec,
                                        .value = value});
      CHECK(!piece.error);
      written += piece.header.value_or("") + piece.bytes;
    }
    CHECK((example.type == "write_png" ? decode_png(written) : written) == example.expected);
  }
  return count;
}

}  // namespace sonoflow::testing
