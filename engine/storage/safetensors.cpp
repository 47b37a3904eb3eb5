#include "engine/storage/safetensors.hpp"

#include <hwy/base.h>

#include <array>
#include <boost/json.hpp>
#include <cstring>
#include <fstream>

#include "engine/support/errors.hpp"
#include "engine/support/hash.hpp"

namespace sonoflow {
namespace {

namespace json = boost::json;

constexpr std::uint64_t max_header_bytes = 16U << 20U;

Buffer to_floats(const MappedFile& file, const char* bytes, Index count, std::string_view type) {
  if (type == "F32" && reinterpret_cast<std::uintptr_t>(bytes) % alignof(float) == 0) {
    return {file.mapping, reinterpret_cast<float*>(const_cast<char*>(bytes))};
  }
  Buffer values = make_buffer(count);
  if (type == "F32") std::memcpy(values.get(), bytes, count * sizeof(float));
  for (Index i = 0; type != "F32" && i < count; ++i) {
    std::uint16_t bits = 0;  // the format does not promise alignment
    std::memcpy(&bits, bytes + 2 * i, sizeof(bits));
    values[i] = type == "F16" ? hwy::F32FromF16Mem(&bits) : hwy::F32FromBF16Mem(&bits);
  }
  return values;
}

TensorFile parse(const MappedFile& file) {
  std::string_view bytes = file.bytes;
  std::uint64_t header_size = 0;
  if (bytes.size() < sizeof(header_size)) throw Error("it is cut off");
  std::memcpy(&header_size, bytes.data(), sizeof(header_size));
  bytes.remove_prefix(sizeof(header_size));
  if (header_size > max_header_bytes) throw Error(fmt::format("its header has more than {} bytes", max_header_bytes));
  if (header_size > bytes.size()) throw Error("it is cut off");
  const json::value header = json::parse(bytes.substr(0, header_size));
  bytes.remove_prefix(header_size);

  TensorFile content;
  std::uint64_t total = 0;
  for (const auto& [name, entry] : header.as_object()) {
    if (name == "__metadata__") {
      if (!entry.is_null()) content.metadata = json::value_to<std::map<std::string, std::string>>(entry);
      continue;
    }
    const std::string_view type = entry.at("dtype").as_string();
    if (type != "F32" && type != "F16" && type != "BF16") continue;
    const auto shape = json::value_to<std::vector<Index>>(entry.at("shape"));
    const auto [first, end] = json::value_to<std::array<std::uint64_t, 2>>(entry.at("data_offsets"));
    const bool is_empty = std::ranges::count(shape, 0) > 0;
    const Index size = is_empty ? 0 : checked_size(shape);
    const std::uint64_t stored = size * (type == "F32" ? 4 : 2);
    total += stored;
    if (end > bytes.size() || total > bytes.size()) throw Error("it is cut off");
    if (first > end || end - first != stored)
      throw Error(fmt::format("the size of {} does not fit its shape", std::string(name)));
    if (!is_empty) content.tensors[name] = {shape, to_floats(file, bytes.data() + first, size, type)};
  }
  return content;
}

}  // namespace

std::string TensorFile::checksum(std::string text) const {
  for (const auto& [name, tensor] : tensors)
    text += name + digest(bytes_of(tensor.values.get(), checked_size(tensor.shape)));
  return digest(text);
}

void TensorFile::copy_values() {
  for (auto& [name, tensor] : tensors) tensor.values = make_copy(tensor.values.get(), checked_size(tensor.shape));
}

bool is_tensor_file(const fs::path& path) {
  std::array<char, 9> start{};
  if (std::error_code error; !fs::is_regular_file(path, error)) return false;
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return start[7] == '\0' && start[8] == '{';
}

TensorFile read_tensor_file(const fs::path& path) {
  const MappedFile file(path);
  try {
    return parse(file);
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("{} is damaged: its header is not valid ({})", path.string(), error.code().message()));
  } catch (const Error& error) {
    throw Error(fmt::format("{} is damaged: {}", path.string(), error.what()));
  }
}

void write_tensor_file(const TensorFile& content, OutputFile& file) {
  json::object header{{"__metadata__", json::value_from(content.metadata)}};
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : content.tensors) {
    const std::uint64_t end = offset + checked_size(tensor.shape) * sizeof(float);
    header[name] = {
        {"dtype", "F32"}, {"shape", json::value_from(tensor.shape)}, {"data_offsets", json::array{offset, end}}};
    offset = end;
  }
  std::string text = json::serialize(header);
  text.resize(ceil_div(std::ssize(text), 8) * 8, ' ');
  const std::uint64_t header_size = text.size();
  file.write(bytes_of(&header_size));
  file.write(text);
  for (const auto& [name, tensor] : content.tensors)
    file.write(bytes_of(tensor.values.get(), checked_size(tensor.shape)));
}

}  // namespace sonoflow
