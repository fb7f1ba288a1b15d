#include "runtime/recording/writer/events.h"

#include "absl/strings/str_cat.h"
#include "runtime/core/base/clock.h"
#include "runtime/core/format/file_set.h"
#include "runtime/core/format/text.h"
#include "runtime/core/format/wire_writer.h"

namespace opscope::writer {
namespace {

using format::ToUtf8;
using format::WireWriter;

// The bits of the double `ns / 1e9`. By integers alone, because hosts' threads come here, and
// rounding would raise their inexact flag.
uint64_t SecondsBits(int64_t ns) {
  if (ns < std::nano::den) return 0;
  const auto fixed_point = (static_cast<unsigned __int128>(ns) << 52) / std::nano::den;
  const int exponent = std::bit_width(static_cast<uint64_t>(fixed_point >> 52)) - 1;
  const auto mantissa = static_cast<uint64_t>(fixed_point >> exponent);
  return (static_cast<uint64_t>(1022 + exponent) << 52) + mantissa;
}

template <typename Write>
std::string Event(int64_t wall_ns, uint32_t field, const Write& write) {
  return format::Encode([&](WireWriter& out) {
    out.Double(1, std::bit_cast<double>(SecondsBits(wall_ns)));
    out.Nested(field, [&] { write(out); });
  });
}

int64_t Now() { return base::NowNs(CLOCK_REALTIME); }

void PutProcess(WireWriter& out, const Process& process) {
  out.Integer(1, format::kFormatVersion);
  out.Bytes(2, ToUtf8(process.run));
  out.Bytes(3, ToUtf8(process.host));
  out.Integer(4, process.pid);
  if (process.rank) out.Present(5, *process.rank);
  out.Integer(6, process.job_size);
  for (const std::string& word : process.command) out.PresentBytes(7, ToUtf8(word));
  out.Integer(8, process.mode);
  out.Bytes(9, ToUtf8(process.ops));
  out.Bytes(10, ToUtf8(process.dtypes));
  out.Integer(11, process.keep);
  out.Integer(12, process.max_size);
  out.Integer(13, process.sources ? 1 : 0);
  out.Integer(14, process.parent_pid);
  out.Integer(15, process.watch ? 1 : 0);
}

}  // namespace

std::string GraphId(uint32_t graph) { return absl::StrCat("graph-", graph); }

std::string StartEvent(int64_t wall_ns, const Process& process) {
  return Event(wall_ns, 3, [&](WireWriter& out) {
    out.Bytes(1, "opscope");
    out.Bytes(2, "debug.Event:1");
    out.Bytes(3, ToUtf8(process.run));
    out.Nested(1000, [&] { PutProcess(out, process); });
  });
}

std::string MetadataEvent(std::string_view key, const internal::MetadataValue& value) {
  using Type = internal::MetadataValue::Type;
  return Event(0, 1001, [&](WireWriter& out) {
    out.Bytes(1, ToUtf8(key));
    if (value.type == Type::kText) {
      out.PresentBytes(5, ToUtf8(value.text.view()));
    } else if (value.type == Type::kReal) {
      out.Tag(3, format::kFixed64);
      out.RawDouble(value.real);
    } else {
      out.Present(value.type == Type::kInteger ? 2 : 4, value.integer);
    }
  });
}

std::string RegionPathEvent(uint32_t id, uint32_t parent, std::string_view name) {
  return Event(Now(), 1002, [&](WireWriter& out) {
    out.Integer(1, id);
    out.Integer(2, parent);
    out.Bytes(3, ToUtf8(name));
  });
}

std::string FrameRuleEvent(std::string_view pattern, bool keep) {
  return Event(0, 1003, [&](WireWriter& out) {
    out.Bytes(1, ToUtf8(pattern));
    out.Integer(2, keep ? 1 : 0);
  });
}

std::string UnseenEvent(std::string_view text) {
  return Event(0, 1007, [&](WireWriter& out) { out.Raw(ToUtf8(text)); });
}

std::string FindingEvent(const judge::Finding& finding) {
  return Event(0, 1008, [&](WireWriter& out) {
    out.Integer(1, finding.number);
    out.Integer(2, static_cast<uint8_t>(finding.fate));
    out.Integer(3, static_cast<uint8_t>(finding.proviso));
    out.Integer(4, finding.origin);
    out.Integer(5, finding.symptom);
  });
}

std::string WarningEvent(judge::Omen omen, uint64_t op) {
  return Event(0, 1010, [&](WireWriter& out) {
    out.Integer(1, static_cast<uint8_t>(omen));
    out.Integer(2, op);
  });
}

std::string ExitEvent(std::string_view failure) {
  return Event(0, 1009, [&](WireWriter& out) { out.Raw(failure); });
}

std::string NoteEvent(std::string_view text) {
  return Event(0, 1004, [&](WireWriter& out) { out.Raw(ToUtf8(text)); });
}

std::string LossesEvent(uint64_t ops_dropped, std::string_view cause) {
  return Event(Now(), 1005, [&](WireWriter& out) {
    out.Integer(1, ops_dropped);
    out.Bytes(2, ToUtf8(cause));
  });
}

std::string RunEndEvent(int64_t wall_ns, bool recovered) {
  return Event(wall_ns, 1006, [&](WireWriter& out) { out.Integer(1, recovered ? 1 : 0); });
}

std::string SourceFileEvent(int64_t wall_ns, std::string_view host, std::string_view path,
                            std::span<const std::string> lines) {
  return Event(wall_ns, 4, [&](WireWriter& out) {
    out.Bytes(1, ToUtf8(path));
    out.Bytes(2, ToUtf8(host));
    for (const std::string& line : lines) out.PresentBytes(3, line);
  });
}

std::string FrameEvent(std::string_view id, uint32_t file_index, const frames::Frame& frame) {
  return Event(0, 6, [&](WireWriter& out) {
    out.Bytes(1, id);
    out.Nested(2, [&] {
      out.Integer(1, file_index);
      out.Integer(2, frame.line);
      // Stock readers show nothing else of a frame without a symbol.
      const bool nameless = frame.function.empty() && frame.language.empty();
      out.Bytes(4, nameless ? absl::StrCat("0x", absl::Hex(frame.offset)) : ToUtf8(frame.function));
    });
    out.Nested(1000, [&] {
      out.Bytes(1, ToUtf8(frame.language));
      out.Bytes(2, ToUtf8(frame.module));
      out.Integer(3, frame.offset);
      out.Integer(4, frame.marks);
    });
  });
}

std::string GraphEvent(int64_t wall_ns, uint32_t graph, std::string_view name, uint32_t outer) {
  return Event(wall_ns, 8, [&](WireWriter& out) {
    out.Bytes(1, GraphId(graph));
    out.Bytes(2, ToUtf8(name));
    if (outer != 0) out.Bytes(6, GraphId(outer));
  });
}

std::string GraphOpCreation(const GraphOp& op) {
  return format::Encode([&](WireWriter& out) {
    out.Bytes(1, ToUtf8(op.type));
    out.Bytes(2, ToUtf8(op.name));
    out.Bytes(3, ToUtf8(op.graph_name));
    out.Bytes(4, GraphId(op.graph));
    for (const std::string& input : op.inputs) out.Bytes(6, ToUtf8(input));
    out.Integer(7, op.output_count);
    for (int slot = 0; slot < op.output_count; ++slot) out.Present(9, op.first_output_id + slot);
  });
}

std::string GraphOpEvent(int64_t wall_ns, std::string_view creation, std::string_view location) {
  return Event(wall_ns, 7, [&](WireWriter& out) {
    out.Raw(creation);
    out.Bytes(8, location);
  });
}

}  // namespace opscope::writer
