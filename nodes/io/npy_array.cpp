#include "nodes/io/npy_array.hpp"

#include <hwy/base.h>

#include <bit>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>
#include <ranges>
#include <span>

namespace sonoflow::nodes {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

[[noreturn]] void refuse_header(std::string_view key) { refuse("is malformed: its header has no valid ", key); }

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header is a Python dictionary. This gives all of it from the start of one key's value.
std::string_view header_value(std::string_view header, std::string_view key) {
  const std::size_t position = header.find(key);
  if (position == std::string_view::npos) refuse_header(key);
  const std::size_t colon = header.find(':', position);
  if (colon == std::string_view::npos) refuse_header(key);
  return without_leading(header.substr(colon + 1), " ");
}

/// Where the header's text lies. Before it come the magic string, two bytes of version, and its length.
ByteRange header_range(const InputFile& file) {
  constexpr Index version_at = npy_magic.size(), length_at = version_at + 2;
  constexpr Index newest_version = 3, longest_header = Index{1} << 20;
  const std::string start = file.bytes(0, length_at + Index{sizeof(std::uint32_t)});
  if (start.starts_with("PK")) refuse("is a zip archive, such as numpy.savez writes; save one array with numpy.save");
  if (!start.starts_with(npy_magic)) refuse("is not a NumPy .npy file");
  if (std::ssize(start) <= length_at) refuse("is cut off within its header");
  const Index version = number_at(start, version_at, 1);
  if (version < 1 || version > newest_version)
    refuse("has version ", version, " of the .npy format; sonoflow reads 1 to ", newest_version);
  const Index length_bytes = version == 1 ? sizeof(std::uint16_t) : sizeof(std::uint32_t);
  const Index length = number_at(start, length_at, length_bytes);
  if (length > longest_header) refuse("has a header of ", length, " bytes; the limit is ", longest_header);
  const Index begin = length_at + length_bytes;
  if (begin + length > file.size()) refuse("is cut off within its header");
  return {begin, begin + length};
}

Index product_of(std::span<const Index> sizes) {
  Index product = 1;
  for (const Index size : sizes) product *= size;
  return product;
}

/// Where an item lies if the first axis varies fastest, given where it lies if the last one does.
Index fortran_position(Index position, std::span<const Index> shape) {
  Index reordered = 0;
  for (const Index size : std::views::reverse(shape)) {
    reordered = reordered * size + position % size;
    position /= size;
  }
  return reordered;
}

float narrowed(double value) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  return std::abs(value) > std::numeric_limits<float>::max() ? infinity : static_cast<float>(value);
}

}  // namespace

NpyArray::NpyArray(const InputFile& file) : data_(file) {
  const ByteRange range = header_range(file);
  const std::string header = file.bytes(range.begin, range.end - range.begin);
  data_ = file.from(range.end);
  parse_type(header_value(header, "descr"));
  parse_shape(header_value(header, "shape"));
  const std::string_view order = header_value(header, "fortran_order");
  is_fortran_order_ = order.starts_with("True");
  if (!is_fortran_order_ && !order.starts_with("False")) refuse_header("fortran_order");

  if (std::ranges::count(shape_, 0) > 0) refuse("holds an empty array");
  const Index items_held = data_.size() / item_bytes_;
  for (const Index size : shape_) {
    if (size > items_held / size_) refuse("is cut off: it holds ", items_held, " values, fewer than its header states");
    size_ *= size;
  }
}

/// Such as '<f4': the byte order, the kind, and the bytes of an item.
void NpyArray::parse_type(std::string_view text) {
  if (text.starts_with('[')) refuse("holds records with named fields; save a plain array of numbers");
  text = without_leading(text, "'\"");
  const std::string_view type = text.substr(0, text.find_first_of("'\""));
  is_big_endian_ = type.starts_with('>');
  const std::string_view name = without_leading(type, "<>|=");
  if (name.starts_with('O'))
    refuse("holds Python objects, such as rows of different lengths; save a plain array of numbers");
  constexpr std::string_view known[] = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
  if (std::ranges::count(known, name) == 0) {
    constexpr std::size_t most_shown = 16;
    refuse("holds values of type ", type.substr(0, most_shown),
           "; sonoflow reads floats and integers of up to 64 bits");
  }
  kind_ = name[0];
  item_bytes_ = name[1] - '0';
}

/// A tuple, such as (3, 128). Python 2 put an L after each number.
void NpyArray::parse_shape(std::string_view text) {
  constexpr std::size_t most_axes = 64;  // as in NumPy
  if (!text.starts_with('(')) refuse_header("shape");
  text = without_leading(text, "( ");
  while (!text.starts_with(')')) {
    Index size = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    if (error != std::errc() || size < 0 || shape_.size() == most_axes) refuse_header("shape");
    shape_.push_back(size);
    text = without_leading(text.substr(end - text.data()), "L, ");
  }
}

float NpyArray::decode(const char* item) const {
  const auto unused_bits = static_cast<int>(CHAR_BIT * (Index{sizeof(std::uint64_t)} - item_bytes_));
  std::uint64_t bits = 0;
  std::memcpy(&bits, item, item_bytes_);
  if (is_big_endian_) bits = __builtin_bswap64(bits) >> unused_bits;
  if (kind_ == 'i') return static_cast<float>(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
  if (kind_ != 'f') return static_cast<float>(bits);
  if (item_bytes_ == sizeof(double)) return narrowed(std::bit_cast<double>(bits));
  if (item_bytes_ == sizeof(float)) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return hwy::F32FromF16(hwy::BitCastScalar<hwy::float16_t>(static_cast<std::uint16_t>(bits)));
}

void NpyArray::read_items(Index first, Index stride, Index count, float* out) const {
  constexpr Index bytes_at_once = 16384;
  const Index stride_bytes = stride * item_bytes_;
  const Index items_at_once = ceil_div(bytes_at_once, stride_bytes);
  for (Index done = 0; done < count; done += items_at_once) {
    const Index items = std::min(count - done, items_at_once);
    const Index position = (first + done * stride) * item_bytes_;
    const std::string bytes = data_.bytes(position, (items - 1) * stride_bytes + item_bytes_);
    for (Index i = 0; i < items; ++i) out[done + i] = decode(&bytes[i * stride_bytes]);
  }
}

void NpyArray::read_row(Index row, int row_rank, float* out) const {
  const std::span<const Index> row_shape = std::span(shape_).last(row_rank);
  const Index row_size = product_of(row_shape);
  if (!is_fortran_order_) return read_items(row * row_size, 1, row_size, out);

  const std::span<const Index> leading_shape = std::span(shape_).first(shape_.size() - row_rank);
  std::vector<float> stored(row_size);
  read_items(fortran_position(row, leading_shape), size_ / row_size, row_size, stored.data());
  for (Index i = 0; i < row_size; ++i) out[i] = stored[fortran_position(i, row_shape)];
}

}  // namespace sonoflow::nodes
