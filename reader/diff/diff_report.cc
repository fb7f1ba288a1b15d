#include <cmath>

#include "absl/strings/str_format.h"
#include "reader/diff/diff.h"
#include "reader/report/json_writer.h"
#include "reader/report/page.h"
#include "reader/report/phrases.h"
#include "reader/words.h"
#include "runtime/core/format/text.h"
#include "runtime/core/frames/names.h"
#include "runtime/core/frames/render.h"

namespace opscope::diff {
namespace {

using reader::Count;
using reader::Grouped;
using reader::JsonWriter;
using reader::Page;
using reader::Row;
using reader::Style;

constexpr std::array<const char*, 2> kNames = {"A", "B"};
constexpr size_t kLongLine = 160;

std::string_view VerdictOf(const Diff& diff) {
  if (diff.parting) return "different";
  return diff.why_unknown.empty() ? "same" : "unknown";
}

std::string_view BasisOf(const Diff& diff) {
  if (diff.by_values == 0) return diff.by_summaries == 0 ? "" : "summaries";
  return diff.by_summaries == 0 ? "values" : "values and summaries";
}

std::string PlaceOf(const Sighting& sighting, bool whole_path) {
  if (!sighting.place) return "(no frame of your own code)";
  frames::Frame frame = *sighting.place;
  if (!whole_path) frame.file = std::string(frames::BaseName(frame.file));
  return frames::Location(frame);
}

std::string SourceOf(const Sighting& sighting) {
  return format::Shortened(format::Trim(sighting.source), kLongLine);
}

std::string Brief(double number) { return absl::StrFormat("%.2g", number); }

std::string ContextOf(const Sighting& sighting, int rank) {
  const reader::Op& op = sighting.op;
  std::string text;
  if (!op.module.empty()) text += ", module " + op.module;
  if (!sighting.region.empty()) text += ", region " + sighting.region;
  if (op.step != 0) text += ", step " + std::to_string(op.step);
  if (rank != 0) text += ", rank " + std::to_string(rank);
  return text;
}

void WriteFirst(const Parting& parting, Page& page) {
  const Difference& first = parting.growth.front();
  const Sighting& b = first.sides[1];
  page.Line({{"different", Style::kError},
             parting.jump != 0 ? ": the error jumps at " : ": the runs part at ",
             {OpName(b.op), Style::kBold},
             ", ",
             {PlaceOf(b, false), Style::kPlace},
             ContextOf(b, parting.rank)});
  page.Line();
  for (size_t side = 0; side < 2; ++side) {
    const Sighting& sighting = first.sides[side];
    const bool named = sighting.place && !sighting.place->function.empty();
    page.Line({"  ",
               {kNames[side], Style::kBold},
               "  ",
               {PlaceOf(sighting, true), Style::kPlace},
               named ? " in " + format::Shortened(sighting.place->function, kLongLine) : ""});
    if (!sighting.source.empty()) page.Line({"       ", SourceOf(sighting)});
  }

  if (b.inner) {
    page.Line({"  inside a library: ", {reader::InnerPlaceOf(*b.inner), Style::kPlace}});
    page.Line({"       ", format::Shortened(format::Trim(b.inner_source), kLongLine)});
  }

  const Gap& gap = first.gap;
  std::string heading =
      b.op.outputs.size() > 1 ? "Output " + std::to_string(first.output) : "Output";
  if (first.output < b.op.outputs.size()) heading += ", " + TypeOf(b.op.outputs[first.output]);
  page.Section(heading + ": " + gap.what);
  std::vector<Row> rows = {{{"A", Style::kBold}, gap.TextOf(0)},
                           {{"B", Style::kBold}, gap.TextOf(1)}};
  if (std::isfinite(gap.absolute)) {
    rows.push_back({"off by " + Brief(gap.absolute) + ", which is " + Brief(gap.relative) +
                    " of the largest magnitude"});
  }
  if (parting.jump != 0) {
    rows.push_back({Grouped(std::lround(parting.jump)) +
                    " times what rounding and its inputs' errors explain"});
  }
  if (gap.elements > 1)
    rows.push_back({Grouped(gap.elements) + " numbers differ, and this one most"});
  page.Table(rows);
}

void WriteUnpaired(const Parting& parting, Page& page) {
  std::vector<Row> rows;
  for (size_t side = 0; side < 2; ++side) {
    for (const Sighting& sighting : parting.unpaired[side]) {
      rows.push_back({std::string("only in ") + kNames[side],
                      OpName(sighting.op),
                      {PlaceOf(sighting, false), Style::kPlace},
                      SourceOf(sighting)});
    }
  }
  if (rows.empty()) return;
  page.Section("Just before it");
  page.Table(rows);
}

void WriteGrowth(const Parting& parting, Page& page) {
  if (parting.growth.size() < 2) return;
  std::vector<Row> rows = {
      {{"ops later", Style::kDim}, {"relative", Style::kDim}, {"absolute", Style::kDim}}};
  for (const auto& [sides, output, gap, pairs_before] : parting.growth) {
    const bool measured = std::isfinite(gap.absolute);
    rows.push_back({Grouped(pairs_before - parting.growth.front().pairs_before),
                    measured ? Brief(gap.relative) : "-",
                    measured ? Brief(gap.absolute) : "-",
                    OpName(sides[1].op),
                    {PlaceOf(sides[1], false), Style::kPlace},
                    measured ? "" : gap.what + ": " + gap.TextOf(0) + " against " + gap.TextOf(1)});
  }
  page.Section("How it grows");
  page.Table(rows);
}

void WriteCounts(const Diff& diff, Page& page) {
  std::string basis = "by summaries (shape, min, max, mean, NaN and Inf)";
  if (diff.by_values != 0) {
    basis = "by values" + (diff.by_summaries == 0
                               ? ""
                               : " (" + Grouped(diff.by_summaries) + " of them by summaries only)");
  }
  page.Line();
  page.Line({"Compared ", Count(diff.by_values + diff.by_summaries, "op"), " ", basis,
             ", with rtol ", reader::Number(diff.tolerance.relative), " and atol ",
             reader::Number(diff.tolerance.absolute), "; ", Grouped(diff.differing), " differ."});
  std::vector<Row> rows;
  for (size_t side = 0; side < 2; ++side) {
    const uint64_t unpaired = diff.unpaired[side];
    rows.push_back({{kNames[side], Style::kBold},
                    diff.folders[side],
                    unpaired != 0 ? Count(unpaired, "op") + " without a partner" : ""});
  }
  page.Table(rows);
}

void PutSighting(JsonWriter& json, const Sighting& sighting) {
  const frames::Frame place = sighting.place.value_or(frames::Frame());
  json.Field("op", sighting.op.type);
  json.FieldOrNull("file", place.file);
  json.Field("line", place.line > 0 ? std::optional(place.line) : std::nullopt);
  json.FieldOrNull("function", place.function);
  json.FieldOrNull("source", sighting.source);
  json.FieldOrNull("label", sighting.op.label);
  json.FieldOrNull("node", sighting.op.node);
  json.FieldOrNull("module", sighting.op.module);
  json.FieldOrNull("region", sighting.region);
  json.Field("step", sighting.op.step);
}

void PutDifference(JsonWriter& json, const Difference& difference, const Parting& parting) {
  const Gap& gap = difference.gap;
  PutSighting(json, difference.sides[1]);
  json.Object("in_a", [&] { PutSighting(json, difference.sides[0]); });
  json.Field("rank", parting.rank);
  json.Field("ops_later", difference.pairs_before - parting.growth.front().pairs_before);
  json.Field("output", difference.output);
  json.Field("what", gap.what);
  json.Field("a", gap.TextOf(0));
  json.Field("b", gap.TextOf(1));
  json.Field("absolute", gap.absolute);
  json.Field("relative", gap.relative);
}

}  // namespace

std::string ToText(const Diff& diff, bool colour) {
  Page page(colour);
  if (diff.parting) {
    WriteFirst(*diff.parting, page);
    WriteUnpaired(*diff.parting, page);
    WriteGrowth(*diff.parting, page);
  } else if (VerdictOf(diff) == "same") {
    page.Line({{"same", Style::kGood}, ": the runs agree in every op"});
  } else {
    page.Line({{"unknown", Style::kWarning}, ": " + diff.why_unknown});
    if (const std::optional<Sighting>& op = diff.first_unpaired) {
      page.Section("The first op without a partner");
      page.Table({{OpName(op->op), {PlaceOf(*op, false), Style::kPlace}, SourceOf(*op)}});
    }
  }
  WriteCounts(diff, page);
  page.Notes(diff.notes);
  return page.text();
}

std::string ToJson(const Diff& diff) {
  JsonWriter json;
  const Parting parting = diff.parting.value_or(Parting());
  json.Object([&] {
    json.Field("verdict", VerdictOf(diff));
    json.FieldOrNull("reason", diff.parting ? "" : diff.why_unknown);
    json.Field("jump", parting.jump != 0 ? std::optional(parting.jump) : std::nullopt);
    json.Field("first", [&] {
      if (!diff.parting) return json.Value(nullptr);
      json.Object([&] { PutDifference(json, parting.growth.front(), parting); });
    });
    json.List("growth", [&] {
      for (const Difference& difference : parting.growth) {
        json.Object([&] { PutDifference(json, difference, parting); });
      }
    });
    json.FieldOrNull("compared_by", BasisOf(diff));
    json.Field("ops_compared", diff.by_values + diff.by_summaries);
    json.Field("ops_differing", diff.differing);
    json.Field("ops_only_in_a", diff.unpaired[0]);
    json.Field("ops_only_in_b", diff.unpaired[1]);
    json.Field("notes", diff.notes);
  });
  return json.Take() + '\n';
}

}  // namespace opscope::diff
