#include <png.h>

#include "engine/support/hash.hpp"
#include "tests/nodes/file_cases.hpp"
#include "tests/nodes/subject.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

/// Two clips of one second, with the values below; or one, if it is the whole file.
struct SinkCase {
  std::string type;
  Spec spec;
  bool whole_file;
  std::string expected;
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

int check_sink(const NodeType& type) {
  const Spec map{{{"frequency", 2}, {"time", 2, 0.5}}};
  const std::vector<SinkCase> cases{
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
      {"write_png", map, false, "2 x 4: 20908c 20908c 440154 fde724 c2df22 fde724 38578c 440154"},
      {"write_png", {{{"segment", 2}, {"colour", 3}, {"row", 1}, {"column", 1}}, "rgb"}, true, "2 x 1: 40bf80 800000"},
      {"write_npy", map, false, npy("(2, 2, 2, )", 8)},
      {"write_npy", {{{"feature", 3}}}, true, npy("(3, )", 3)},
  };
  const std::array labels{"dog", "=say \"a, b\""};
  int count = 0;
  for (const SinkCase& example : cases) {
    if (example.type != type.name) continue;
    ++count;
    const Instance sink(type, make_node(type.name, "").settings);
    const SpecView view(example.spec);
    const sono_spec spec = view.raw();
    std::string written;
    const Index clips = example.whole_file ? 1 : 2;
    for (Index clip = 0; clip < clips; ++clip) {
      Tensor tensor = shape_of(example.spec, 0, 1);
      tensor.data = &values.at(clip * tensor.size());
      const sono_record record{host_services(),
                               "-a.wav",
                               double(clip),
                               double(clip + 1),
                               clip,
                               clips,
                               int(example.whole_file),
                               int(clip == 0),
                               &spec,
                               tensor,
                               labels.data(),
                               &written,
                               [](void* context, const void* bytes, std::size_t size) {
                                 static_cast<std::string*>(context)->append(static_cast<const char*>(bytes), size);
                               }};
      sink.call(&sono_node_type::write, &record);
    }
    CHECK((example.type == "write_png" ? decode_png(written) : written) == example.expected);
  }
  return count;
}

}  // namespace sonoflow::testing
