#include "reader/export/chrome_trace.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/str_cat.h"
#include "reader/profile/modules.h"
#include "reader/profile/regions.h"
#include "reader/query/op_table.h"
#include "reader/report/json_writer.h"
#include "reader/report/phrases.h"
#include "reader/store/progress.h"
#include "runtime/core/frames/render.h"

namespace opscope::exports {
namespace {

using reader::JsonWriter;

// Ops come in the order of their ends and are written in that of their starts. Those that span more
// than this many others are found beforehand, and the rest pass through a window.
constexpr size_t kWindow = 1024;

struct Slice {
  enum Kind : uint8_t { kRegion, kModule, kOp, kInstant };

  uint64_t start;  // Nanoseconds since the run began.
  uint64_t end;
  uint64_t subject;  // A region's path, a module's depth, or an op's position.
  uint32_t thread;
  Kind kind;
  const std::string* name = nullptr;  // Of a region or a module, as JSON.

  // Of two that start together, the longer is the outer.
  bool operator<(const Slice& other) const {
    return std::tie(start, other.end, kind, subject) <
           std::tie(other.start, end, other.kind, other.subject);
  }
};

// The slices of a track must nest, or Perfetto drops them.
class Track {
 public:
  explicit Track(int id) : id_(id) {}

  int id() const { return id_; }

  // Takes slices by their start. Mends an overlap that rounding made, and refuses a true one.
  bool Place(Slice& wanted) {
    Slice slice = wanted;
    slice.start = std::max(slice.start, last_start_);
    slice.end = std::max(slice.end, slice.start);
    for (; !open_ends_.empty(); open_ends_.pop_back()) {
      const uint64_t outer_end = open_ends_.back();
      if (outer_end <= slice.start) continue;
      if (slice.end <= outer_end) break;
      const uint64_t inside = outer_end - slice.start;
      const uint64_t outside = slice.end - outer_end;
      if (std::min(inside, outside) > profile::kWallTimeSlackNs) return false;
      if (outside <= inside) {
        slice.end = outer_end;
        break;
      }
      slice.start = outer_end;
    }
    open_ends_.push_back(slice.end);
    last_start_ = slice.start;
    wanted = slice;
    return true;
  }

 private:
  int id_;
  uint64_t last_start_ = 0;
  std::vector<uint64_t> open_ends_;
};

// Events are too many for a JsonWriter each. Whatever is the user's text has passed through one.
template <typename... Part>
void Append(std::string& text, const Part&... parts) {
  const auto append = [&]<typename T>(const T& part) {
    if constexpr (std::is_integral_v<T>) {
      std::array<char, 24> digits;  // NOLINT: filled as far as it is used.
      text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), part).ptr);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
}

void AppendMicroseconds(std::string& text, uint64_t ns) {
  Append(text, ns / 1000, 1000 + ns % 1000);
  text[text.size() - 4] = '.';
}

// The modules that a thread's ops are in, from the first such op to the last.
class OpenModules {
 public:
  void Add(const Slice& op, const std::vector<const std::string*>& path,
           std::vector<Slice>& ended) {
    size_t kept = 0;
    while (kept < std::min(path.size(), open_.size()) && open_[kept].name == path[kept]) ++kept;
    for (; open_.size() > kept; open_.pop_back()) ended.push_back(open_.back());
    for (Slice& module : open_) module.end = op.end;
    for (; kept < path.size(); ++kept) {
      open_.push_back({op.start, op.end, kept, op.thread, Slice::kModule, path[kept]});
    }
  }

 private:
  std::vector<Slice> open_;
};

class TraceWriter {
 public:
  TraceWriter(double start_time, bool with_modules, absl::FunctionRef<void(std::string_view)> write)
      : start_time_(start_time), with_modules_(with_modules), write_(write) {}

  void Add(const reader::Process& process) {
    reader::OpTable table(process);
    reader::OpCursor row(table);
    process_ = ++last_id_;
    tracks_.clear();
    openings_.assign(table.timeline().site_count(), {});
    const pb::Process& about = process.metadata().process();
    const std::string place = absl::StrCat(about.host(), ", pid ", about.pid());
    Name("process_name", process_,
         about.has_rank() ? absl::StrCat("rank ", about.rank(), " (", place, ")") : place);

    const std::vector<Slice> long_slices = LongSlicesOf(row);
    auto next_long = long_slices.begin();
    reader::OpCursor long_row(table);
    std::vector<Slice> window;
    std::vector<std::string> texts(4 * kWindow);  // By position.
    const auto write_before = [&](const Slice& limit) {
      for (; next_long != long_slices.end() && *next_long < limit; ++next_long) {
        std::string text;
        if (next_long->name == nullptr) long_row.Seek(next_long->subject);
        next_long->name == nullptr ? Describe(long_row, text) : Describe(*next_long, text);
        Write(*next_long, text);
      }
    };
    reader::Progress progress("Writing", table.size());
    for (size_t position = 0; position < table.size();) {
      for (const size_t end = std::min(position + kWindow, table.size()); position < end;
           ++position) {
        progress.Reach(position);
        row.Seek(position);
        if (const Slice slice = SliceOf(row); !IsLong(slice, table)) {
          Describe(row, texts[position % texts.size()]);
          window.push_back(slice);
        }
      }
      std::sort(window.begin(), window.end());
      const uint64_t horizon = position < table.size() ? HorizonAt(position, table) : UINT64_MAX;
      // Where clocks have jumped, an op must not wait until its text is overwritten.
      const auto is_due = [&](const Slice& slice) {
        return slice.start < horizon || slice.subject + 2 * kWindow < position;
      };
      const auto due_end = std::find_if(window.rbegin(), window.rend(), is_due).base();
      std::for_each(window.begin(), due_end, [&](const Slice& slice) {
        write_before(slice);
        Write(slice, texts[slice.subject % texts.size()]);
      });
      window.erase(window.begin(), due_end);
    }
    write_before({UINT64_MAX});
    write_(std::exchange(out_, {}));
  }

 private:
  Slice Timed(double wall_time, uint64_t duration_ns, Slice slice) const {
    slice.start = profile::NsBetween(start_time_, wall_time);
    slice.end = slice.start + std::min<uint64_t>(duration_ns, 1e18);
    return slice;
  }

  Slice SliceOf(reader::OpCursor& row) const {
    const reader::Op& op = row.op();
    const Slice::Kind kind = op.duration_ns ? Slice::kOp : Slice::kInstant;
    return Timed(op.wall_time, op.duration_ns.value_or(0),
                 {.subject = row.position(), .thread = op.thread, .kind = kind});
  }

  uint64_t HorizonAt(size_t position, const reader::OpTable& table) const {
    if (position < kWindow) return 0;
    return profile::NsBetween(start_time_, table.timeline().EntryAt(position - kWindow).end_time);
  }

  bool IsLong(const Slice& op, const reader::OpTable& table) const {
    return op.start < HorizonAt(op.subject, table);
  }

  // With the regions and modules, in order.
  std::vector<Slice> LongSlicesOf(reader::OpCursor& row) {
    const reader::Process& process = row.table().process();
    std::vector<Slice> slices;
    reader::RecordFile(process.file(format::kRegions)).Scan([&](uint64_t, std::string_view bytes) {
      const std::optional<profile::RegionRecord> region = profile::ParseRegion(bytes);
      if (!region) return false;
      const auto path = process.metadata().regions.find(region->region);
      const bool named = path != process.metadata().regions.end();
      slices.push_back(Timed(region->wall_time, region->duration_ns,
                             {.subject = region->region,
                              .thread = region->thread,
                              .kind = Slice::kRegion,
                              .name = &Quoted(named ? path->second.name() : "?")}));
      return true;
    });
    std::map<uint32_t, OpenModules> modules;
    reader::Progress progress("Reading", row.table().size());
    for (size_t position = 0; position < row.table().size(); ++position) {
      progress.Reach(position);
      row.Seek(position);
      const uint64_t longest =
          (uint64_t{1} << row.entry().duration_bits) + profile::kWallTimeSlackNs;
      if (!with_modules_ && profile::NsBetween(start_time_, row.entry().end_time) >=
                                HorizonAt(position, row.table()) + longest)
        continue;
      const Slice op = SliceOf(row);
      if (IsLong(op, row.table())) slices.push_back(op);
      if (!with_modules_) continue;
      std::vector<const std::string*> path;
      for (const std::string& name : profile::ModulePath(row.op().flags, row.op().module)) {
        path.push_back(&Quoted(name));
      }
      modules[op.thread].Add(op, path, slices);
    }
    for (auto& [thread, open] : modules) open.Add({}, {}, slices);
    std::sort(slices.begin(), slices.end());
    return slices;
  }

  const std::string& Quoted(const std::string& text) {
    const auto [entry, is_new] = quoted_.try_emplace(text);
    if (is_new) {
      JsonWriter json;
      json.Value(text);
      entry->second = json.Take();
    }
    return entry->second;
  }

  static void Describe(const Slice& slice, std::string& text) {
    text = slice.kind == Slice::kRegion ? R"("cat":"region")" : R"("cat":"module")";
    Append(text, R"(,"name":)", *slice.name);
  }

  void Describe(reader::OpCursor& row, std::string& text) {
    const reader::Op& op = row.op();
    std::string& opening = openings_[row.table().timeline().SiteAt(row.position())];
    const auto key = [](std::string& to, const char* name) {
      Append(to, to.back() == '{' ? "\"" : ",\"", name, "\":");
    };
    const auto field = [&](std::string& to, const char* name, const std::string& value) {
      if (value.empty()) return;
      key(to, name);
      to += Quoted(value);
    };
    if (opening.empty()) {
      Append(opening, R"("cat":)", op.node.empty() ? R"("op")" : R"("node")", R"(,"name":)",
             Quoted(op.node.empty() ? op.type : op.node), R"(,"args":{)");
      if (const auto& place = row.site().place) field(opening, "source", frames::Location(*place));
      if (!op.node.empty()) field(opening, "op", op.type);
    }
    text = opening;
    field(text, "label", op.label);
    field(text, "module", op.module);
    if (op.step != 0) {
      key(text, "step");
      Append(text, op.step);
    }
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      Append(text, text.back() == '{' ? "" : ",", "\"output ", i, "\":\"");
      reader::AppendTypeAndHealth(op.outputs[i], text);
      text += '"';
    }
    text += '}';
  }

  int Place(Slice& slice) {
    std::vector<Track>& tracks = tracks_[slice.thread];
    for (Track& track : tracks) {
      if (track.Place(slice)) return track.id();
    }
    Name("thread_name", ++last_id_,
         absl::StrCat("thread ", slice.thread, tracks.empty() ? "" : ", overlapping"));
    tracks.emplace_back(last_id_).Place(slice);
    return last_id_;
  }

  void Write(Slice slice, const std::string& description) {
    constexpr size_t kPieceBytes = 128 << 10;
    Begin(Place(slice));
    out_ += R"(,"ts":)";
    AppendMicroseconds(out_, slice.start);
    out_ += slice.kind == Slice::kInstant ? R"(,"ph":"i","s":"t")" : R"(,"ph":"X","dur":)";
    if (slice.kind != Slice::kInstant) AppendMicroseconds(out_, slice.end - slice.start);
    Append(out_, ",", description, "}");
    if (out_.size() < kPieceBytes) return;
    write_(out_);
    out_.clear();
  }

  void Name(const char* what, int id, const std::string& name) {
    Begin(id);
    Append(out_, R"(,"ph":"M","name":")", what, R"(","args":{"name":)", Quoted(name), "}}");
  }

  void Begin(int track) {
    Append(out_, std::exchange(separator_, ",\n"), R"({"pid":)", process_, R"(,"tid":)", track);
  }

  double start_time_;
  bool with_modules_;
  absl::FunctionRef<void(std::string_view)> write_;
  std::string out_;
  std::string_view separator_ = "\n";
  absl::node_hash_map<std::string, std::string> quoted_;
  // Real pids may repeat across machines, so processes and tracks are numbered in one series.
  int last_id_ = 0;

  // Of the process that is being added.
  int process_ = 0;
  std::map<uint32_t, std::vector<Track>> tracks_;  // By thread.
  std::vector<std::string> openings_;              // By site.
};

}  // namespace

void WriteChromeTrace(const reader::Recording& recording, bool with_modules,
                      absl::FunctionRef<void(std::string_view)> write) {
  double start_time = HUGE_VAL;
  for (const auto& process : recording.processes()) {
    if (!process->metadata().has_header) continue;
    start_time = std::min(start_time, process->metadata().start_time);
  }
  write(R"({"displayTimeUnit": "ns", "traceEvents": [)");
  TraceWriter writer(start_time, with_modules, write);
  for (const auto& process : recording.processes()) writer.Add(*process);
  write("\n]}\n");
}

}  // namespace opscope::exports
