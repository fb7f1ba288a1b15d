#include "reader/report/failure_text.h"

#include "absl/strings/str_cat.h"
#include "reader/report/phrases.h"
#include "reader/words.h"
#include "runtime/core/format/text.h"
#include "runtime/core/frames/render.h"

namespace opscope::reader {
namespace {

constexpr size_t kLongErrorName = 200;

Row RowOf(const Sighting& sighting) {
  Row row = {"op " + Grouped(sighting.op.ordinal + 1),
             OpName(sighting.op),
             "",
             "",
             {PlaceOf(sighting, false), Style::kPlace}};
  if (sighting.op.outputs.empty()) return row;
  const Value& value = sighting.value();
  row[2] = TypeOf(value);
  row[3] = value.not_finite() ? Span(CountsOf(value), Style::kError) : Span(RangeOf(value));
  return row;
}

}  // namespace

std::string NameOf(const Failure& failure) {
  if (failure.exited) return failure.chain.front().type;
  return (failure.signal != 0 ? "fatal signal " : "uncaught ") + failure.chain.front().type;
}

void WriteFailure(const Verdict& verdict, const TextOptions& options, Page& page) {
  const Failure& failure = *verdict.failure;
  std::string heading = ": " + format::Shortened(NameOf(failure), kLongErrorName);
  if (verdict.ranked) {
    absl::StrAppend(&heading, " on rank ", failure.rank);
  } else if (verdict.processes > 1) {
    absl::StrAppend(&heading, " in process ", failure.pid);
  }
  if (!verdict.faults.empty()) page.Line();
  page.Line({{"fault", Style::kError}, {heading, Style::kBold}});
  if (const std::optional<frames::Frame>& place = failure.place) {
    page.Line({{"  --> ", Style::kGutter},
               {frames::Location(*place), Style::kPlace},
               place->function.empty()
                   ? ""
                   : " in " + format::Shortened(place->function, kLongErrorName)});
  }

  const auto source_line = [&](const frames::Frame& frame) {
    const auto found = failure.source.find({frame.file, frame.line});
    return found != failure.source.end() ? found->second : "";
  };
  // After a return from main(), the stack holds nothing of the program.
  if (failure.exited ? failure.place.has_value() : options.failure_traceback) {
    page.Line();
    page.Verbatim(frames::RenderErrors(
        failure.chain, failure.rules, failure.signal != 0 ? frames::Mode::kFull : options.traceback,
        {.colour = options.colour, .source_line = source_line}));
  }
  if (failure.last_ops.empty()) return;
  std::vector<Row> rows;
  rows.reserve(failure.last_ops.size());
  for (const Sighting& op : failure.last_ops) rows.push_back(RowOf(op));
  page.Section("The last ops before it:");
  page.Table(rows);
}

}  // namespace opscope::reader
