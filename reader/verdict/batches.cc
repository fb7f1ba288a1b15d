#include "reader/verdict/batches.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "reader/verdict/operands.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

constexpr size_t kBatchesSought = 256;

Batch BatchIn(const Op& delivery) {
  Batch batch;
  for (const int64_t sample : delivery.samples) {
    batch.samples.push_back(sample < 0 ? ~sample : sample);
    if (sample < 0) batch.culprits.push_back(~sample);
  }
  return batch;
}

// Visits the ops before `position`, latest first, until `visit` returns false.
template <typename Visit>
void WalkBack(Trail& trail, size_t position, const bool& only_batches, Visit visit) {
  for (size_t batches = 0; position-- > 0 && batches < kBatchesSought;) {
    const bool is_batch = (trail.timeline().EntryAt(position).traits & kBatch) != 0;
    batches += is_batch ? 1 : 0;
    std::optional<Op> op = is_batch || !only_batches ? trail.Read(position) : std::nullopt;
    if (op && !op->outputs.empty() && !visit(*std::move(op))) return;
  }
}

// One that was not finite when it was handed out, and is on the way.
std::optional<Batch> SpoiltBatchOn(Trail& trail, const Way& way) {
  absl::flat_hash_set<int64_t> tensors;
  for (const Mark& mark : way.marks) tensors.insert(mark.value().tensor_id);
  std::optional<Batch> found;
  WalkBack(trail, way.marks.back().position, /*only_batches=*/true, [&](const Op& op) {
    if (tensors.contains(op.outputs[0].tensor_id)) found = BatchIn(op);
    return !found;
  });
  return found && !found->culprits.empty() ? found : std::nullopt;
}

// The ops that `birth` depends on, in order, and itself. What earlier steps left in the model's
// state is not followed.
std::vector<Op> AncestryOf(Trail& trail, const Mark& birth) {
  std::vector<Op> ops;
  absl::flat_hash_set<int64_t> wanted;
  const auto add = [&](const Op& op) {
    for (const Value& input : op.inputs) wanted.insert(input.tensor_id);
    ops.push_back(op);
  };
  add(birth.op);
  bool in_earlier_step = false;
  WalkBack(trail, birth.position, in_earlier_step, [&](const Op& op) {
    in_earlier_step = op.step != birth.op.step;
    const bool feeds = std::ranges::any_of(op.outputs, [&](const Value& output) {
      return output.sink == pb::SINK_NONE && wanted.contains(output.tensor_id);
    });
    if (feeds && (!in_earlier_step || !op.samples.empty())) add(op);
    if (!op.samples.empty()) wanted.erase(op.outputs[0].tensor_id);
    return true;
  });
  std::ranges::reverse(ops);
  return ops;
}

// Whether row i of the last op's output is that of sample i. A transpose is no op, so a second
// axis as long as the batch leaves that in doubt.
bool KeepsRows(const std::vector<Op>& ops, const Value& last, int64_t rows) {
  constexpr uint32_t kJoinsParts = internal::kOpSelects | internal::kOpReadsPart;
  absl::flat_hash_map<int64_t, bool> keeps;  // By tensor, for those that depend on the batch.
  for (const Op& op : ops) {
    bool depends = !op.samples.empty();
    bool in_order =
        (op.flags & internal::kOpReorders) == 0 && (op.flags & kJoinsParts) != kJoinsParts;
    for (const Value& input : op.inputs) {
      const auto known = keeps.find(input.tensor_id);
      depends |= known != keeps.end();
      in_order &= known == keeps.end() || known->second;
    }
    for (const Value& output : op.outputs) {
      const std::vector<int64_t> shape = output.shape.value_or(std::vector<int64_t>());
      if (!depends) continue;
      keeps[output.tensor_id] =
          in_order && std::ranges::count(shape, rows) == 1 && shape.front() == rows;
    }
  }
  return keeps[last.tensor_id];
}

}  // namespace

std::optional<Batch> BatchOf(Trail& trail, const Way& way) {
  if ((trail.process().traits() & kBatch) == 0) return std::nullopt;
  if (std::optional<Batch> spoilt = SpoiltBatchOn(trail, way)) return spoilt;
  const Mark& birth = way.marks.front();
  if (!way.has_origin || trail.process().metadata().process().watch() ||
      (birth.op.flags & internal::kOpOptimizer) != 0)
    return std::nullopt;
  const std::vector<Op> ops = AncestryOf(trail, birth);
  Batch batch;
  for (const Op& op : ops) {
    if (op.samples.empty()) continue;
    const std::vector<int64_t> other = std::exchange(batch.samples, BatchIn(op).samples);
    if (!other.empty() && other != batch.samples) return std::nullopt;  // It has several.
  }
  if (batch.samples.empty()) return std::nullopt;
  if (batch.samples.size() == 1) {
    batch.culprits = batch.samples;
  } else if (!birth.is_input && KeepsRows(ops, birth.value(), std::ssize(batch.samples))) {
    for (const size_t row : BadRowsOf(trail.process(), birth.value())) {
      batch.culprits.push_back(batch.samples[row]);
    }
    if (batch.culprits == batch.samples) batch.culprits.clear();  // No sample stands out.
  }
  return batch;
}

}  // namespace opscope::reader
