#include "reader/verdict/failure.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "reader/store/stacks.h"
#include "reader/verdict/evidence.h"
#include "reader/verdict/trapped.h"
#include "reader/words.h"
#include "runtime/core/format/text.h"
#include "runtime/core/frames/render.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

constexpr size_t kLastOps = 8;
constexpr size_t kListed = 8;
constexpr size_t kLongMessage = 200;
constexpr double kClockSlack = 1e-3;  // Ops are timed by another clock.

std::vector<pb::Failure> ErrorsIn(const std::filesystem::path& folder,
                                  std::vector<std::string>& notes) {
  std::vector<pb::Failure> errors;
  const std::filesystem::path path = folder / format::kFailuresFile;
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return errors;
  RecordFile file({path});
  file.Scan([&](uint64_t /*offset*/, std::string_view payload) {
    pb::Failure failure;
    if (!failure.ParseFromArray(payload.data(), static_cast<int>(payload.size())) ||
        failure.chain().empty()) {
      return false;
    }
    errors.push_back(std::move(failure));
    return true;
  });
  const Damage& damage = file.damage();
  if (damage.error != 0 || damage.skipped_bytes + damage.tail_bytes > 0) {
    notes.push_back("the record of an uncaught error cannot be read: " + path.string());
  }
  return errors;
}

double TimeOf(const pb::Failure& record) {
  return static_cast<double>(record.wall_time_ns()) * 1e-9;
}

std::vector<pb::Failure>::reverse_iterator FatalOf(std::vector<pb::Failure>& errors, bool exited) {
  const auto last =
      std::find_if_not(errors.rbegin(), errors.rend(), std::mem_fn(&pb::Failure::returned));
  return last != errors.rend() && exited && last->signal() == 0 ? errors.rend() : last;
}

// Takes out of `errors` what ended the process, if anything did.
std::optional<pb::Failure> TakeEnding(const Recording& recording, size_t process,
                                      std::vector<pb::Failure>& errors) {
  const std::optional<pb::Failure>& exit = recording.processes()[process]->metadata().exit;
  auto last = errors.rend();
  if (exit && !exit->chain().empty()) {
    // A host that exits with a script's error has done nothing since.
    if (errors.empty() || !errors.back().returned() || !exit->returned()) return exit;
    Evidence evidence(recording, process);
    const Timeline& timeline = evidence.trail().timeline();
    if (timeline.size() > 0 &&
        timeline.EntryAt(timeline.size() - 1).end_time > TimeOf(errors.back()) + kClockSlack) {
      return exit;
    }
    last = errors.rbegin();
  } else {
    last = FatalOf(errors, exit.has_value());
    if (last == errors.rend()) return std::nullopt;
  }
  pb::Failure ending = std::move(*last);
  errors.erase(std::prev(last.base()));
  return ending;
}

Failure ReadFailure(const pb::Failure& record, const Process& process) {
  Failure failure;
  failure.signal = record.signal();
  failure.exited = record.exit_status() != 0;
  failure.rank = process.rank();
  failure.pid = process.metadata().process().pid();
  failure.rules = RulesOf(process);
  for (const pb::Failure::Error& error : record.chain()) {
    failure.chain.push_back({error.type(), error.message(), {}, error.blamed()});
    for (const pb::Failure::Frame& frame : error.frames()) {
      const pb::FrameDetails& details = frame.details();
      failure.chain.back().frames.push_back({frame.function(), frame.file(), frame.line(),
                                             details.language(), details.module(), details.offset(),
                                             details.marks()});
      failure.source[{frame.file(), frame.line()}] = frame.source_line();
    }
  }
  for (const frames::Error& error : failure.chain) {
    const frames::Frame* place = failure.rules.InnermostUsersOwn(error.frames);
    if (place != nullptr && (error.blamed || &error == failure.chain.data()))
      failure.place = *place;
  }
  return failure;
}

// The latest that differ, but for those that are part of `ending`.
void ListSurvived(std::span<const pb::Failure> errors, const std::optional<pb::Failure>& ending,
                  const Process& process, std::vector<std::string>& notes) {
  std::vector<std::string> listed;
  for (auto record = errors.rbegin(); record != errors.rend() && listed.size() < kListed;
       ++record) {
    const Failure failure = ReadFailure(*record, process);
    const frames::Error& error = failure.chain.front();
    const auto is_this = [&](const pb::Failure::Error& other) {
      return other.type() == error.type && other.message().find(error.message) != std::string::npos;
    };
    if (ending && (!record->returned() || std::ranges::any_of(ending->chain(), is_this))) continue;
    const std::string text = absl::StrCat(
        "the program went on after ", error.type,
        failure.place ? " at " + frames::Location(*failure.place) : "",
        error.message.empty() ? "" : ": ", format::Shortened(error.message, kLongMessage));
    if (std::ranges::count(listed, text) == 0) listed.push_back(text);
  }
  notes.insert(notes.end(), listed.rbegin(), listed.rend());
}

// Other threads, and clean-up code, may have gone on after the failure.
std::vector<Sighting> OpsBefore(double wall_time, Evidence& evidence) {
  std::vector<Sighting> ops;
  const Timeline& timeline = evidence.trail().timeline();
  for (size_t position = timeline.size(); position-- > 0 && ops.size() < kLastOps;) {
    if (timeline.EntryAt(position).end_time > wall_time + kClockSlack) continue;
    if (std::optional<Op> op = evidence.trail().Read(position)) {
      const size_t output =
          std::ranges::find_if(op->outputs, &Value::not_finite) - op->outputs.begin();
      ops.push_back(evidence.Sight(
          {.position = position, .op = *op, .output = output < op->outputs.size() ? output : 0}));
    }
  }
  std::ranges::reverse(ops);
  return ops;
}

// A program may well go on after a child of its own has exited with an error.
bool ParentFinished(const Recording& recording, const Process& child) {
  const pb::Process& own = child.metadata().process();
  return std::ranges::any_of(recording.processes(), [&](const auto& process) {
    const pb::Process& about = process->metadata().process();
    return about.pid() == own.parent_pid() && about.host() == own.host() &&
           process->state() == State::kFinished;
  });
}

// The last non-finite value that the process met, if the error speaks of one, or if nothing was
// computed after the op that made it, found it or raised over it.
std::optional<Mark> CauseOf(const Failure& failure, double wall_time, Evidence& evidence) {
  const auto says = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(failure.chain, [&](const frames::Error& error) {
      return std::ranges::any_of(words,
                                 [&](auto word) { return format::HasWord(error.message, word); });
    });
  };
  const bool named = says({"nan", "nans", "inf", "infs", "infinity", "infinite", "finite"});
  const Timeline& timeline = evidence.trail().timeline();
  bool compared = false;
  for (size_t position = timeline.size(); position-- > 0;) {
    const OpEntry& entry = timeline.EntryAt(position);
    if (entry.end_time > wall_time + kClockSlack) continue;
    std::vector<Mark> marks = evidence.trail().MarksAt(position);
    if (marks.empty()) {
      if (!named && (entry.traits & kFloating) != 0) break;
      compared = true;
      continue;
    }
    if ((entry.traits & kTrapped) != 0)
      return TrappedCause(evidence.trail(), position, failure, named);
    Mark& mark = *std::ranges::min_element(
        marks, {}, [](const Mark& each) { return each.lineage().birth() != pb::BIRTH_COMPUTED; });
    const bool at_line =
        failure.place &&
        evidence.Sight(mark).place.value_or(frames::Frame()).line == failure.place->line;
    const uint32_t found = internal::kOpTestsNan | internal::kOpTestsInf | internal::kOpRaised;
    const bool looked_for = (mark.op.flags & found) != 0 && (entry.traits & kFloating) == 0 &&
                            (at_line || !evidence.IsInLibrary(mark));
    const bool may_be_read =
        compared || failure.exited || (mark.op.flags & internal::kOpUnfollowed) != 0;
    const bool made = !mark.is_input && mark.lineage().birth() == pb::BIRTH_COMPUTED &&
                      mark.value().nan > 0 && may_be_read;
    if (named || looked_for || made) return std::move(mark);
    break;
  }
  return std::nullopt;
}

}  // namespace

bool EndedInFailure(const std::filesystem::path& folder, const Metadata& metadata) {
  if (metadata.exit && !metadata.exit->chain().empty()) return true;
  std::vector<std::string> notes;
  std::vector<pb::Failure> errors = ErrorsIn(folder, notes);
  return FatalOf(errors, metadata.exit.has_value()) != errors.rend();
}

std::optional<Found> AddFailure(const Recording& recording, Verdict& verdict) {
  std::optional<pb::Failure> earliest;
  size_t failed = 0;
  uint64_t count = 0;
  for (size_t i = 0; i < recording.processes().size(); ++i) {
    const Process& process = *recording.processes()[i];
    std::vector<pb::Failure> errors = ErrorsIn(process.set().folder, verdict.notes);
    std::optional<pb::Failure> last = TakeEnding(recording, i, errors);
    ListSurvived(errors, last, process, verdict.notes);
    if (last && last->returned() && last->exit_status() == 0) {
      verdict.notes.push_back("after the script's error, the host recorded nothing before its " +
                              process.metadata().exit->chain(0).type());
    }
    if (!last) continue;
    // Compilers start programs that compute nothing, to see whether they fail.
    const bool computed = process.ops(format::kExecution).recorded() > 0;
    if ((last->exit_status() != 0 || !computed) && ParentFinished(recording, process)) {
      verdict.notes.push_back("a child process ended by " + last->chain(0).type());
      continue;
    }
    if (last->exit_status() == 0) {
      count += 1 + std::ranges::count(errors, false, &pb::Failure::returned);
    }
    if (!earliest || last->wall_time_ns() < earliest->wall_time_ns()) {
      earliest = std::move(last);
      failed = i;
    }
  }
  if (!earliest) return std::nullopt;
  if (count > 1) verdict.notes.push_back("the run had " + Count(count - 1, "more uncaught error"));

  Failure& failure =
      verdict.failure.emplace(ReadFailure(*earliest, *recording.processes()[failed]));
  Evidence evidence(recording, failed);
  const double wall_time = TimeOf(*earliest);
  failure.last_ops = OpsBefore(wall_time, evidence);
  std::optional<Mark> cause = CauseOf(failure, wall_time, evidence);
  if (!cause || cause->lineage().origin() == 0) return std::nullopt;
  const uint64_t origin = cause->lineage().origin();
  return Found{failed, judge::Fate::kStop, evidence.trail().WayTo(*std::move(cause), origin), true};
}

}  // namespace opscope::reader
