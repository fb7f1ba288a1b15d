// Lists of ops, plots of them, and one op in full.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "reader/query/neighbours.h"
#include "reader/query/ops_text.h"
#include "reader/report/phrases.h"
#include "reader/store/source_text.h"
#include "reader/store/stacks.h"
#include "tools/viewer/server/page_json.h"

namespace opscope::server {
namespace {

using reader::JsonWriter;
using reader::OpCursor;

constexpr int64_t kMaxRows = 1000;
constexpr size_t kMaxValues = 200;  // Of an op's inputs, and of its outputs.

void AddSummary(OpCursor& row, JsonWriter& json) {
  const reader::Op& op = row.op();
  AddOp(op, row.site().place, json);
  json.Field("module", op.module);
  json.Field("duration", op.duration_ns
                             ? reader::DurationText(static_cast<double>(*op.duration_ns) / 1e9)
                             : "");
  json.Field("absmax", row.totals().absmax());
  json.Field("output_count", op.outputs.size());
  if (op.outputs.empty()) return;
  const auto worst = std::ranges::find_if(op.outputs, &reader::Value::not_finite);
  json.Object("value",
              [&] { AddValue(worst != op.outputs.end() ? *worst : op.outputs.front(), json); });
}

// A mistake in the condition is an answer, which the page shows as the user types.
std::string Mistake(const condition::SyntaxError& error) {
  JsonWriter json;
  json.Object([&] {
    json.Field("mistake", error.message);
    json.Field("character", error.character());
  });
  return json.Take();
}

std::string Ops(Request& request) {
  const std::string text = request.Text("where");
  condition::SyntaxError error;
  const std::optional<condition::Condition> where = condition::Condition::Parse(text, error);
  if (!where) return Mistake(error);
  ProcessView& view = request.process();
  const reader::BitList* matches = nullptr;
  if (!text.empty()) {
    reader::Search& search = view.searches.Get(text, [&] { return reader::Search(*where); });
    // Rows that are known already do not wait for the rest.
    if (request.Find("advance")) search.Advance(view.table, SliceEnd());
    matches = &search.matches();
  }
  const size_t total = matches != nullptr ? matches->ones() : view.table.size();
  const size_t begin =
      std::clamp<int64_t>(request.Integer("begin", 0), 0, static_cast<int64_t>(total));
  const size_t end =
      std::min(total, begin + std::clamp<int64_t>(request.Integer("count", 0), 0, kMaxRows));

  JsonWriter json;
  json.Object([&] {
    json.Field("total", total);
    json.Field("tested", matches != nullptr ? matches->size() : total);
    json.Field("size", view.table.size());
    // Where the op at this position is in the list, if it is.
    const auto position = static_cast<size_t>(request.Integer("locate", -1));
    if (matches == nullptr ? position < total
                           : position < matches->size() && (*matches)[position]) {
      json.Field("located", matches == nullptr ? position : matches->OnesBefore(position));
    }
    OpCursor row(view.table);
    json.List("rows", [&] {
      for (size_t index = begin; index < end; ++index) {
        row.Seek(matches != nullptr ? matches->PlaceOfOne(index) : index);
        json.Object([&] { AddSummary(row, json); });
      }
    });
  });
  return json.Take();
}

void AddSample(const reader::Magnitudes::Sample& sample, double start_time, JsonWriter& json) {
  json.Field("position", sample.position);
  json.Field("id", sample.id);
  json.Field("step", sample.step);
  json.Field("time", sample.time - start_time);
}

std::string Plot(Request& request) {
  const std::string text = request.Text("where");
  condition::SyntaxError error;
  const std::optional<condition::Condition> where = condition::Condition::Parse(text, error);
  if (!where) throw std::invalid_argument(error.OneLine());
  ProcessView& view = request.process();
  using By = reader::Magnitudes::By;
  const std::string name = request.Text("by");
  const By by = name == "module" ? By::kModule : (name == "gradient" ? By::kGradient : By::kType);
  reader::Magnitudes& plot =
      view.plots.Get(name + ' ' + text, [&] { return reader::Magnitudes(*where, by); });
  plot.Advance(view.table, SliceEnd());
  const double start_time = view.table.process().metadata().start_time;

  JsonWriter json;
  const auto add_point = [&](const reader::Magnitudes::Point& point) {
    AddSample(point.peak, start_time, json);
    json.Field("ops", point.ops);
    json.Field("low", by == By::kGradient ? point.high : point.low);
    json.Field("high", point.high);
    if (point.not_finite)
      json.Object("bad", [&] { AddSample(*point.not_finite, start_time, json); });
  };
  json.Object([&] {
    json.Field("tested", plot.tested());
    json.Field("size", view.table.size());
    json.List("series", [&] {
      for (const auto& named : plot.series()) {
        json.Object([&] {
          json.Field("name", named.first);
          json.List("points", [&] {
            for (const auto& point : named.second.points) json.Object([&] { add_point(point); });
          });
        });
      }
    });
  });
  return json.Take();
}

void AddPorts(const char* key, const std::vector<reader::Port>& ports, reader::OpTable& table,
              JsonWriter& json) {
  OpCursor row(table);
  json.List(key, [&] {
    for (size_t i = 0; i < std::min(ports.size(), kMaxValues); ++i) {
      json.Object([&] {
        AddValue(ports[i].value, json);
        json.List("links", [&] {
          for (const reader::Link& link : ports[i].links) {
            json.Object([&] {
              if (!link.position) return json.Field("name", link.name);
              row.Seek(*link.position);
              AddOp(row.op(), row.site().place, json);
            });
          }
        });
      });
    }
  });
}

std::string OneOp(Request& request) {
  reader::OpTable& table = request.process().table;
  const reader::Process& process = table.process();
  const size_t position = PositionOfOp(request);
  OpCursor row(table);
  row.Seek(position);
  const reader::Op& op = row.op();
  const reader::Neighbours neighbours = NeighboursOf(table, position, op);
  reader::SourceText sources(process);
  const auto code = [&](const frames::Frame& frame) { return sources.LineOf(frame); };

  JsonWriter json;
  json.Object([&] {
    AddSummary(row, json);
    json.Field("type", op.type);
    json.Field("position", position);
    json.Field("thread", op.thread);
    json.Field("time", op.wall_time - process.metadata().start_time);
    json.Field("region", process.metadata().RegionName(op.region));
    json.Field("remarks", reader::RemarksOnLine(op));
    const auto graph = process.graphs().by_id.find(op.graph_id);
    json.Field("graph", graph != process.graphs().by_id.end() ? graph->second.name : "");
    json.Field("input_count", neighbours.inputs.size());
    AddPorts("inputs", neighbours.inputs, table, json);
    AddPorts("outputs", neighbours.outputs, table, json);
    AddStack(StackOf(process, op.ref.file, op.site), table.rules(), code, json);
  });
  return json.Take();
}

constexpr auto kOpTable = std::to_array<Route>({{"ops", Ops}, {"op", OneOp}, {"plot", Plot}});

}  // namespace

const std::span<const Route> kOpRoutes = kOpTable;

}  // namespace opscope::server
