#include "reader/verdict/evidence.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "reader/verdict/operands.h"

namespace opscope::reader {
namespace {

constexpr int kContextLines = 2;
constexpr size_t kSamples = 7;
constexpr size_t kCandidatesSought = 10'000;  // Ops with an output that is not finite.

// 1, 2, and then evenly on a logarithmic scale up to `executions`.
std::vector<size_t> SampleDistances(size_t executions) {
  std::vector<size_t> distances;
  for (size_t step = 0; step < kSamples; ++step) {
    const double share = static_cast<double>(step) / (kSamples - 1);
    const auto spaced = static_cast<size_t>(std::lround(std::pow(executions, share)));
    const size_t distance = step < 2 ? step + 1 : std::max(spaced, distances.back() + 1);
    if (distance > executions) break;
    distances.push_back(distance);
  }
  return distances;
}

}  // namespace

Evidence::Evidence(const Recording& recording, size_t process)
    : process_(process),
      trail_(*recording.processes()[process]),
      rules_(RulesOf(trail_.process())),
      sources_(trail_.process()) {}

std::vector<frames::Frame> Evidence::StackOf(const Op& op) const {
  return reader::StackOf(trail_.process(), op.ref.file, op.site);
}

Sighting Evidence::Sight(const Mark& mark) {
  const Process& process = trail_.process();
  Sighting sighting = {mark, process_, process.rank(), process.metadata().process().pid(),
                       process.metadata().RegionName(mark.op.region)};
  const std::vector<frames::Frame> stack = StackOf(mark.op);
  if (const frames::Frame* place = rules_.InnermostUsersOwn(stack)) {
    sighting.place = *place;
    sighting.code = sources_.LineOf(*place);
    sighting.inner = LibraryLineBelow(*place, stack);
    if (sighting.inner) sighting.inner_code = sources_.LineOf(*sighting.inner);
  }
  return sighting;
}

bool Evidence::IsInLibrary(const Mark& mark) const {
  const std::vector<frames::Frame> stack = StackOf(mark.op);
  return !stack.empty() && !rules_.IsUsersOwn(stack.back());
}

Origin Evidence::Examine(Mark birth) {
  trail_.CompleteInputs(birth);
  Origin origin = {Sight(birth), std::nullopt, StackOf(birth.op), rules_};
  const uint64_t cause = birth.lineage().cause();
  if (const std::optional<Mark> mark = trail_.Find(cause, cause, birth.position)) {
    origin.cause = Sight(*mark);
  }
  const auto quote = [&](const frames::Frame& frame, int64_t context) {
    if (frame.line <= 0) return;
    const std::vector<std::string>& lines = sources_.LinesOf(frame.file);
    if (frame.line > std::ssize(lines)) return;
    const int64_t last = std::min<int64_t>(frame.line + context, std::ssize(lines));
    for (int64_t line = std::max<int64_t>(1, frame.line - context); line <= last; ++line) {
      origin.source[{frame.file, line}] = lines[line - 1];
    }
  };
  for (const frames::Frame& frame : origin.stack) quote(frame, 0);
  if (origin.birth.place) quote(*origin.birth.place, kContextLines);
  if (!trail_.process().metadata().process().watch()) origin.growth = GrowthBefore(birth);
  ReadOperands(trail_.process(), origin);
  return origin;
}

std::vector<Sample> Evidence::GrowthBefore(const Mark& birth) {
  const Timeline& timeline = trail_.timeline();
  const size_t site = timeline.SiteAt(birth.position);
  size_t executions = 0;
  for (size_t position = 0; position < birth.position; ++position) {
    executions += timeline.SiteAt(position) == site ? 1 : 0;
  }
  std::vector<size_t> distances = SampleDistances(executions);
  std::vector<Sample> samples;
  for (size_t position = 0; !distances.empty(); ++position) {
    if (timeline.SiteAt(position) != site || executions-- != distances.back()) continue;
    const std::optional<Op> op = trail_.Read(position);
    if (op && !birth.is_input && birth.output < op->outputs.size()) {
      if (const std::optional<Range>& range = op->outputs[birth.output].range) {
        samples.push_back({op->ordinal, op->step, distances.back(), *range, op->id});
      }
    }
    distances.pop_back();
  }
  return samples;
}

std::vector<Sighting> Evidence::BirthsBefore(size_t position, size_t count) {
  std::vector<Sighting> births;
  absl::flat_hash_set<size_t> sites;
  for (size_t read = 0; position-- > 0 && births.size() < count && read < kCandidatesSought;) {
    for (const Mark& mark : trail_.MarksAt(position)) {
      ++read;
      if (mark.is_birth() && mark.lineage().birth() == pb::BIRTH_COMPUTED &&
          sites.insert(trail_.timeline().SiteAt(position)).second) {
        births.push_back(Sight(mark));
      }
    }
  }
  return births;
}

uint64_t Evidence::CountBirths(const Mark& birth) {
  const Timeline& timeline = trail_.timeline();
  const size_t site = timeline.SiteAt(birth.position);
  uint64_t births = 0;
  size_t read = 0;
  for (size_t position = 0; position < timeline.size() && read < kCandidatesSought; ++position) {
    if ((timeline.EntryAt(position).traits & kNotFinite) == 0 ||
        timeline.SiteAt(position) != site) {
      continue;
    }
    ++read;
    births += std::ranges::any_of(trail_.MarksAt(position), &Mark::is_birth) ? 1 : 0;
  }
  return std::max<uint64_t>(births, 1);
}

std::vector<HarmlessBirth> Evidence::BirthsBySite(
    const absl::flat_hash_map<size_t, judge::Fate>& fates) {
  const Timeline& timeline = trail_.timeline();
  std::vector<uint64_t> times(timeline.site_count());
  std::vector<size_t> firsts;
  for (size_t position = 0; position < timeline.size(); ++position) {
    if ((timeline.EntryAt(position).traits & kNotFinite) == 0) continue;
    if (times[timeline.SiteAt(position)]++ == 0) firsts.push_back(position);
  }
  std::vector<HarmlessBirth> births;
  for (const size_t position : firsts) {
    const std::vector<Mark> marks = trail_.MarksAt(position);
    if (const auto birth = std::ranges::find_if(marks, &Mark::is_birth); birth != marks.end()) {
      const size_t site = timeline.SiteAt(position);
      births.push_back({Sight(*birth), times[site],
                        fates.contains(site) && fates.at(site) == judge::Fate::kHandled});
    }
  }
  return births;
}

}  // namespace opscope::reader
