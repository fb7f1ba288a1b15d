#include "reader/report/failure_text.h"
#include "reader/report/json_writer.h"
#include "reader/report/phrases.h"
#include "reader/report/report.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/op_traits.h"

namespace opscope::reader {
namespace {

// Null unless it is `known`.
template <typename T>
std::optional<T> If(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

// `put(json, item)` writes the fields of one object.
template <typename T, typename Put>
void PutObjectOrNull(JsonWriter& json, std::string_view key, const std::optional<T>& item,
                     Put put) {
  if (!item) return json.Field(key, nullptr);
  json.Object(key, [&] { put(json, *item); });
}

template <typename Items, typename Put>
void PutObjects(JsonWriter& json, std::string_view key, const Items& items, Put put) {
  json.List(key, [&] {
    for (const auto& item : items) json.Object([&] { put(json, item); });
  });
}

void PutValue(JsonWriter& json, const Value& value) {
  const bool counted = value.health == Health::kFinite || value.nan != 0 || value.only_inf();
  const Range range = value.range.value_or(Range());
  json.Field("dtype", If(value.dtype != DType::kUnknown, format::InfoOf(value.dtype).name));
  json.Field("shape", value.shape);
  json.Field("finite", If(value.health != Health::kUnknown, !value.not_finite()));
  json.Field("nan", If(counted, value.nan));
  json.Field("neg_inf", If(counted, value.neg_inf));
  json.Field("pos_inf", If(counted, value.pos_inf));
  json.Field("min", If(value.range.has_value(), range.min));
  json.Field("max", If(value.range.has_value(), range.max));
  json.Field("mean", If(value.range.has_value(), range.mean));
}

void PutPlace(JsonWriter& json, const frames::Frame& frame) {
  json.FieldOrNull("file", frame.file);
  json.Field("line", If(frame.line > 0, frame.line));
  json.FieldOrNull("function", frame.function);
}

void PutSighting(JsonWriter& json, const Sighting& sighting) {
  const Op& op = sighting.op;
  const auto output = sighting.has_value() ? std::optional(sighting.value()) : std::nullopt;
  json.Field("op", op.type);
  PutPlace(json, sighting.place.value_or(frames::Frame{}));
  json.Field("rank", sighting.rank);
  json.Field("pid", If(sighting.pid != 0, sighting.pid));
  json.Field("step", op.step);
  json.FieldOrNull("module", op.module);
  json.FieldOrNull("region", sighting.region);
  json.FieldOrNull("label", op.node.empty() ? op.label : op.node);
  json.Field("backward", (op.flags & internal::kOpBackward) != 0);
  json.Field("inferred", output && output->lineage.inferred());
  PutObjectOrNull(json, "output", output, PutValue);
}

void PutStack(JsonWriter& json, const std::vector<frames::Frame>& stack,
              const frames::Rules& rules) {
  PutObjects(json, "stack", stack, [&](JsonWriter& row, const frames::Frame& frame) {
    PutPlace(row, frame);
    row.Field("internal", rules.IsInternal(frame));
  });
}

void PutSample(JsonWriter& json, const Sample& sample) {
  json.Field("executions_before", sample.executions_before);
  json.Field("step", sample.step);
  json.Field("min", sample.range.min);
  json.Field("max", sample.range.max);
}

void PutOrigin(JsonWriter& json, const Origin& origin) {
  PutSighting(json, origin.birth);
  json.Field("birth", NameOf(origin.birth.value().lineage.birth()));
  json.Field("index", origin.element ? std::optional(origin.element->index) : std::nullopt);
  const Batch batch = origin.batch.value_or(Batch());
  json.Field("sample", batch.culprits.empty() ? std::nullopt : std::optional(batch.culprits[0]));
  json.FieldOrNull("batch", batch.samples);
  PutObjectOrNull(json, "inner", origin.birth.inner, PutPlace);
  PutObjects(json, "inputs", origin.birth.op.inputs, PutValue);
  PutObjectOrNull(json, "cause", origin.cause, PutSighting);
  PutObjects(json, "growth", origin.growth, PutSample);
  PutStack(json, origin.stack, origin.rules);
}

void PutFailure(JsonWriter& json, const Failure& failure) {
  const auto put_error = [&](JsonWriter& row, const frames::Error& error) {
    row.FieldOrNull("type", error.type);
    row.FieldOrNull("message", error.message);
    PutStack(row, error.frames, failure.rules);
  };
  put_error(json, failure.chain.front());
  PutPlace(json, failure.place.value_or(frames::Frame{}));
  json.Field("signal", If(failure.signal != 0, failure.signal));
  json.Field("rank", failure.rank);
  json.Field("pid", failure.pid);
  PutObjects(json, "causes", std::span(failure.chain).subspan(1), put_error);
  PutObjects(json, "last_ops", failure.last_ops, PutSighting);
}

void PutHarmless(JsonWriter& json, const HarmlessBirth& birth) {
  PutSighting(json, birth.first);
  json.Field("times", birth.times);
}

void PutFault(JsonWriter& json, const Fault& fault) {
  PutObjectOrNull(json, "origin", fault.origin, PutOrigin);
  json.Field("harm", NameOf(fault.harm));
  json.Field("times", fault.times);
  json.Field("ended_program", fault.ended_program);
}

void PutWarning(JsonWriter& json, const Warning& warning) {
  constexpr std::array kKinds = {"suspect", "headroom", "underflow", "spike"};
  const Sighting& birth = warning.op;
  const frames::Frame place = birth.place.value_or(frames::Frame{});
  json.Field("kind", kKinds[static_cast<size_t>(warning.kind)]);
  json.Field("op", birth.op.type);
  json.FieldOrNull("file", place.file);
  json.Field("line", If(place.line > 0, place.line));
}

std::string ReasonOf(const Verdict& verdict) {
  if (const Fault* fault = verdict.fault()) return SymptomOf(*fault, verdict.state);
  return verdict.failure ? NameOf(*verdict.failure) : verdict.why_unknown;
}

void PutCounts(JsonWriter& json, const OpCounts& ops) {
  json.Field("ops_recorded", ops.recorded);
  json.Field("ops_kept", ops.kept);
  json.Field("ops_dropped", ops.dropped);
}

void PutProcess(JsonWriter& json, const ProcessInfo& process) {
  json.FieldOrNull("folder", process.folder);
  json.Field("rank", process.rank);
  json.Field("pid", If(process.pid != 0, process.pid));
  json.FieldOrNull("host", process.host);
  json.Field("state", NameOf(process.state));
  PutCounts(json, process.ops);
}

void PutDamage(JsonWriter& json, const DamagedFile& file) {
  const auto& [error, skipped_bytes, tail_bytes] = file.damage;
  json.FieldOrNull("file", file.path);
  json.Field("bytes_skipped", skipped_bytes + tail_bytes);
  json.Field("error", If(error != 0, std::generic_category().message(error)));
}

void PutNotes(JsonWriter& json, const std::vector<std::string>& notes) {
  json.List("notes", [&] {
    for (const std::string_view note : notes) json.Value(If(!note.empty(), note));
  });
}

}  // namespace

std::string ToJson(const Verdict& verdict) {
  const Fault none;
  const Fault& fault = verdict.faults.empty() ? none : verdict.faults.front();
  const auto symptom = fault.way.empty() ? verdict.failed_check : std::optional(fault.way.back());
  JsonWriter json;
  json.Object([&] {
    json.Field("verdict", NameOf(verdict.outcome));
    json.FieldOrNull("reason", ReasonOf(verdict));
    PutObjectOrNull(json, "origin", fault.origin, PutOrigin);
    PutObjectOrNull(json, "failure", verdict.failure, PutFailure);
    PutObjectOrNull(json, "symptom", symptom, PutSighting);
    PutObjects(json, "way", fault.way, PutSighting);
    PutObjects(json, "candidates", fault.candidates, PutSighting);
    PutObjects(json, "faults", verdict.faults, PutFault);
    std::vector<Warning> warnings = verdict.warnings;
    for (const Sighting& birth : verdict.suspects) warnings.push_back({judge::Omen::kNone, birth});
    PutObjects(json, "warnings", warnings, PutWarning);
    PutObjects(json, "harmless", verdict.harmless, PutHarmless);
    PutNotes(json, verdict.notes);
  });
  return json.Indented();
}

std::string ToJson(const Info& info) {
  JsonWriter json;
  json.Object([&] {
    json.Field("state", NameOf(info.state));
    json.Field("processes", info.processes.size());
    PutCounts(json, info.ops);
    json.FieldOrNull("folder", info.folder);
    json.FieldOrNull("mode", info.mode);
    json.Object("metadata", [&] {
      for (const auto& entry : info.metadata) {
        std::visit([&](const auto& value) { json.Field(entry.first, value); }, entry.second);
      }
    });
    PutObjects(json, "by_process", info.processes, PutProcess);
    PutObjects(json, "damage", info.damage, PutDamage);
    PutNotes(json, info.notes);
  });
  return json.Indented();
}

}  // namespace opscope::reader
