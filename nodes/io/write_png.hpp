#pragma once

#include <png.h>

#include <sonoflow/node.hpp>

#include "nodes/features/colours.hpp"

namespace sonoflow::nodes {

struct WritePng {
  static constexpr Info info{
      .name = "write_png",
      .summary =
          "Writes a picture for each input file: images as they are, and the last two axes of anything else in "
          "viridis, with powers and magnitudes over 80 dB. A clip's maps stand side by side, and clips below each "
          "other.",
      .role = SONO_WRITER,
      .traits = SONO_FILE_PER_INPUT | SONO_PARALLEL,
      .extensions = "png"};

  void write(const Record& record) { add_clip(record, true); }
  /// A dropped clip stays black.
  void write_dropped(const Record& record) { add_clip(record, false); }

 private:
  static constexpr Index max_side = 1'000'000, max_pixels = Index{1} << 28;

  void add_clip(const Record& record, bool is_drawn) {
    const Spec spec = record.described();
    const Tensor values = record.values();
    const bool rgb = spec.quantity == "rgb" && spec.ends_with({"colour", "row", "column"});
    const Index last = values.rank > 0 ? values.dim(-1) : 1, before = values.rank > 1 ? values.dim(-2) : 1;
    const bool rows_last =
        spec.find("time") == spec.rank() - 2 || spec.find("segment") == spec.rank() - 2;  // time runs across
    const kernels::Shading map{rows_last ? last : before, rows_last ? before : last, rows_last,
                               kernels::decades_of(spec.quantity, 80)};
    const Index area = last * before, maps = values.size() / area / (rgb ? 3 : 1);
    if (record.clip == 0) room_ = {map.rows, map.columns, maps};
    const Index width = room_.maps * room_.columns, height = record.clip_count * room_.rows;
    if (std::max(width, height) > max_side || width * height > max_pixels) {
      fail("a picture of ", width, " by ", height, " is too large; the limits are ", max_side, " a side and ",
           max_pixels, " pixels");
    }

    if (record.clip == 0) pixels_.assign(3 * width * height, 0);
    std::vector<std::uint8_t> levels(area);
    const Index drawn_maps = is_drawn ? maps : 0;
    for (Index m = 0; m < drawn_maps; ++m) {
      if (!rgb) map(record.services(), &values[m * area], levels.data());
      for (Index row = 0; row < map.rows; ++row) {
        std::uint8_t* out = &pixels_[3 * ((record.clip * room_.rows + row) * width + m * room_.columns)];
        for (Index at = row * map.columns; at < (row + 1) * map.columns; ++at) {
          for (Index channel = 0; channel < 3; ++channel) {
            *out++ = rgb ? to_byte(values[(3 * m + channel) * area + at])
                         : kernels::colour_part(kernels::viridis[levels[at]], channel);
          }
        }
      }
    }
    if (record.clip + 1 == record.clip_count) record.emit(encode(width, height));
  }

  static std::uint8_t to_byte(float value) {
    return static_cast<std::uint8_t>(std::lrint(255 * std::clamp(value, 0.0F, 1.0F)));
  }

  std::string encode(Index width, Index height) const {
    png_image image{};
    image.version = PNG_IMAGE_VERSION;
    image.width = static_cast<png_uint_32>(width);
    image.height = static_cast<png_uint_32>(height);
    image.format = PNG_FORMAT_RGB;
    image.flags = PNG_IMAGE_FLAG_FAST;
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string bytes(size, '\0');
    if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels_.data(), 0, nullptr) == 0) fail(image.message);
    bytes.resize(size);
    return bytes;
  }

  /// Each clip gets the room of its file's first, which a short last clip does not fill.
  struct Room {
    Index rows = 0, columns = 0, maps = 0;
  };

  Room room_;
  std::vector<std::uint8_t> pixels_;  // of the current file
};

}  // namespace sonoflow::nodes
