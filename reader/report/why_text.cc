#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "reader/report/failure_text.h"
#include "reader/report/page.h"
#include "reader/report/phrases.h"
#include "reader/report/report.h"
#include "reader/report/stack_text.h"
#include "reader/words.h"
#include "runtime/core/format/text.h"
#include "runtime/core/frames/render.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

constexpr size_t kLongLine = 200;
constexpr size_t kLongSnippet = 56;
constexpr size_t kInputsShown = 8;
constexpr size_t kWayEndsShown = 5;  // Rows at each end of a long way.
constexpr size_t kHarmlessShown = 5;
constexpr double kBarWidth = 20;

bool IsBackward(const Op& op) { return (op.flags & internal::kOpBackward) != 0; }

// A range shows an input that is all zeros, but not one that has some.
std::string ZerosOf(const Value& input) {
  if (input.zeros == 0 || input.zeros >= input.size.value_or(0)) return "";
  const uint64_t percent = 100 * input.zeros / *input.size;
  return percent == 0 ? "under 1% zeros" : absl::StrCat(percent, "% zeros");
}

// Step 0 is worth a word only where there are steps.
bool IsTraining(const Verdict& verdict) {
  const Fault* fault = verdict.fault();
  if (fault == nullptr) return false;
  const pb::Sink sink = fault->way.back().value().sink;
  return (fault->way.back().op.flags & internal::kOpOpaque) == 0 &&
         (sink == pb::SINK_LOSS || sink == pb::SINK_PARAMETER || sink == pb::SINK_OPTIMIZER_STATE);
}

class Writer {
 public:
  Writer(const Verdict& verdict, const TextOptions& options)
      : verdict_(verdict), options_(options), page_(options.colour, options.html) {}

  std::string Write() {
    if (const Fault* fault = verdict_.fault()) {
      WriteFault(*fault);
      WriteOtherFaults();
    } else if (verdict_.outcome == Outcome::kHealthy) {
      WriteHealthy();
    } else if (!verdict_.failure || verdict_.failed_check) {
      WriteUnknown();
    }
    if (verdict_.failure) WriteFailure(verdict_, options_, page_);
    WriteSuspects();
    WriteWarnings();
    if (verdict_.state == State::kRunning) notes_.emplace_back("the run is still going");
    if (verdict_.state == State::kKilled && !verdict_.failure) {
      notes_.emplace_back(verdict_.processes == 1 ? "the process was killed, or crashed"
                                                  : "a process was killed, or crashed");
    }
    notes_.insert(notes_.end(), verdict_.notes.begin(), verdict_.notes.end());
    if (verdict_.outcome == Outcome::kUnknown) std::erase(notes_, verdict_.why_unknown);
    page_.Notes(notes_);
    return page_.text();
  }

 private:
  std::string ProcessOf(const Sighting& sighting) const {
    if (verdict_.ranked) return absl::StrCat("rank ", sighting.rank);
    return verdict_.processes > 1 ? absl::StrCat("process ", sighting.pid) : "";
  }

  std::string Circumstances(const Sighting& sighting) const {
    const Op& op = sighting.op;
    std::vector<std::string> parts = {ProcessOf(sighting)};
    if (op.thread > 1) parts.push_back(absl::StrCat("thread ", op.thread));
    if (op.step != 0 || IsTraining(verdict_)) parts.push_back(absl::StrCat("step ", op.step));
    if (!op.module.empty()) parts.push_back("module " + op.module);
    if (!sighting.region.empty()) parts.push_back("region " + sighting.region);
    if (options_.op_ids || !verdict_.watched)
      parts.push_back(options_.op_ids ? absl::StrCat("op ", op.id)
                                      : absl::StrCat(op.node.empty() ? "op " : "graph trace ",
                                                     Grouped(op.ordinal + 1),
                                                     verdict_.processes == 1 && op.node.empty()
                                                         ? " of " + Grouped(verdict_.ops_recorded)
                                                         : ""));
    std::erase(parts, "");
    return absl::StrJoin(parts, ", ");
  }

  Row RowOf(const Sighting& sighting, std::string remark = {}) const {
    return {{options_.op_ids ? absl::StrCat(sighting.op.id) : "", Style::kDim},
            {OpName(sighting.op) + (IsBackward(sighting.op) ? " (backward)" : "")},
            CountsOf(sighting.value()),
            {PlaceOf(sighting, false), Style::kPlace},
            {sighting.inner ? "in " + InnerPlaceOf(*sighting.inner)
                            : format::Shortened(format::Trim(sighting.code), kLongSnippet),
             Style::kDim},
            {std::move(remark), Style::kWarning}};
  }

  void WriteHeadline(Span outcome, const std::string& subject = {}) {
    page_.Line({std::move(outcome), {": " + HeadlineOf(verdict_) + subject, Style::kBold}});
  }

  void WriteFault(const Fault& fault) {
    if (fault.origin) {
      WriteOrigin(fault);
    } else {
      WriteHeadline({"fault", Style::kError});
    }
    if (fault.way.size() > 1 || !fault.origin) WriteWay(fault);
    if (!fault.candidates.empty()) {
      page_.Section("Other candidates:");
      std::vector<Row> rows;
      for (const Sighting& other : fault.candidates) rows.push_back(RowOf(other, ProcessOf(other)));
      page_.Table(rows);
    }
    if (fault.origin) WriteStack(*fault.origin);
    if (!fault.other_ranks.empty()) {
      notes_.insert(notes_.begin(), "a fault also showed on " + Ranks(fault.other_ranks));
    }
  }

  void WriteOtherFaults() {
    if (verdict_.faults.size() < 2) return;
    std::vector<Row> rows;
    for (const Fault& fault : std::span(verdict_.faults).subspan(1)) {
      const std::string process = ProcessOf(fault.way.front());
      rows.push_back(RowOf(fault.way.front(), SymptomOf(fault, verdict_.state) +
                                                  (process.empty() ? "" : " in " + process)));
    }
    page_.Section("Other faults, worst first:");
    page_.Table(rows);
  }

  void WriteSuspects() {
    if (verdict_.suspects.empty()) return;
    std::vector<Row> rows;
    for (const Sighting& birth : verdict_.suspects) rows.push_back(RowOf(birth, ProcessOf(birth)));
    page_.Section("Suspect, though the recording shows no harm:");
    page_.Table(rows);
  }

  void WriteWarnings() {
    for (const auto& [kind, op] : verdict_.warnings) {
      page_.Line();
      page_.Line({{"warning", Style::kWarning}, absl::StrCat(": ", WordsFor(kind))});
      Row row = RowOf(op, op.op.step != 0 ? absl::StrCat("step ", op.op.step) : "");
      row[2] = HealthOf(op.value());
      page_.Table({row});
    }
  }

  void WriteOrigin(const Fault& fault) {
    const Origin& origin = *fault.origin;
    const Sighting& birth = origin.birth;
    WriteHeadline({"fault", Style::kError}, OpName(birth.op));
    const std::string function = birth.place ? birth.place->function : "";
    const std::string margin(std::to_string(birth.place ? birth.place->line + 2L : 0).size() + 1,
                             ' ');
    page_.Line({margin,
                {"--> ", Style::kGutter},
                {PlaceOf(birth, true), Style::kPlace},
                function.empty() ? "" : " in " + format::Shortened(function, kLongLine)});
    WriteExcerpt(origin, margin);
    const auto remark = [&](std::string text) {
      page_.Line({margin, {" = ", Style::kGutter}, std::move(text)});
    };
    if (birth.inner) {
      remark(absl::StrCat("inside a library: ", InnerPlaceOf(*birth.inner), " in ",
                          format::Shortened(birth.inner->function, kLongLine)));
      const std::string code = format::Shortened(format::Trim(birth.inner_code), kLongLine);
      if (!code.empty()) page_.Line({margin, "     ", code});
    }
    if (std::string text = Circumstances(birth); !text.empty()) remark(std::move(text));
    for (std::string& text : RemarksOn(fault, verdict_.state)) remark(std::move(text));
    WriteValues(origin);
    if (origin.cause) {
      const bool literal = origin.cause->value().lineage.birth() == pb::BIRTH_LITERAL;
      page_.Section(
          literal ? "Cause: it read a value that was made non-finite on purpose, as a mask is:"
                  : "Cause: it read a non-finite value from here:");
      page_.Table({RowOf(*origin.cause)});
    }
    WriteGrowth(origin);
  }

  void WriteExcerpt(const Origin& origin, const std::string& margin) {
    const std::optional<frames::Frame>& place = origin.birth.place;
    if (!place || !origin.source.contains({place->file, place->line})) return;
    const Span gutter = {margin + " | ", Style::kGutter};
    page_.Line({gutter});
    for (const auto& [where, raw] : origin.source) {
      const auto& [file, line] = where;
      if (file != place->file || std::abs(line - place->line) > 2) continue;
      const std::string text =
          format::Shortened(absl::StrReplaceAll(raw, {{"\t", "    "}}), kLongLine);
      std::string number = std::to_string(line);
      number.insert(0, margin.size() - number.size(), ' ');
      page_.Line({{number + " | ", Style::kGutter},
                  {text, line == place->line ? Style::kPlain : Style::kDim}});
      if (line != place->line || format::Trim(text).empty()) continue;
      page_.Line({gutter,
                  std::string(text.find_first_not_of(' '), ' '),
                  {std::string(format::WidthOf(format::Trim(text)), '^'), Style::kError}});
    }
    page_.Line({gutter});
  }

  void WriteValues(const Origin& origin) {
    const Sighting& birth = origin.birth;
    std::vector<Row> rows;
    const std::vector<Value>& inputs = birth.op.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i < kInputsShown || (inputs[i].not_finite() && rows.size() < 2 * kInputsShown)) {
        rows.push_back({absl::StrCat("input ", i),
                        TypeOf(inputs[i]),
                        HealthOf(inputs[i]),
                        {ZerosOf(inputs[i]), Style::kWarning}});
      }
    }
    if (rows.size() < inputs.size()) {
      rows.push_back({{"... " + Count(inputs.size() - rows.size(), "more input"), Style::kDim}});
    }
    const bool several = birth.op.outputs.size() > 1;
    if (!birth.is_input) {
      rows.push_back({several ? absl::StrCat("output ", birth.output) : "output",
                      TypeOf(birth.value()), HealthOf(birth.value())});
    }
    page_.Section("Values:");
    page_.Table(rows);
  }

  void WriteGrowth(const Origin& origin) {
    const auto changes = [](const Sample& a, const Sample& b) {
      return a.range.min != b.range.min || a.range.max != b.range.max;
    };
    if (std::ranges::adjacent_find(origin.growth, changes) == origin.growth.end()) return;
    const auto decades = [](const Sample& sample) {
      const double magnitude = sample.range.magnitude();
      return std::isfinite(magnitude) ? std::log10(std::max(magnitude, 1e-300)) : 0;
    };
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Sample& sample : origin.growth) {
      if (sample.range.magnitude() > 0) low = std::min(low, decades(sample));
      high = std::max(high, decades(sample));
    }
    const bool steps = origin.growth.back().step != 0;
    std::vector<Row> rows;
    for (const Sample& sample : origin.growth) {
      // A bar on a logarithmic scale, where the magnitude changed more than tenfold.
      const double share = std::max(0.0, (decades(sample) - low) / (high - low));
      const auto bar = high - low > 1 ? static_cast<size_t>(1 + share * (kBarWidth - 1)) : 0;
      const auto& [min, max, mean] = sample.range;
      const std::string op =
          options_.op_ids ? absl::StrCat(sample.id) : Grouped(sample.ordinal + 1);
      rows.push_back({Count(sample.executions_before, "execution") + " before",
                      steps ? absl::StrCat("step ", sample.step) : "op " + op,
                      min == max ? Number(min) : absl::StrCat(Number(min), " to ", Number(max)),
                      {std::string(bar, '#'), Style::kWarning}});
    }
    page_.Section("Its output until then:");
    page_.Table(rows);
  }

  void WriteWay(const Fault& fault) {
    const std::vector<Sighting>& way = fault.way;
    std::vector<Row> rows;
    size_t passed_over = 0;
    for (size_t i = 0; i < way.size(); ++i) {
      const bool inferred = i > 0 && way[i].value().lineage.inferred();
      if (way.size() > 2 * kWayEndsShown + 1 && i >= kWayEndsShown &&
          i + kWayEndsShown < way.size() && !inferred) {
        ++passed_over;
        continue;
      }
      if (passed_over != 0) {
        rows.push_back({{"... " + Count(std::exchange(passed_over, 0), "more op"), Style::kDim}});
      }
      if (fault.way_has_gap && i == (fault.origin ? 1 : 0)) {
        rows.push_back({{"... ops that are not in the recording", Style::kDim}});
      }
      if (inferred) {
        const bool sent = way[i].process != way[i - 1].process;
        rows.push_back({{"... inferred: " + (sent ? "sent to " + ProcessOf(way[i])
                                                  : std::string("through unrecorded code")),
                         Style::kWarning}});
      }
      rows.push_back(RowOf(way[i]));
    }
    page_.Section("The way to the symptom:");
    page_.Table(rows);
  }

  void WriteStack(const Origin& origin) {
    if (origin.stack.empty()) return;

    const auto source_line = [&](const frames::Frame& frame) {
      const auto found = origin.source.find({frame.file, frame.line});
      return found != origin.source.end() ? found->second : "";
    };
    page_.Section("Stack at the origin (most recent call last):");
    const size_t hidden = WriteFrames(origin.stack, origin.rules, options_, source_line, page_);
    if (std::string note = frames::Note(hidden, options_.traceback); !note.empty()) {
      notes_.push_back(std::move(note));
    }
  }

  void WriteHealthy() {
    const std::vector<HarmlessBirth>& harmless = verdict_.harmless;
    WriteHeadline({"healthy", Style::kGood});
    if (harmless.empty()) return;
    std::vector<Row> rows;
    for (size_t i = 0; i < std::min(harmless.size(), kHarmlessShown); ++i) {
      Row& row = rows.emplace_back(RowOf(harmless[i].first));
      row.back() = {harmless[i].handled ? "handled" : "", Style::kDim};
      // Traps record a birth once, however often it recurs.
      const bool counted = (harmless[i].first.op.flags & internal::kOpTrapped) == 0;
      row.emplace_back(counted && harmless[i].times > 1 ? Count(harmless[i].times, "time") : "",
                       Style::kDim);
    }
    if (rows.size() < harmless.size()) {
      rows.push_back({{"... " + Grouped(harmless.size() - rows.size()) + " more", Style::kDim}});
    }
    page_.Section("Non-finite values that did no harm:");
    page_.Table(rows);
  }

  void WriteUnknown() {
    WriteHeadline({"unknown", Style::kWarning});
    if (!verdict_.failed_check) return;
    page_.Section("A non-finite value " + SinkOf(*verdict_.failed_check) + ":");
    page_.Table({RowOf(*verdict_.failed_check, ProcessOf(*verdict_.failed_check))});
  }

  const Verdict& verdict_;
  const TextOptions& options_;
  Page page_;
  std::vector<std::string> notes_;
};

}  // namespace

std::string ToText(const Verdict& verdict, const TextOptions& options) {
  return Writer(verdict, options).Write();
}

}  // namespace opscope::reader
