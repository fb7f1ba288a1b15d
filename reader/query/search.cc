#include "reader/query/search.h"

namespace opscope::reader {
namespace {

constexpr size_t kRowsPerClockReading = 512;
constexpr size_t kMaxPoints = 512;

// Returns the position that it reached.
template <typename Visit>
size_t Walk(OpTable& table, size_t position, Deadline deadline, Visit visit) {
  OpCursor row(table);
  while (position < table.size()) {
    row.Seek(position++);
    visit(row);
    if (position % kRowsPerClockReading == 0 && Deadline::clock::now() > deadline) break;
  }
  return position;
}

void Join(Magnitudes::Point& point, const Magnitudes::Point& later) {
  point.ops += later.ops;
  point.last_step = later.last_step;
  if (later.high > point.high) {
    point.high = later.high;
    point.peak = later.peak;
  }
  if (later.low && (!point.low || later.low < point.low)) point.low = later.low;
  if (!point.not_finite) point.not_finite = later.not_finite;
}

void Add(Magnitudes::Series& series, const Magnitudes::Point& point, bool whole_steps) {
  std::vector<Magnitudes::Point>& points = series.points;
  if (!points.empty() && (points.back().ops < series.ops_per_point ||
                          (whole_steps && points.back().last_step == point.last_step))) {
    return Join(points.back(), point);
  }
  if (points.size() == kMaxPoints) {
    for (size_t i = 0; i < kMaxPoints / 2; ++i) {
      points[i] = points[2 * i];
      Join(points[i], points[2 * i + 1]);
    }
    points.resize(kMaxPoints / 2);
    series.ops_per_point = points.back().ops;
  }
  points.push_back(point);
}

}  // namespace

void Search::Advance(OpTable& table, Deadline deadline) {
  Walk(table, matches_.size(), deadline,
       [&](OpCursor& row) { matches_.Append(matcher_.Matches(row)); });
}

void Magnitudes::Advance(OpTable& table, Deadline deadline) {
  tested_ = Walk(table, tested_, deadline, [&](OpCursor& row) {
    const bool gradient = by_ == By::kGradient;
    if ((gradient && (row.entry().traits & kBackward) == 0) || !matcher_.Matches(row)) return;
    const Sample sample = {row.position(), row.entry().id, row.op().step, row.entry().end_time};
    const std::optional<double> magnitude = row.totals().absmax();
    const bool not_finite = (row.entry().traits & kNotFinite) != 0;
    const std::string& name = by_ == By::kModule ? row.op().module : row.site().type;
    Add(series_[gradient ? "backward ops" : name],
        {1, sample, magnitude, magnitude, not_finite ? std::optional(sample) : std::nullopt,
         sample.step},
        gradient);
  });
}

}  // namespace opscope::reader
