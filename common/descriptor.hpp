#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <sonoflow/error.hpp>
#include <system_error>
#include <utility>

namespace sonoflow {

/// An open file descriptor.
class Descriptor {
 public:
  /// Fails with the cause in errno if `number` is negative.
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) fail(std::generic_category().message(errno));
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }

  static constexpr std::size_t usual_limit = std::size_t{16} * 1024 * 1024;

  /// From the current position to the end, but not much more than `limit` bytes.
  std::string read_rest(std::size_t limit = usual_limit) const {
    constexpr std::size_t block_bytes = 4096;
    std::array<char, block_bytes> block{};
    std::string text;
    while (text.size() < limit) {
      const ssize_t got = read(number_, block.data(), block.size());
      if (got <= 0) break;
      text.append(block.data(), got);
    }
    return text;
  }

 private:
  int number_;
};

}  // namespace sonoflow
