#pragma once

#include <array>
#include <string_view>

#include "runtime/format/file_set.h"
#include "runtime/format/record_frame.h"
#include "runtime/format/wire.h"

namespace opscope::writer {

// Whole records on their way to each file.
using Output = std::array<format::Buffer, format::kFileCount>;

// Appends one record, whose payload `write(WireWriter&)` gives.
template <typename Write>
void WriteRecord(format::Buffer& file, const Write& write) {
  format::WireWriter out(file);
  const size_t start = out.offset();
  out.Skip(format::kRecordHeaderBytes);
  write(out);
  const size_t payload_bytes = out.offset() - start - format::kRecordHeaderBytes;
  out.Skip(format::kRecordFooterBytes);
  format::SealRecord(out.At(start), payload_bytes);
}

inline void WritePayload(format::Buffer& file, std::string_view payload) {
  WriteRecord(file, [&](format::WireWriter& out) { out.Raw(payload); });
}

}  // namespace opscope::writer
