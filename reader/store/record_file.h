// One file of records. It is read, never mapped, because a mapping of a file that someone
// truncates raises SIGBUS.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace opscope::reader {

class OpenFile;

// A file's content: at most `valid_bytes` of `path`, then `appended` (from a journal).
struct Content {
  std::filesystem::path path;
  uint64_t valid_bytes = UINT64_MAX;
  std::string appended;
  std::shared_ptr<const OpenFile> held;  // If set, it is read and not whatever `path` names now.
};

// Reads `content`, which must outlive it, as long as it was when opened. Holds one descriptor.
class Cursor {
 public:
  explicit Cursor(const Content& content);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  int error() const { return error_; }  // An errno, if opening or reading failed.
  uint64_t size() const { return file_bytes_ + content_.appended.size(); }

  // Views last until the next call. Fewer bytes than asked for: the content ends there.
  std::string_view Bytes(uint64_t offset, size_t count) {
    if (offset < buffer_offset_ || offset - buffer_offset_ + count > buffered_) Fill(offset, count);
    return std::string_view(buffer_.data(), buffered_).substr(offset - buffer_offset_, count);
  }
  // The length of the payload, if an intact header within the size limit lies at `offset`.
  std::optional<size_t> Header(uint64_t offset);
  // The payload, if an intact record lies at `offset`.
  std::optional<std::string_view> Record(uint64_t offset);

 private:
  void Fill(uint64_t offset, size_t count);

  const Content& content_;
  std::shared_ptr<const OpenFile> file_;
  int error_ = 0;
  uint64_t file_bytes_ = 0;
  std::string buffer_;
  uint64_t buffer_offset_ = 0;
  size_t buffered_ = 0;
  size_t read_ahead_ = 0;
};

// What could not be read.
struct Damage {
  int error = 0;               // An errno.
  uint64_t skipped_bytes = 0;  // Before the last intact record.
  uint64_t tail_bytes = 0;     // After it: a torn record, or one that is being written.
};

// Scans a file, and later what was added to it. Unless told to, holds no descriptor between calls.
class RecordFile {
 public:
  // Returns false for a record that makes no sense, which then counts as skipped.
  using Visitor = absl::FunctionRef<bool(uint64_t offset, std::string_view payload)>;

  RecordFile() = default;
  explicit RecordFile(Content content) : content_(std::move(content)) {}

  // Visits the intact records that no earlier call has visited, skipping damage. Returns false,
  // having visited none, if the file is no longer the one that those calls saw.
  bool Scan(Visitor visit);

  // Keeps reading the file that `path` names now, also if another is renamed into its place, until
  // the next call. Does nothing once a quarter of this program's descriptors are used so.
  void Hold(bool hold);
  // Whether what was scanned can still be read.
  bool Intact() const;

  const Content& content() const { return content_; }
  const Damage& damage() const { return damage_; }
  uint64_t scanned_bytes() const { return next_; }

 private:
  bool EndsAsScanned(Cursor& cursor) const;

  Content content_;
  Damage damage_;
  uint64_t next_ = 0;
  std::string last_checksum_;  // The bytes before `next_`.
};

}  // namespace opscope::reader
