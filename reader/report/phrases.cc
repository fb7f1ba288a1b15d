#include "reader/report/phrases.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "reader/words.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/format/text.h"
#include "runtime/core/frames/names.h"
#include "runtime/core/frames/render.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

constexpr size_t kLongName = 120;

const char* NameOf(pb::Sink sink) {
  switch (sink) {
    case pb::SINK_CHECK:
      return "the check";
    case pb::SINK_LOSS:
      return "the loss";
    case pb::SINK_PARAMETER:
      return "the parameter";
    case pb::SINK_OPTIMIZER_STATE:
      return "the optimizer's state";
    case pb::SINK_BUFFER:
      return "the buffer";
    default:
      return "a value that must be finite";
  }
}

std::string Quoted(const std::string& label) {
  return label.empty() ? "" : absl::StrCat(" \"", format::Shortened(label, kLongName), "\"");
}

void AppendNumber(double number, std::string& text) {
  std::array<char, 16> digits{};
  const auto end =
      std::to_chars(digits.begin(), digits.end(), number + 0.0, std::chars_format::general, 4);
  text.append(digits.data(), end.ptr);
}

void AppendType(const Value& value, std::string& text) {
  constexpr size_t kAxesShown = 24;
  const bool typed = value.dtype != DType::kUnknown;
  if (typed) text += format::InfoOf(value.dtype).name;
  if (!value.shape) {
    if (value.size) text.append(typed ? ", " : "").append(Count(*value.size, "element"));
    return;
  }
  const std::vector<int64_t>& shape = *value.shape;
  for (size_t axis = 0; axis < std::min(shape.size(), kAxesShown); ++axis) {
    text.append(axis == 0 ? "[" : ", ").append(std::to_string(shape[axis]));
  }
  if (!shape.empty()) text += shape.size() > kAxesShown ? ", ...]" : "]";
}

void AppendRange(const Value& value, std::string& text) {
  if (!value.range) return;
  const auto& [min, max, mean] = *value.range;
  if (min == max && value.size != 1 && !value.not_finite()) text += "all ";
  AppendNumber(min, text);
  if (min == max) return;
  AppendNumber(max, text += " to ");
  AppendNumber(mean, text += ", mean ");
}

std::string SamplesIn(const Batch& batch) {
  constexpr size_t kShown = 32;
  const std::span<const int64_t> all = batch.culprits.empty() ? batch.samples : batch.culprits;
  const char* start = all.size() == 1 ? "the bad row is sample " : "the bad rows are samples ";
  return absl::StrCat(
      batch.culprits.empty() ? "its batch holds samples " : start,
      absl::StrJoin(all.first(std::min(all.size(), kShown)), ", "),
      all.size() > kShown ? absl::StrCat(" and ", all.size() - kShown, " more") : "",
      " of the data set");
}

}  // namespace

const char* NameOf(State state) {
  if (state == State::kRunning) return "running";
  return state == State::kKilled ? "killed" : "finished";
}

const char* NameOf(Outcome outcome) {
  if (outcome == Outcome::kFault) return "fault";
  return outcome == Outcome::kHealthy ? "healthy" : "unknown";
}

const char* NameOf(pb::Birth birth) {
  if (birth == pb::BIRTH_LITERAL) return "literal";
  return birth == pb::BIRTH_OUTSIDE ? "outside" : "computed";
}

const char* NameOf(judge::Fate harm) {
  if (harm == judge::Fate::kState) return "state";
  return harm == judge::Fate::kStop ? "stop" : "result";
}

std::string Number(double number) {
  std::string text;
  AppendNumber(number, text);
  return text;
}

std::string KindOf(const Value& value) {
  const bool inf = (value.neg_inf | value.pos_inf) != 0;
  if (value.nan != 0) return inf ? "NaN and Inf" : "NaN";
  if (!inf) return "NaN or Inf";
  if (value.neg_inf == 0) return "+Inf";
  return value.pos_inf == 0 ? "-Inf" : "Inf";
}

std::string TypeOf(const Value& value) {
  std::string text;
  AppendType(value, text);
  return text;
}

std::string CountsOf(const Value& value) {
  if (!value.not_finite()) return "";
  std::vector<std::string> parts;
  if (value.nan != 0) parts.push_back(Grouped(value.nan) + " NaN");
  if (value.neg_inf != 0) parts.push_back(Grouped(value.neg_inf) + " -Inf");
  if (value.pos_inf != 0) parts.push_back(Grouped(value.pos_inf) + " +Inf");
  return parts.empty() || value.size == 1 ? KindOf(value) : absl::StrJoin(parts, ", ");
}

std::string RangeOf(const Value& value) {
  std::string text;
  AppendRange(value, text);
  return text;
}

void AppendTypeAndHealth(const Value& value, std::string& text) {
  AppendType(value, text);
  if (value.not_finite()) text.append(", ").append(CountsOf(value));
  if (value.range) AppendRange(value, text += ", ");
}

Span HealthOf(const Value& value) {
  const std::string range = RangeOf(value);
  if (value.not_finite()) {
    return {CountsOf(value) + (range.empty() ? "" : "; the rest " + range), Style::kError};
  }
  if (value.health == Health::kUnknown) return {"not seen", Style::kDim};
  return range.empty() ? "finite" : range;
}

std::string OpName(const Op& op) {
  return format::Shortened(op.type, kLongName) + Quoted(op.node.empty() ? op.label : op.node);
}

std::string PlaceOf(const Sighting& sighting, bool whole_path) {
  if (!sighting.place) return "(no frame of your own code)";
  frames::Frame frame = *sighting.place;
  if (!whole_path) {
    frame.file = std::string(frames::BaseName(frame.file));
    frame.module = std::string(frames::BaseName(frame.module));
  }
  return frames::Location(frame);
}

std::string ElementOf(const Origin& origin) {
  if (!origin.element) return "";
  const auto& [index, operands] = *origin.element;
  const std::string place =
      index.empty() ? "" : absl::StrCat("at [", absl::StrJoin(index, ", "), "]");
  if (std::ranges::none_of(operands, [](const auto& one) { return one.has_value(); })) return place;
  const std::string numbers = absl::StrJoin(operands, ", ", [](std::string* out, const auto& one) {
    *out += !one ? "?" : Number(one->real());
    if (one && one->imag() != 0) absl::StrAppendFormat(out, "%+.4gi", one->imag());
  });
  const std::string& type = origin.birth.op.type;
  return absl::StrCat(format::Shortened(type.substr(type.rfind(':') + 1), kLongName), "(", numbers,
                      place.empty() ? ")" : ") ", place);
}

std::string InnerPlaceOf(frames::Frame frame) {
  constexpr std::string_view kPackages = "-packages/";
  if (const size_t at = frame.file.rfind(kPackages); at != std::string::npos) {
    frame.file.erase(0, at + kPackages.size());
  }
  return frames::Location(frame);
}

std::string SinkOf(const Sighting& symptom) {
  return absl::StrCat("reached ", NameOf(symptom.value().sink), Quoted(symptom.op.label));
}

std::string SymptomOf(const Fault& fault, State state) {
  const Sighting& symptom = fault.way.back();
  const pb::Sink sink = symptom.value().sink;
  const auto has = [&](internal::OpFlag flag) { return (symptom.op.flags & flag) != 0; };
  const bool running = state == State::kRunning;
  std::string text = "was printed, plotted or saved";
  if (sink != pb::SINK_NONE && sink < pb::SINK_RESULT) {
    text = SinkOf(symptom);
  } else if (has(internal::kOpRaised)) {
    text = "made " + OpName(symptom.op) + " raise";
  } else if (fault.harm == judge::Fate::kStop) {
    const bool inferred = has(internal::kOpTrapped) && sink != pb::SINK_RESULT;
    return inferred ? "probably ended the program (inferred: traps saw it last)"
                    : "ended the program";
  } else if (fault.harm == judge::Fate::kState) {
    text = running ? "is going round a loop" : "went round a loop and never left it";
  } else if (has(internal::kOpFindsOverflow)) {
    text = "made the loss scaler skip a step, and is no overflow";
  } else if (sink == pb::SINK_TAKEN) {
    text = "was taken out by " + OpName(symptom.op);
  } else if (sink == pb::SINK_NONE && has(internal::kOpUnfollowed)) {
    text = running ? "is in the program's latest result" : "is in the program's last result";
  }
  return fault.ended_program ? text + ", and ended the program" : text;
}

static bool IsFromOutside(const Sighting& birth) {
  return birth.lineage().birth() == pb::BIRTH_OUTSIDE &&
         (birth.op.flags & internal::kOpUnrecorded) == 0;
}

static std::string BirthOf(const Sighting& birth) {
  const bool backward = (birth.op.flags & internal::kOpBackward) != 0;
  return absl::StrCat(KindOf(birth.value()), IsFromOutside(birth) ? " first seen in " : " born in ",
                      backward ? "the backward pass, in " : "");
}

std::string HeadlineOf(const Verdict& verdict) {
  if (const Fault* fault = verdict.fault()) {
    if (fault->origin) return BirthOf(fault->origin->birth);
    return absl::StrCat(KindOf(fault->way.back().value()), " ", SymptomOf(*fault, verdict.state),
                        "; the op that bore it is not in the recording");
  }
  if (verdict.outcome != Outcome::kHealthy) return verdict.why_unknown;
  const bool none = verdict.harmless.empty() && verdict.suspects.empty();
  const std::string processes =
      (verdict.trapped ? " in " : " of ") + Count(verdict.processes, "process");
  const std::string ops = verdict.watched ? "any op" : Count(verdict.ops_recorded, "op");
  return absl::StrCat(none ? "no NaN or Inf " : "no fault ",
                      verdict.trapped ? "under traps" : "in " + ops,
                      verdict.processes > 1 ? processes : "");
}

std::vector<std::string> RemarksOnLine(const Op& op) {
  if (!op.node.empty()) return {"the line is the one that added this op to its graph"};
  if ((op.flags & internal::kOpBackward) == 0) return {};
  return {"the line is that of the forward op whose gradient this is"};
}

std::vector<std::string> RemarksOn(const Fault& fault, State state) {
  if (!fault.origin) return {};
  const Origin& origin = *fault.origin;
  const Sighting& birth = origin.birth;
  const bool outside = IsFromOutside(birth);
  const bool unrecorded = (birth.op.flags & internal::kOpUnrecorded) != 0;
  // As a constant is in TensorFlow's dumps. Our runtime knows even an input that was overwritten.
  const auto is_unseen = [](const Value& value) {
    return value.health == Health::kUnknown && !value.size;
  };
  std::vector<std::string> remarks;
  const auto remark = [&](std::string text) { remarks.push_back(std::move(text)); };
  if (const std::string element = ElementOf(origin); !element.empty()) {
    remark("the first such element is " + element);
  }
  if (origin.batch) remark(SamplesIn(*origin.batch));
  if (outside) remark("an input held it already: it comes from data, or from unrecorded code");
  if (unrecorded) remark("this line allocated the array, and compiled code or a file filled it");
  if (!outside && std::ranges::any_of(birth.op.inputs, is_unseen)) {
    remark("an input was not seen, and may have held it already");
  }
  std::ranges::for_each(RemarksOnLine(birth.op), remark);
  if ((birth.op.flags & internal::kOpOpaque) != 0) {
    remark("this op stands for many that could not be seen one by one");
  }
  if ((birth.op.flags & internal::kOpStandsForOthers) != 0) {
    remark("the instruction bore many: the stack and the values are those of an earlier one");
  }
  if (birth.place && birth.place->line == 0) remark("build with -g to get the file and the line");
  const bool turned = fault.way.front().value().only_inf() && fault.way.back().value().nan != 0;
  remark(absl::StrCat("it ", turned ? "became a NaN that " : "", SymptomOf(fault, state)));
  return remarks;
}

}  // namespace opscope::reader
