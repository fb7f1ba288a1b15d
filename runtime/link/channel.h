// Messages over a connected stream socket.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/link/messages.h"

namespace opscope::link {

// One thread may send while another receives. Nothing raises SIGPIPE, and a descriptor that the
// host has closed and reused counts as a closed socket.
class Channel {
 public:
  explicit Channel(int socket);  // Takes it over.
  static absl::StatusOr<Channel> Connect(const std::string& path);

  Channel(Channel&& other) noexcept;
  Channel& operator=(Channel&& other) noexcept;
  ~Channel() { Close(); }

  bool Send(const Message& message);
  // Waits. Gives nothing once the other end has gone, or has sent something malformed.
  std::optional<Message> Receive();
  // Whether Receive() has something to act on, now or within the time given.
  bool Ready(int milliseconds = 0) const;

  int descriptor() const { return socket_; }
  void Shutdown();  // Ends a Receive() on another thread.
  void Close();     // Async-signal-safe.

 private:
  bool Owned() const;
  bool ReadExactly(char* into, size_t bytes) const;

  int socket_ = -1;
  ino_t inode_ = 0;
};

}  // namespace opscope::link
