#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// The integer and string encodings that every stored and sent format is built from.
namespace lemon {

inline constexpr size_t kMaxVarintBytes = 10;

inline char* writeVarint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// Copies the bytes to `out`, and returns their end there. Names and values are mostly so short that a call
// to memcpy would cost more than the copy.
inline char* copyBytes(char* out, std::string_view bytes) {
  const char* in = bytes.data();
  const size_t size = bytes.size();
  if (size > 16) {
    std::memcpy(out, in, size);
  } else if (size >= 8) {
    std::memcpy(out, in, 8);
    std::memcpy(out + size - 8, in + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(out, in, 4);
    std::memcpy(out + size - 4, in + size - 4, 4);
  } else if (size > 0) {
    out[0] = in[0];
    out[size / 2] = in[size / 2];
    out[size - 1] = in[size - 1];
  }
  return out + size;
}

inline void appendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// A varint length, then the bytes.
inline void appendSized(std::string& out, std::string_view bytes) {
  appendVarint(out, bytes.size());
  out.append(bytes);
}

// Big-endian, so that keys sort as their numbers do.
template <typename Unsigned>
void writeFixed(char* out, Unsigned value) {
#pragma GCC unroll 8
  for (size_t i = 0; i < sizeof value; ++i) out[i] = static_cast<char>(value >> (8 * (sizeof value - 1 - i)));
}

template <typename Unsigned>
void appendFixed(std::string& out, Unsigned value) {
  char bytes[sizeof value];
  writeFixed(bytes, value);
  out.append(bytes, sizeof value);
}

// Reads untrusted bytes. A read past the end gives zero or nothing, and ok() is false from then on.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

  void fail() {
    ok_ = false;
    next_ = end_;
  }

  uint64_t varint() {
    if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) [[likely]] {
      return static_cast<uint8_t>(*next_++);
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const auto part = static_cast<uint8_t>(*next_++);
      value |= uint64_t{part & 0x7fU} << shift;
      if (part < 0x80) return value;
    }
    fail();
    return 0;
  }

  std::string_view bytes(uint64_t size) {
    if (size > static_cast<uint64_t>(end_ - next_)) [[unlikely]] {
      fail();
      return {};
    }
    next_ += size;
    return {next_ - size, size};
  }

  std::string_view sized() { return bytes(varint()); }

  template <typename Unsigned>
  Unsigned fixed() {
    uint64_t value = 0;
    for (const char part : bytes(sizeof(Unsigned))) value = value << 8 | static_cast<uint8_t>(part);
    return static_cast<Unsigned>(value);
  }

 private:
  const char* next_;
  const char* end_;
  bool ok_ = true;
};

}  // namespace lemon
