#include "reader/diff/diff.h"

#include <algorithm>

#include "reader/diff/processes.h"
#include "reader/diff/rounding.h"
#include "reader/diff/threads.h"
#include "reader/info.h"
#include "reader/store/progress.h"
#include "reader/store/source_text.h"
#include "reader/store/stacks.h"
#include "reader/verdict/blind_spots.h"
#include "reader/words.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/op_traits.h"

namespace opscope::diff {
namespace {

using reader::Op;
using reader::Process;

constexpr size_t kMaxUnpairedShown = 4;
constexpr size_t kMaxGrowth = 24;
constexpr double kLeastJump = 16;  // Four bits.

double EndOf(const Parting& parting) {
  const Op& op = parting.growth.front().sides[0].op;
  return op.wall_time + static_cast<double>(op.duration_ns.value_or(0)) * 1e-9;
}

// A process of one of the runs.
class Side {
 public:
  explicit Side(const Process& process)
      : table_(process), row_(table_), values_(process), sources_(process) {}

  reader::OpTable& table() { return table_; }
  reader::OpCursor& row() { return row_; }

  // Lasts until the next call.
  const Op& OpOf(const Step& step) {
    if (row_.position() != step.position) row_.Seek(step.position);
    return row_.op();
  }

  uint16_t TraitsOf(const Step& step) const {
    return table_.timeline().EntryAt(step.position).traits;
  }

  absl::StatusOr<reader::TensorValues> ValuesOf(const Op& op, size_t output) {
    return LoadValues(table_.process(), values_, op, output);
  }

  Sighting Sight(const Step& step) {
    const Process& process = table_.process();
    Sighting sighting = {OpOf(step)};
    sighting.region = process.metadata().RegionName(sighting.op.region);
    const std::vector<frames::Frame> stack =
        StackOf(process, sighting.op.ref.file, sighting.op.site);
    if (const frames::Frame* place = table_.rules().InnermostUsersOwn(stack)) {
      sighting.place = *place;
      sighting.source = sources_.LineOf(*place);
      sighting.inner = reader::LibraryLineBelow(*place, stack);
      if (sighting.inner) sighting.inner_source = sources_.LineOf(*sighting.inner);
    }
    return sighting;
  }

 private:
  reader::OpTable table_;
  reader::OpCursor row_;
  reader::OpReader values_;
  reader::SourceText sources_;
};

class ProcessDiff {
 public:
  ProcessDiff(const Process& a, const Process& b, const condition::Condition& where, Diff& diff)
      : a_(a),
        b_(b),
        where_(where),
        diff_(diff),
        rank_(b.rank()),
        with_values_(ModeOf(a) == pb::FULL_TENSOR && ModeOf(b) == pb::FULL_TENSOR),
        progress_("Comparing", a_.table().size()),
        rounding_(where.fields() == 0) {}

  // For as long as the first threads keep in step, nothing needs to be held in memory.
  void Run() {
    std::array<Sites, 2> sites = HashSites(a_.table(), b_.table());
    StepReader steps_a(a_.row(), std::move(sites[0]), where_);
    StepReader steps_b(b_.row(), std::move(sites[1]), where_);
    const bool one_thread =
        HasOneThread(a_.table().process()) && HasOneThread(b_.table().process());
    for (;;) {
      const Step* a = steps_a.NextOfFirstThread();
      const Step* b = steps_b.NextOfFirstThread();
      const bool has_gaps = steps_a.first_has_gaps() || steps_b.first_has_gaps();
      if (a == nullptr || b == nullptr || a->site != b->site ||
          (has_gaps && a->sequence != b->sequence) || (!one_thread && a->outputs != b->outputs)) {
        break;
      }
      Visit(*a, *b);
    }
    const Threads rest_a = steps_a.TakeRest();
    const Threads rest_b = steps_b.TakeRest();
    if (std::ranges::any_of(rest_a, &Thread::has_gaps) ||
        std::ranges::any_of(rest_b, &Thread::has_gaps)) {
      diff_.Doubt("earlier ops are gone, so the runs may have parted before these");
      diff_.Note("earlier ops are gone, and the rest were paired by their number in the thread");
    }
    size_t current = 0;
    const bool firsts_paired =
        (one_thread || track_.pairs != 0) && !rest_a.empty() && !rest_b.empty();
    AlignThreads(rest_a, rest_b, firsts_paired, [&](size_t track, const Step* a, const Step* b) {
      if (std::exchange(current, track) != track) EndTrack();
      a != nullptr&& b != nullptr ? Visit(*a, *b)
                                  : VisitSingle(a != nullptr ? 0 : 1, a != nullptr ? *a : *b);
    });
    EndTrack();
  }

 private:
  // A pair that differs.
  struct Finding {
    Step a;
    Step b;
    size_t output;
    Gap gap;
    uint64_t pairs_before;
  };

  // What a pair of threads has come to.
  struct Track {
    std::vector<Finding> growth;
    std::optional<Finding> last;
    std::array<std::vector<Step>, 2> unpaired;
    uint64_t pairs = 0;
    double jump = 0;
  };

  static bool HasOneThread(const Process& process) {
    return std::max(process.ops(format::kExecution).last_thread(),
                    process.ops(format::kTraces).last_thread()) <= 1;
  }

  std::optional<Finding> ComparePair(const Step& a, const Step& b) {
    if (!with_values_ && a.outputs == b.outputs && (a_.TraitsOf(a) & reader::kJudged) != 0) {
      ++diff_.by_summaries;
      return {};
    }
    const Op& op_a = a_.OpOf(a);
    const Op& op_b = b_.OpOf(b);
    std::optional<Finding> worst;
    bool by_values = false;
    bool by_summaries = false;
    for (size_t i = 0; i < std::min(op_a.outputs.size(), op_b.outputs.size()); ++i) {
      const reader::Value& x = op_a.outputs[i];
      const reader::Value& y = op_b.outputs[i];
      std::optional<Gap> gap;
      if (with_values_ && x.shape == y.shape && CompareStored(op_a, op_b, i, gap)) {
        by_values = true;
      } else {
        gap = CompareSummaries(x, y, diff_.tolerance);
        const bool seen =
            x.health != reader::Health::kUnknown && y.health != reader::Health::kUnknown;
        by_summaries |= gap || seen;
        if (!seen && x.floating() && (op_a.flags & internal::kOpIdentity) == 0) {
          diff_.Doubt("the numbers of " + op_a.type + " were not recorded");
        }
      }
      if (gap && (!worst || gap->relative > worst->gap.relative)) {
        worst = {a, b, i, *std::move(gap), track_.pairs};
      }
    }
    diff_.by_summaries += by_summaries ? 1 : 0;
    diff_.by_values += by_values && !by_summaries ? 1 : 0;
    return worst;
  }

  // Returns false unless both runs still hold the values.
  bool CompareStored(const Op& a, const Op& b, size_t output, std::optional<Gap>& gap) {
    const absl::StatusOr<reader::TensorValues> x = a_.ValuesOf(a, output);
    const absl::StatusOr<reader::TensorValues> y = b_.ValuesOf(b, output);
    if (!x.ok() || !y.ok() || format::InfoOf(x->dtype).parts != format::InfoOf(y->dtype).parts) {
      return false;
    }
    gap = CompareValues(*x, *y, diff_.tolerance);
    return true;
  }

  void VisitSingle(size_t side, const Step& step) {
    Side& own = side == 0 ? a_ : b_;
    if (side == 1 && rounding_.mixed()) rounding_.Pass(own.OpOf(step));
    ++diff_.unpaired[side];
    if (!diff_.first_unpaired) diff_.first_unpaired = own.Sight(step);
    if (!track_.growth.empty()) return;
    std::vector<Step>& unpaired = track_.unpaired[side];
    unpaired.push_back(step);
    if (unpaired.size() > kMaxUnpairedShown) unpaired.erase(unpaired.begin());
  }

  void Visit(const Step& a, const Step& b) {
    progress_.Reach(a.position);
    std::optional<Finding> finding = ComparePair(a, b);
    ++track_.pairs;
    const double jump =
        a.outputs != b.outputs || rounding_.mixed() ? rounding_.Jump(a_.OpOf(a), b_.OpOf(b)) : 0;
    std::vector<Finding>& growth = track_.growth;
    if (!finding) {
      if (growth.empty()) track_.unpaired = {};
      return;
    }
    ++diff_.differing;
    // Not every tensor is linked, so a later jump may be an effect of the first.
    if (jump > std::max(4 * track_.jump, kLeastJump))
      track_ = {.pairs = track_.pairs, .jump = jump};
    track_.last = std::move(finding);
    if (growth.empty() || (growth.size() < kMaxGrowth &&
                           track_.last->gap.relative > 10 * growth.back().gap.relative)) {
      growth.push_back(*std::exchange(track_.last, std::nullopt));
    }
  }

  // A cause ends before its effects, in whichever thread or rank they are.
  void EndTrack() {
    auto [growth, last, unpaired, pairs, jump] = std::exchange(track_, {});
    diff_.mixed_precision |= rounding_.mixed();
    if (last) growth.push_back(*last);
    if (growth.empty()) return;
    Parting parting = {.rank = rank_, .jump = jump};
    for (const auto& [a, b, output, gap, pairs_before] : growth) {
      parting.growth.push_back({{a_.Sight(a), b_.Sight(b)}, output, gap, pairs_before});
    }
    for (const Step& step : unpaired[0]) parting.unpaired[0].push_back(a_.Sight(step));
    for (const Step& step : unpaired[1]) parting.unpaired[1].push_back(b_.Sight(step));
    const auto order = [](const Parting& one) { return std::pair(one.jump == 0, EndOf(one)); };
    if (!diff_.parting || order(parting) < order(*diff_.parting))
      diff_.parting = std::move(parting);
  }

  Side a_;
  Side b_;
  const condition::Condition& where_;
  Diff& diff_;
  int rank_;
  bool with_values_;
  reader::Progress progress_;
  Rounding rounding_;
  Track track_;
};

void AddLimits(const reader::Recording& recording, const char* name, Diff& diff) {
  const reader::Info info = reader::InfoOf(recording);
  for (const std::string& note : info.notes) diff.Note(std::string(name) + ": " + note);
  if (const std::string why = WhyUnknown(recording, info); !why.empty()) {
    diff.Doubt(std::string("in ") + name + ", " + why);
  }
  if (info.mode == "WATCH")
    diff.Doubt(std::string(name) + " has few of its ops; unset OPSCOPE_MODE");
  if (info.state == reader::State::kRunning) diff.Doubt(std::string(name) + " is still going");
  const Process& first = *recording.processes().front();
  const pb::TensorDebugMode mode = ModeOf(first);
  if (mode != pb::FULL_TENSOR && !first.metadata().ours()) {
    diff.Note(std::string(name) + " has only TensorFlow's summaries, which tell NaN and Inf");
  }
}

}  // namespace

Diff Compare(const reader::Recording& a, const reader::Recording& b, const Tolerance& tolerance,
             const condition::Condition& where) {
  Diff diff = {{a.folder(), b.folder()}, tolerance};
  AddLimits(a, "A", diff);
  AddLimits(b, "B", diff);
  for (const auto& [x, y] : PairProcesses(a, b, where, diff))
    ProcessDiff(*x, *y, where, diff).Run();
  if (const uint64_t count = diff.unpaired[0] + diff.unpaired[1]; count != 0) {
    diff.Doubt("no difference was found, but " + reader::Count(count, "op") +
               " ran in only one of the runs");
  }
  if (diff.by_values + diff.by_summaries == 0) diff.Doubt("there was no op to compare");
  if (diff.mixed_precision && diff.parting && diff.parting->jump == 0) {
    diff.Note(
        "the runs have two precisions, and at no op does the error jump beyond what rounding "
        "explains");
  }
  return diff;
}

}  // namespace opscope::diff
