#include "reader/model/comparison.h"
#include "reader/report/json_writer.h"

namespace opscope::model {
namespace {

using reader::JsonWriter;

void AddValue(std::string_view key, const profile::Metadatum* datum, JsonWriter& json) {
  if (datum == nullptr) return json.Field(key, nullptr);
  std::visit([&](const auto& value) { json.Field(key, value); }, datum->value);
}

void AddRun(const Run& run, JsonWriter& json) {
  json.Field("path", run.path);
  json.Field("time", run.Seconds());
  json.FieldOrNull("verdict", run.tree.verdict);
  json.FieldOrNull("left_out", run.LeftOut());
  json.Object("metadata", [&] {
    for (const profile::Metadatum& datum : run.tree.metadata) AddValue(datum.key, &datum, json);
  });
  json.Field("notes", run.tree.notes);
}

void AddSlowdown(const Slowdown& slowdown, JsonWriter& json) {
  json.Field("region", slowdown.path.back());
  json.Field("path", slowdown.path);
  json.Field("new", slowdown.step.before == 0);
  json.Field("before", slowdown.step.before);
  json.Field("after", slowdown.step.after);
  json.Field("noise", slowdown.step.noise);
  json.Field("since", slowdown.since->path);
  json.Field("runs_before", slowdown.runs_before);
  json.Field("runs_after", slowdown.runs_after);
  json.Object("changed", [&] {
    for (const Change& change : slowdown.changes) {
      json.Object(change.key, [&] {
        AddValue("before", change.before, json);
        AddValue("after", change.after, json);
      });
    }
  });
}

}  // namespace

std::string ToJson(const Comparison& comparison, std::span<const std::string> errors) {
  JsonWriter json;
  const auto add_list = [&](std::string_view key, auto member, auto add) {
    json.List(key, [&] {
      for (const Group& group : comparison.groups) {
        for (const auto& item : group.*member) {
          json.Object([&] {
            add(item);
            json.Object("group", [&] {
              for (size_t i = 0; i < group.values.size(); ++i) {
                const auto& value = group.values[i];
                AddValue(comparison.query.group[i], value ? &*value : nullptr, json);
              }
            });
          });
        }
      }
    });
  };
  json.Object([&] {
    add_list("runs", &Group::runs, [&](const Run* run) { AddRun(*run, json); });
    add_list("slower", &Group::slower, [&](const Slowdown& each) { AddSlowdown(each, json); });
    json.Field("errors", errors);
  });
  return json.Take();
}

}  // namespace opscope::model
