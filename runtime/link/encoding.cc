#include "runtime/link/encoding.h"

#include <array>
#include <cstring>

namespace opscope::link {
namespace {

constexpr uint32_t kMagic = 0x314B4E4C;  // Changes with the layout.
constexpr uint32_t kMaxTextBytes = 1 << 20;

// Every message has this shape, and is followed by its texts. Both ends are on one machine.
struct Head {
  uint32_t magic = kMagic;
  uint16_t kind = 0;  // The index in Message.
  uint16_t flag = 0;
  uint64_t number = 0;
  std::array<uint32_t, 2> text_bytes{};
};

struct Frame {
  uint64_t number = 0;
  bool flag = false;
  std::array<std::string, 2> texts;
};

Frame FrameOf(const Attached& m) { return {.texts = {m.folder, m.condition}}; }
Frame FrameOf(const Stopped& m) { return {.number = m.op}; }
Frame FrameOf(const Orders& m) { return {m.steps, m.resume, {m.stop, m.watch}}; }
Frame FrameOf(const Goodbye& m) { return {.texts = {m.cause}}; }

Head HeadOf(std::string_view bytes) {
  Head head;
  std::memcpy(&head, bytes.data(), sizeof head);
  return head;
}

}  // namespace

std::optional<std::string> Encode(const Message& message) {
  const Frame frame = std::visit([](const auto& held) { return FrameOf(held); }, message);
  Head head = {.kind = static_cast<uint16_t>(message.index()),
               .flag = frame.flag ? uint16_t{1} : uint16_t{0},
               .number = frame.number};
  std::string bytes(sizeof head, '\0');
  for (size_t i = 0; i < frame.texts.size(); ++i) {
    if (frame.texts[i].size() > kMaxTextBytes) return std::nullopt;
    head.text_bytes[i] = frame.texts[i].size();
    bytes += frame.texts[i];
  }
  std::memcpy(bytes.data(), &head, sizeof head);
  return bytes;
}

std::optional<size_t> SizeOfMessage(std::string_view start) {
  if (start.size() < sizeof(Head)) return sizeof(Head);
  const Head head = HeadOf(start);
  if (head.magic != kMagic || head.kind >= std::variant_size_v<Message>) return std::nullopt;
  size_t size = sizeof head;
  for (const uint32_t bytes : head.text_bytes) {
    if (bytes > kMaxTextBytes) return std::nullopt;
    size += bytes;
  }
  return size;
}

Message Decode(std::string_view bytes) {
  const Head head = HeadOf(bytes);
  const std::string first(bytes.substr(sizeof head, head.text_bytes[0]));
  const std::string second(bytes.substr(sizeof head + first.size(), head.text_bytes[1]));
  const std::array<Message, std::variant_size_v<Message>> candidates = {
      Attached{first, second}, Stopped{head.number},
      Orders{first, second, head.number, head.flag != 0}, Goodbye{first}};
  return candidates[head.kind];
}

}  // namespace opscope::link
