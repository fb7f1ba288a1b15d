#include "reader/diff/steps.h"

#include <algorithm>
#include <bit>
#include <set>

#include "absl/strings/ascii.h"
#include "reader/import/op_names.h"
#include "reader/store/source_text.h"
#include "runtime/core/op_traits.h"

namespace opscope::diff {
namespace {

using reader::Op;
using reader::OpTable;

uint64_t Mix(uint64_t hash, uint64_t value) {
  hash = (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15 + 1;
  return hash ^ hash >> 31;
}

uint64_t Mix(uint64_t hash, const std::string& text) {
  return text.empty() ? hash : Mix(hash, std::hash<std::string>()(text));
}

// A site without text is known by its lines' numbers, or by offsets.
Sites SitesOf(OpTable& table) {
  const reader::Process& process = table.process();
  reader::SourceText sources(process);
  Sites sites;
  for (const format::File file : {format::kExecution, format::kTraces}) {
    for (uint32_t site = 0; site < process.ops(file).sites().size(); ++site) {
      const reader::Site& where = process.ops(file).sites()[site];
      SiteHashes hashes = {.stack = Mix(where.slot, where.name),
                           .type = Mix(0, table.FactsOf(file, site).type)};
      uint64_t numbers = 0;
      for (const frames::Frame& frame : process.FramesOf(process.LocationOf(file, site))) {
        hashes.imports |= frame.file.starts_with("<frozen importlib");
        if (!table.rules().IsUsersOwn(frame)) continue;
        hashes.imports = false;
        const std::optional<std::string_view> line = sources.Find(frame);
        hashes.has_text = line.has_value();
        hashes.line = Mix(0, frame.function);
        if (line) {
          std::string text(*line);
          std::erase_if(text, absl::ascii_isspace);
          hashes.line = Mix(hashes.line, text);
        }
        hashes.stack = Mix(hashes.stack, hashes.line);
        numbers = Mix(numbers, frame.line > 0 ? frame.line : frame.offset);
      }
      if (!hashes.has_text) hashes.stack = Mix(hashes.stack, numbers);
      sites[file == format::kTraces ? 1 : 0].push_back(hashes);
    }
  }
  return sites;
}

// Line numbers are trusted only if the programs agree on all of them: where lines have moved, an op
// may have the number that another had.
void DistrustNumbers(Sites& a, Sites& b) {
  const auto numbered = [](const Sites& sites) {
    std::set<uint64_t> stacks;
    for (const auto& of_file : sites) {
      for (const SiteHashes& site : of_file) {
        if (!site.has_text) stacks.insert(site.stack);
      }
    }
    return stacks;
  };
  if (numbered(a) == numbered(b)) return;
  for (auto& of_file : b) {
    for (SiteHashes& site : of_file) site.stack = site.has_text ? site.stack : Mix(site.stack, 1);
  }
}

Step StepOf(const Op& op, const SiteHashes& site) {
  const uint64_t kind = Mix(Mix(Mix(op.outputs.size(), site.type), op.label), op.node);
  uint64_t shapes = 0;
  uint64_t outputs = 0;
  for (const reader::Value& value : op.outputs) {
    shapes = Mix(shapes, value.size.value_or(0));
    if (value.shape) {
      for (const int64_t extent : *value.shape) shapes = Mix(shapes, extent);
    }
    const auto [min, max, mean] = value.range.value_or(reader::Range());
    for (const uint64_t fact : {static_cast<uint64_t>(value.health), value.nan, value.neg_inf,
                                value.pos_inf, std::bit_cast<uint64_t>(min),
                                std::bit_cast<uint64_t>(max), std::bit_cast<uint64_t>(mean)}) {
      outputs = Mix(outputs, fact);
    }
  }
  return {.site = Mix(Mix(site.stack, kind), op.module),
          .outputs = Mix(outputs, shapes),
          .kind = static_cast<uint32_t>(kind),
          .line = static_cast<uint32_t>(Mix(site.line, op.module)),
          .shapes = static_cast<uint32_t>(shapes),
          .has_text = site.has_text};
}

}  // namespace

std::array<Sites, 2> HashSites(OpTable& a, OpTable& b) {
  std::array<Sites, 2> sites = {SitesOf(a), SitesOf(b)};
  DistrustNumbers(sites[0], sites[1]);
  return sites;
}

StepReader::StepReader(reader::OpCursor& row, Sites sites, const condition::Condition& where)
    : row_(row),
      sites_(std::move(sites)),
      matcher_(where),
      has_partial_writes_(!StoresFindings(row.table().process()) ||
                          (row.table().process().traits() & reader::kWritesPart) != 0) {}

bool StepReader::IsInitialised(const Op& op, uint32_t traits) {
  if (op.outputs.empty() || (traits & internal::kOpUninitialised) != 0) return false;
  if (!has_partial_writes_) return true;
  const auto bit = [](const reader::Value& value) { return uint64_t{1} << (value.tensor_id & 63); };
  if ((traits & internal::kOpWritesPart) != 0 && !op.inputs.empty() &&
      (initialised_[op.inputs[0].tensor_id >> 6] & bit(op.inputs[0])) == 0) {
    return false;
  }
  for (const reader::Value& output : op.outputs) initialised_[output.tensor_id >> 6] |= bit(output);
  return true;
}

const Step* StepReader::NextOfFirstThread() {
  const reader::Process& process = row_.table().process();
  while (position_ < row_.table().size()) {
    row_.Seek(position_++);
    const Op& op = row_.op();
    const size_t file = op.ref.file == format::kTraces ? 1 : 0;
    if (by_number_.empty()) first_ = op.thread;
    auto& [thread, counts] = by_number_[op.thread];
    const uint64_t sequence = process.metadata().ours() ? op.sequence : counts[file];
    thread.has_gaps |= sequence != counts[file]++;
    const SiteHashes& site = sites_[file][op.site];
    if (!IsInitialised(op, TraitsOf(process, op)) || site.imports || !matcher_.Matches(row_))
      continue;
    // Whether shared memory is looked at depends on which thread of a pool has met it before.
    if (op.thread != first_ && (op.flags & internal::kOpIdentity) != 0 &&
        op.outputs[0].sink == pb::SINK_NONE)
      continue;
    Step& step = op.thread == first_ ? given_.emplace() : thread.steps.emplace_back();
    step = StepOf(op, site);
    step.sequence = 2 * sequence + file;
    step.position = static_cast<uint32_t>(position_ - 1);
    if (op.thread == first_) return &step;
  }
  given_.reset();
  return nullptr;
}

Threads StepReader::TakeRest() {
  for (const Step* step = given_ ? &*given_ : nullptr; step != nullptr;
       step = NextOfFirstThread()) {
    by_number_[first_].thread.steps.push_back(*step);
  }
  Threads threads;
  for (auto& [number, reading] : by_number_) threads.push_back(std::move(reading.thread));
  return threads;
}

}  // namespace opscope::diff
