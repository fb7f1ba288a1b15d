#include <nlohmann/json.hpp>

#include "opscope/internal/recorder.h"
#include "reader/report/failure_text.h"
#include "reader/report/phrases.h"
#include "reader/report/report.h"
#include "runtime/format/dtypes.h"
#include "runtime/format/text.h"

namespace opscope::reader {
namespace {

using Json = nlohmann::ordered_json;

Json Text(std::string_view text) { return text.empty() ? Json() : Json(format::ToUtf8(text)); }

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Items, typename Convert>
Json List(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

// Escaping all but ASCII keeps control characters from a terminal.
std::string Dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json OfValue(const Value& value) {
  const bool counted = value.health == Health::kFinite || value.nan != 0 || value.only_inf();
  const auto count = [&](uint64_t number) { return counted ? Json(number) : Json(); };
  Json json;
  json["dtype"] = Text(value.dtype == DType::kUnknown ? "" : format::InfoOf(value.dtype).name);
  json["shape"] = OrNull(value.shape);
  json["finite"] = value.health == Health::kUnknown ? Json() : Json(!value.not_finite());
  json["nan"] = count(value.nan);
  json["neg_inf"] = count(value.neg_inf);
  json["pos_inf"] = count(value.pos_inf);
  json["min"] = value.range ? Json(value.range->min) : Json();
  json["max"] = value.range ? Json(value.range->max) : Json();
  json["mean"] = value.range ? Json(value.range->mean) : Json();
  return json;
}

void AddPlace(const frames::Frame& frame, Json& json) {
  json["file"] = Text(frame.file);
  json["line"] = frame.line > 0 ? Json(frame.line) : Json();
  json["function"] = Text(frame.function);
}

Json OfSighting(const Sighting& sighting) {
  const Op& op = sighting.op;
  Json json;
  json["op"] = format::ToUtf8(op.type);
  AddPlace(sighting.place.value_or(frames::Frame{}), json);
  json["rank"] = sighting.rank;
  json["pid"] = sighting.pid != 0 ? Json(sighting.pid) : Json();
  json["step"] = op.step;
  json["module"] = Text(op.module);
  json["region"] = Text(sighting.region);
  json["label"] = Text(op.node.empty() ? op.label : op.node);
  json["backward"] = (op.flags & internal::kOpBackward) != 0;
  json["inferred"] = !op.outputs.empty() && sighting.value().lineage.inferred();
  json["output"] = op.outputs.empty() ? Json() : OfValue(sighting.value());
  return json;
}

Json OfStack(const std::vector<frames::Frame>& stack, const frames::Rules& rules) {
  return List(stack, [&](const frames::Frame& frame) {
    Json row;
    AddPlace(frame, row);
    row["internal"] = rules.IsInternal(frame);
    return row;
  });
}

Json OfOrigin(const Origin& origin) {
  Json json = OfSighting(origin.birth);
  json["birth"] = NameOf(origin.birth.value().lineage.birth());
  json["inputs"] = List(origin.birth.op.inputs, OfValue);
  json["cause"] = origin.cause ? OfSighting(*origin.cause) : Json();
  json["growth"] = List(origin.growth, [](const Sample& sample) {
    Json row;
    row["executions_before"] = sample.executions_before;
    row["step"] = sample.step;
    row["min"] = sample.range.min;
    row["max"] = sample.range.max;
    return row;
  });
  json["stack"] = OfStack(origin.stack, origin.rules);
  return json;
}

Json OfFailure(const Failure& failure) {
  const auto of_error = [&](const frames::Error& error) {
    return Json{{"type", Text(error.type)},
                {"message", Text(error.message)},
                {"stack", OfStack(error.frames, failure.rules)}};
  };
  Json json = of_error(failure.chain.front());
  AddPlace(failure.place.value_or(frames::Frame{}), json);
  json["signal"] = failure.signal != 0 ? Json(failure.signal) : Json();
  json["rank"] = failure.rank;
  json["pid"] = failure.pid;
  json["causes"] = List(std::span(failure.chain).subspan(1), of_error);
  json["last_ops"] = List(failure.last_ops, OfSighting);
  return json;
}

Json OfSymptom(const Verdict& verdict) {
  if (verdict.fault) return OfSighting(verdict.fault->way.back());
  return verdict.failed_check ? OfSighting(*verdict.failed_check) : Json();
}

void AddCounts(const OpCounts& ops, Json& json) {
  json["ops_recorded"] = ops.recorded;
  json["ops_kept"] = ops.kept;
  json["ops_dropped"] = ops.dropped;
}

}  // namespace

std::string ToJson(const Verdict& verdict) {
  const Fault none;
  const Fault& fault = verdict.fault ? *verdict.fault : none;
  Json json;
  json["verdict"] = NameOf(verdict.outcome);
  json["reason"] = Text(verdict.fault ? SymptomOf(fault.kind, fault.way.back(), verdict.state)
                                      : verdict.why_unknown);
  if (verdict.failure && !verdict.fault) json["reason"] = Text(NameOf(*verdict.failure));
  json["origin"] = fault.origin ? OfOrigin(*fault.origin) : Json();
  json["failure"] = verdict.failure ? OfFailure(*verdict.failure) : Json();
  json["symptom"] = OfSymptom(verdict);
  json["way"] = List(fault.way, OfSighting);
  json["candidates"] = List(fault.candidates, OfSighting);
  json["harmless"] = List(verdict.harmless, [](const HarmlessBirth& birth) {
    Json row = OfSighting(birth.first);
    row["times"] = birth.times;
    return row;
  });
  json["notes"] = List(verdict.notes, Text);
  return Dump(json);
}

std::string ToJson(const Info& info) {
  Json json;
  json["state"] = NameOf(info.state);
  json["processes"] = info.processes.size();
  AddCounts(info.ops, json);
  json["folder"] = Text(info.folder);
  json["mode"] = Text(info.mode);
  json["metadata"] = Json::object();
  for (const auto& [key, value] : info.metadata) {
    json["metadata"][format::ToUtf8(key)] =
        std::visit([](const auto& v) { return Json(v); }, value);
  }
  json["by_process"] = List(info.processes, [](const ProcessInfo& process) {
    Json row;
    row["folder"] = Text(process.folder);
    row["rank"] = OrNull(process.rank);
    row["pid"] = process.pid != 0 ? Json(process.pid) : Json();
    row["host"] = Text(process.host);
    row["state"] = NameOf(process.state);
    AddCounts(process.ops, row);
    return row;
  });
  json["damage"] = List(info.damage, [](const DamagedFile& file) {
    Json row;
    row["file"] = Text(file.path);
    row["bytes_skipped"] = file.damage.skipped_bytes + file.damage.tail_bytes;
    row["error"] =
        Text(file.damage.error != 0 ? std::generic_category().message(file.damage.error) : "");
    return row;
  });
  json["notes"] = List(info.notes, Text);
  return Dump(json);
}

}  // namespace opscope::reader
