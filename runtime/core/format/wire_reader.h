// Walks a protobuf message's fields without building it: for scans that need only a few of them,
// and for the runtime, which has no protobuf library.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "runtime/core/format/wire_type.h"

namespace opscope::format {

class WireReader {
 public:
  explicit WireReader(std::string_view message)
      : at_(message.data()), end_(message.data() + message.size()) {}

  // Moves to the next field. False at the end, and at malformed bytes.
  [[gnu::always_inline]] bool Next() {
    if (at_ == end_) return false;
    uint64_t tag = 0;
    ok_ = Varint(tag) && Payload(tag & 7);
    number_ = tag >> 3;
    return ok_;
  }

  bool ok() const { return ok_; }
  uint64_t number() const { return number_; }
  // A field of another wire type gives 0 or nothing.
  uint64_t integer() const { return integer_; }
  double real() const { return std::bit_cast<double>(integer_); }
  std::string_view bytes() const { return bytes_; }

  // Of a repeated field, packed or not. False at malformed bytes.
  template <typename Visit>
  bool ForEachInteger(Visit visit) const {
    if (bytes_.data() == nullptr) visit(static_cast<int64_t>(integer_));
    WireReader packed(bytes_);
    for (uint64_t value = 0; packed.at_ != packed.end_; visit(static_cast<int64_t>(value))) {
      if (!packed.Varint(value)) return false;
    }
    return true;
  }

  // Values without a tag. After malformed bytes they are 0 or empty.
  uint64_t TakeVarint() {
    ok_ = ok_ && Payload(kVarint);
    return ok_ ? integer_ : 0;
  }
  std::string_view TakeSized() {
    ok_ = ok_ && Payload(kLengthDelimited);
    return ok_ ? bytes_ : std::string_view();
  }

 private:
  [[gnu::always_inline]] bool Varint(uint64_t& value) {
    if (at_ != end_ && (*at_ & 0x80) == 0) {
      value = static_cast<uint8_t>(*at_++);
      return true;
    }
    value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at_++);
      value |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return true;
    }
    return false;
  }

  template <size_t kBytes>
  bool Fixed() {
    if (static_cast<size_t>(end_ - at_) < kBytes) return false;
    std::memcpy(&integer_, at_, kBytes);
    at_ += kBytes;
    return true;
  }

  [[gnu::always_inline]] bool Delimited() {
    uint64_t length = 0;
    if (!Varint(length) || length > static_cast<size_t>(end_ - at_)) return false;
    bytes_ = {at_, length};
    at_ += length;
    return true;
  }

  [[gnu::always_inline]] bool Payload(uint64_t wire_type) {
    integer_ = 0;
    bytes_ = {};
    if (wire_type == kVarint) return Varint(integer_);
    if (wire_type == kLengthDelimited) return Delimited();
    if (wire_type == kFixed64) return Fixed<8>();
    return wire_type == kFixed32 && Fixed<4>();
  }

  const char* at_;
  const char* end_;
  uint64_t number_ = 0;
  uint64_t integer_ = 0;
  std::string_view bytes_;
  bool ok_ = true;
};

// The content of the first field with this number; empty if there is none.
inline std::string_view FindBytes(std::string_view message, uint64_t number) {
  for (WireReader field(message); field.Next();) {
    if (field.number() == number) return field.bytes();
  }
  return {};
}

}  // namespace opscope::format
