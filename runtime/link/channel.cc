#include "runtime/link/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "runtime/base/file.h"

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

std::optional<Message> MessageOf(size_t kind, const Frame& frame) {
  const auto& [first, second] = frame.texts;
  const std::array<Message, std::variant_size_v<Message>> candidates = {
      Attached{first, second}, Stopped{frame.number},
      Orders{first, second, frame.number, frame.flag}, Goodbye{first}};
  if (kind >= candidates.size()) return std::nullopt;
  return candidates[kind];
}

ino_t InodeOfSocket(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

Channel::Channel(int socket)
    : socket_(base::MoveOutOfTheWay(socket)), inode_(InodeOfSocket(socket_)) {}

absl::StatusOr<Channel> Channel::Connect(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return base::FileError(ENAMETOOLONG, "reach", path);
  path.copy(address.sun_path, path.size());
  const int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return base::FileError(errno, "reach", path);
  Channel channel(descriptor);
  while (connect(channel.socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    if (errno != EINTR) return base::FileError(errno, "reach", path);
  }
  return channel;
}

Channel::Channel(Channel&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)), inode_(other.inode_) {}

Channel& Channel::operator=(Channel&& other) noexcept {
  std::swap(socket_, other.socket_);
  std::swap(inode_, other.inode_);
  return *this;
}

bool Channel::Owned() const { return inode_ != 0 && InodeOfSocket(socket_) == inode_; }

void Channel::Close() {
  if (Owned()) close(socket_);
  socket_ = -1;
}

bool Channel::Send(const Message& message) {
  const Frame frame = std::visit([](const auto& held) { return FrameOf(held); }, message);
  Head head = {.kind = static_cast<uint16_t>(message.index()),
               .flag = frame.flag ? uint16_t{1} : uint16_t{0},
               .number = frame.number};
  std::string bytes(sizeof head, '\0');
  for (size_t i = 0; i < frame.texts.size(); ++i) {
    if (frame.texts[i].size() > kMaxTextBytes) return false;
    head.text_bytes[i] = frame.texts[i].size();
    bytes += frame.texts[i];
  }
  std::memcpy(bytes.data(), &head, sizeof head);
  for (std::string_view rest = bytes; !rest.empty();) {
    if (!Owned()) return false;
    const ssize_t sent = send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(sent);
  }
  return true;
}

bool Channel::ReadExactly(char* into, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    if (!Owned()) return false;
    const ssize_t count = recv(socket_, into + done, bytes - done, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

std::optional<Message> Channel::Receive() {
  Head head;
  if (!ReadExactly(reinterpret_cast<char*>(&head), sizeof head) || head.magic != kMagic) {
    return std::nullopt;
  }
  Frame frame = {head.number, head.flag != 0};
  for (size_t i = 0; i < frame.texts.size(); ++i) {
    if (head.text_bytes[i] > kMaxTextBytes) return std::nullopt;
    frame.texts[i].resize(head.text_bytes[i]);
    if (!ReadExactly(frame.texts[i].data(), head.text_bytes[i])) return std::nullopt;
  }
  return MessageOf(head.kind, frame);
}

bool Channel::Ready() const {
  pollfd wanted = {.fd = socket_, .events = POLLIN};
  return !Owned() || poll(&wanted, 1, 0) > 0;
}

}  // namespace opscope::link
