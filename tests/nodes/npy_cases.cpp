#include "engine/runtime/reader.hpp"
#include "tests/nodes/file_cases.hpp"
#include "tests/nodes/node_under_test.hpp"
#include "tests/support/npy_file.hpp"
#include "tests/support/workspace.hpp"

namespace sonoflow::testing {
namespace {

using namespace std::string_literals;

std::vector<float> all_rows(const Reader& reader, const Recording& recording) {
  std::vector<float> values;
  for (Index row = 0; row < recording.clip_count(); ++row) {
    const Batch clip = reader.read(recording, row);
    values.insert(values.end(), clip.all().data, clip.all().data + clip.size());
  }
  return values;
}

/// Each case holds two items, with their least significant byte first.
int check_npy_types(const Workspace& space) {
  struct TypeCase {
    std::string type, bytes;
    std::vector<float> values;
  };
  const std::vector<TypeCase> cases{
      {"f2", "\x00\xc1\x01\x00"s, {-2.5F, 0x1p-24F}},
      {"f4", "\x00\x00\x20\xc0\x00\x00\x80\x3e"s, {-2.5F, 0.25F}},
      {"f8", "\0\0\0\0\0\0\x04\xc0\0\0\0\0\0\0\xd0\x3f"s, {-2.5F, 0.25F}},
      {"i1", "\xfe\x7f"s, {-2, 127}},
      {"i2", "\xfe\xff\x01\x02"s, {-2, 513}},
      {"i4", "\xfe\xff\xff\xff\x01\x00\x01\x00"s, {-2, 65537}},
      {"i8", "\xfe\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\x01\0\0"s, {-2, 0x1p40F}},
      {"u1", "\xfe\x01"s, {254, 1}},
      {"u2", "\xfe\xff\x01\x02"s, {65534, 513}},
      {"u4", "\0\0\0\x80\x01\0\0\0"s, {0x1p31F, 1}},
      {"u8", "\0\0\0\0\0\0\0\x80\x01\0\0\0\0\0\0\0"s, {0x1p63F, 1}},
      {"b1", "\x01\x00"s, {1, 0}},
  };
  const Reader reader(make_node("read_npy", ""));
  for (const TypeCase& example : cases) {
    INFO(example.type);
    std::string swapped = example.bytes;
    const auto middle = swapped.begin() + std::ssize(swapped) / 2;
    std::reverse(swapped.begin(), middle);
    std::reverse(middle, swapped.end());
    for (const int version : {1, 2, 3}) {
      for (const auto& [order, bytes] : {std::pair('<', example.bytes), std::pair('>', swapped)}) {
        const NpyHeader header{.shape = "(2,)", .type = order + example.type, .version = version};
        CHECK(all_rows(reader, reader.probe(space.write("a.npy", npy_file(header, bytes)))) == example.values);
      }
    }
  }
  return static_cast<int>(cases.size());
}

void check_npy_orders(const Workspace& space) {
  constexpr Index clips = 3, segments = 5, features = 700;  // more than are read at once
  std::vector<float> in_c(clips * segments * features), in_fortran(in_c.size());
  for (Index i = 0; i < std::ssize(in_c); ++i) {
    const Index clip = i / (segments * features), segment = i / features % segments, feature = i % features;
    in_c[i] = float(i);
    in_fortran[clip + clips * (segment + segments * feature)] = float(i);
  }
  const std::string c_file = space.write("c.npy", npy_file({.shape = "(3, 5, 700)"}, in_c));
  const std::string fortran_file =
      space.write("fortran.npy", npy_file({.shape = "(3L, 5L, 700L)", .fortran_order = true}, in_fortran));
  const std::map<std::string, std::string> specs{{"feature", "[feature 700]"},
                                                 {"segment feature", "[segment 5, feature 700]"},
                                                 {"channel time feature", "[channel 3, time 5, feature 700]"}};
  for (const auto& [axes, spec] : specs) {
    const Reader reader(make_node("read_npy", fmt::format("axes = '{}', seconds = 2", axes)));
    for (const std::string& file : {c_file, fortran_file}) {
      const Recording recording = reader.probe(file);
      CHECK(message(recording.spec) == spec);
      CHECK(recording.duration() == 2.0 * double(in_c.size()) / double(recording.spec.size()));
      CHECK(bool(all_rows(reader, recording) == in_c));
    }
  }
}

void check_bad_npy_files(const Workspace& space) {
  const Reader reader(make_node("read_npy", "shape = 2"));
  const auto probe = [&](const std::string& content) { return reader.probe(space.write("bad.npy", content)); };
  const std::vector<float> four{1, 2, 3, 4};
  const std::string good = npy_file({.shape = "(2, 2)"}, four);
  CHECK(probe(good).error == "");
  for (std::size_t size = 6; size < good.size(); ++size)
    CHECK_CONTAINS(probe(good.substr(0, size)).error, "is cut off");
  CHECK_CONTAINS(probe("1,2\n3,4\n").error, "is not a NumPy");
  CHECK_CONTAINS(probe("PK\x03\x04").error, "numpy.savez");
  CHECK_CONTAINS(probe(npy_file({.shape = "(2,)", .type = "|O"}, four)).error, "Python objects");
  CHECK_CONTAINS(probe(npy_file({.shape = "(2,)", .type = "<c8"}, four)).error, "type <c8");
  CHECK_CONTAINS(probe(npy_file({.shape = "(2,)", .version = 4}, four)).error, "version 4");
  CHECK_CONTAINS(probe(npy_file({.shape = "(0, 2)"}, "")).error, "empty array");
  CHECK_CONTAINS(probe(npy_file({.shape = "()"}, four)).error, "with 0 axes");
  CHECK_CONTAINS(probe(npy_file({.shape = "(-2, 2)"}, four)).error, "no valid shape");
  CHECK_CONTAINS(probe(npy_file({.shape = "(4611686018427387904, 4)"}, four)).error, "is cut off");
  CHECK_CONTAINS(probe(npy_file({.shape = "(4,)"}, four)).error, "[feature 4], but the reader needs [feature 2]");
  CHECK_CONTAINS(fmt::format("{}", probe(good + good).remarks), "after its first array");
  const std::vector<float> with_nan{1, 2, 3, NAN};
  CHECK_FAILS(reader.read(probe(npy_file({.shape = "(2, 2)"}, with_nan)), 1), "row 1 holds NaN");
  CHECK_FAILS(Reader(make_node("read_npy", "axes = 'time time'")), "different names");
  CHECK_FAILS(Reader(make_node("read_npy", "shape = [2, 3]")), "axes names 1");
}

}  // namespace

int check_npy_reader() {
  const Workspace space;
  check_npy_orders(space);
  check_bad_npy_files(space);
  return check_npy_types(space);
}

}  // namespace sonoflow::testing
