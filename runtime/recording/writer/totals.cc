// totals.proto explains the field numbers.
#include "runtime/recording/writer/totals.h"

#include <unistd.h>

#include "runtime/core/base/file.h"
#include "runtime/core/format/wire_reader.h"
#include "runtime/core/op_traits.h"
#include "runtime/recording/writer/file_set.h"
#include "runtime/recording/writer/transcriber.h"

namespace opscope::writer {
namespace {

using format::WireWriter;
using journal::RecordKind;

// A Total's tag and length, and its three sums.
constexpr uint64_t kSumsBytes = 40;

}  // namespace

std::filesystem::path TotalsPathOf(const std::filesystem::path& folder) {
  return folder / (std::string(format::kPrefix) + ".totals");
}

size_t Totals::Hash::operator()(const Key& key) const {
  const uint64_t place = (uint64_t{key.stack} << 32 | key.region) ^
                         (uint64_t{key.module} << 48 | uint64_t{key.type} << 16);
  const auto product = static_cast<unsigned __int128>(place) * 0x9E3779B97F4A7C15;
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

void Totals::Add(const journal::TimedRecord& record) {
  Key key = {.region = record.region, .kind = record.head.kind};
  bool is_call = true;
  if (key.kind != RecordKind::kRegion) {
    const auto& op = reinterpret_cast<const journal::OpRecord&>(record);
    key.type = op.type;
    key.stack = op.stack;
    key.module = op.module;
    key.phase = op.flags & internal::kOpPhases;
    is_call = key.kind == RecordKind::kOp || op.graph == 0;  // A node has a trace for each output.
  }
  const auto found = sums_.find(key);
  Sums& sums = found != sums_.end() ? found->second : Open(key);
  sums.calls += is_call ? 1 : 0;
  if (record.start_ticks == 0 || record.end_ticks < record.start_ticks) return;
  sums.ticks += record.end_ticks - record.start_ticks;
  sums.nested_ticks += coverage_.Add(record.thread, record.start_ticks, record.end_ticks);
}

__attribute__((noinline)) Totals::Sums& Totals::Open(Key key) {
  if (key.kind != RecordKind::kRegion && bytes_ > max_bytes_ / 2) {
    coarse_ = true;
    key.stack = 0;
    if (bytes_ > max_bytes_ && !sums_.contains(key))
      key = {.region = key.region, .kind = RecordKind::kOp};
  }
  const auto [entry, is_new] = sums_.try_emplace(key, Sums{.order = descriptions_.size()});
  if (is_new) bytes_ += descriptions_.emplace_back(Describe(key)).size() + kSumsBytes;
  return entry->second;
}

std::string Totals::Describe(const Key& key) {
  uint32_t location = 0;
  if (key.stack != 0) {
    const auto [entry, is_new] = location_numbers_.emplace(key.stack, location_numbers_.size() + 1);
    location = entry->second;
    if (is_new) {
      const std::string field = format::Encode([&](WireWriter& out) {
        out.PresentBytes(6, transcriber_.stacks().CodeLocation(key.stack));
      });
      locations_ += field;
      bytes_ += field.size();
    }
  }
  return format::Encode([&](WireWriter& out) {
    out.Integer(2, key.region);
    out.Integer(3, location);
    out.Bytes(10, transcriber_.encoder().NameOf(key.module));
    out.Integer(11, key.phase);
    if (key.kind == RecordKind::kRegion) {
      out.Present(1, 2);
    } else if (key.kind == RecordKind::kOp) {
      out.Bytes(4, key.type != 0 ? transcriber_.encoder().NameOf(key.type) : "(other ops)");
    } else {
      const std::string_view creation = transcriber_.CreationOf(key.type);
      out.Present(1, 1);
      out.Bytes(4, format::FindBytes(creation, 1));
      out.Bytes(5, format::FindBytes(creation, 2));
      out.Bytes(6, format::FindBytes(creation, 3));
    }
  });
}

absl::Status Totals::Save(const std::filesystem::path& folder, bool complete) const {
  const journal::Checkpoint& checkpoint = transcriber_.checkpoint();
  const double ns_per_tick = std::clamp(checkpoint.clock.NsPerTick(), 0.0, 1e6);
  const auto ns = [&](uint64_t ticks) {
    return static_cast<uint64_t>(std::min(static_cast<double>(ticks) * ns_per_tick, 1e19));
  };
  std::vector<const Sums*> in_order(descriptions_.size());
  for (const auto& [key, sums] : sums_) in_order[sums.order] = &sums;
  const std::string payload = format::Encode([&](WireWriter& out) {
    out.Integer(1, checkpoint.ordinals[format::kExecution]);
    out.Integer(2, checkpoint.ordinals[format::kTraces]);
    out.Integer(3, checkpoint.ordinals[format::kRegions]);
    out.Integer(4, complete ? 1 : 0);
    out.Integer(5, coarse_ ? 1 : 0);
    out.Present(8, 1);
    out.Raw(locations_);
    for (const Sums* sums : in_order) {
      out.Nested(7, [&] {
        out.Raw(descriptions_[sums->order]);
        out.Integer(7, sums->calls);
        out.Integer(8, ns(sums->ticks));
        out.Integer(9, ns(sums->nested_ticks));
      });
    }
  });
  std::string record;
  format::AppendRecord(payload, record);

  const std::filesystem::path path = TotalsPathOf(folder);
  absl::StatusOr<base::File> next =
      base::File::Open(ReplacementOf(path), base::File::Mode::kCreate);
  OPSCOPE_TRY(next.status());
  absl::Status status = next->Write(0, record);
  if (status.ok()) status = next->Rename(path);
  if (!status.ok()) unlink(ReplacementOf(path).c_str());
  return status;
}

}  // namespace opscope::writer
