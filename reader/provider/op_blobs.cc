#include "reader/provider/op_blobs.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "reader/provider/graph_blobs.h"
#include "reader/query/tensors.h"
#include "reader/store/op.h"

namespace opscope::reader {
namespace {

using format::kExecution;
using format::kTraces;

constexpr std::string_view kAlertType = "InfNanAlert";
constexpr int64_t kAlertLimit = 1000;
constexpr uint64_t kMaxSummaryBytes = 1024;
// The clock's rate is corrected as a run goes on, which can move one record against another.
constexpr double kClockSlackSeconds = 0.01;

// Checks the range and writes it. Returns it with its end resolved.
BlobRange WriteRange(BlobRange range, int64_t total, JsonWriter& json) {
  const auto& [begin, end] = range;
  if (begin < 0) throw std::invalid_argument(absl::StrCat("Invalid begin index (", begin, ")"));
  if (end > total)
    throw std::invalid_argument(absl::StrCat("end index (", end, ") out of bounds (", total, ")"));
  if (end >= 0 && end < begin) {
    throw std::invalid_argument(
        absl::StrCat("end index (", end, ") is less than begin index (", begin, ")"));
  }
  if (end < 0) range.end = total;
  json.Field("begin", begin);
  json.Field("end", end);
  return range;
}

void WriteOps(BlobRange range, int64_t total, Detail detail, const char* key, JsonWriter& json,
              absl::FunctionRef<void(int64_t index)> fields) {
  json.Object([&] {
    const int64_t begin = range.begin;
    int64_t end = WriteRange(range, total, json).end;
    if (detail == Detail::kDigest) json.Field("num_digests", total);
    if (detail == Detail::kData && end == 0) end = total;  // As TensorBoard has it.
    if (end - begin > kMaxOpsInBlob) {
      throw std::invalid_argument(absl::StrCat("A blob holds at most ", kMaxOpsInBlob, " ops, not ",
                                               end - begin, "; ask for a shorter range"));
    }
    json.List(key, [&] {
      for (int64_t index = begin; index < end; ++index) json.Object([&] { fields(index); });
    });
  });
}

const pb::DebugEvent& Read(OpReader& reader, format::File file, int64_t index) {
  const pb::DebugEvent* event = reader.ReadEvent({file, static_cast<uint64_t>(index)});
  // One damaged record does not take the rest of its page with it.
  return event != nullptr ? *event : pb::DebugEvent::default_instance();
}

// The graph traces of all of a run's sets, one set after another.
class Traces {
 public:
  explicit Traces(const BlobRun& run) : run_(run) {
    for (const Process* set : run.sets) readers_.emplace_back(*set);
  }

  const pb::DebugEvent& At(int64_t index) {
    size_t set = 0;
    for (; index >= std::ssize(EntriesOf(set)); ++set) index -= std::ssize(EntriesOf(set));
    graphs_ = &run_.sets[run_.sets[set]->graphs().by_id.empty() ? 0 : set]->graphs();
    return Read(readers_[set], kTraces, index);
  }

  // Of the trace that was read last.
  const GraphTable& graphs() const { return *graphs_; }
  const std::string& TypeOf(const pb::GraphExecutionTrace& trace) const {
    const pb::GraphOpCreation* op = graphs_->Find(trace.tfdbg_context_id(), trace.op_name());
    return op != nullptr ? op->op_type() : trace.op_name();
  }

  // Until `visit` returns false.
  template <typename Visit>
  void ForEachEntry(Visit visit) const {
    int64_t index = 0;
    for (size_t set = 0; set < run_.sets.size(); ++set) {
      for (const OpEntry& entry : EntriesOf(set)) {
        if (!visit(index++, entry)) return;
      }
    }
  }

 private:
  const std::deque<OpEntry>& EntriesOf(size_t set) const {
    return run_.sets[set]->ops(kTraces).entries();
  }

  const BlobRun& run_;
  std::deque<OpReader> readers_;
  const GraphTable* graphs_ = nullptr;
};

// opscope's traces name their execution. TensorFlow's do not, but it stamps an execution as it
// ends, so its traces are those since the op before it, and those of its graph since that last ran.
std::vector<int64_t> TracesCausedBy(const BlobRun& run, int64_t index, Traces& traces) {
  const OpIndex& executions = run.main().ops(kExecution);
  if (index < 0 || index >= std::ssize(executions.entries())) {
    throw std::invalid_argument(absl::StrCat("trace_id (", index,
                                             ") is not the index of one of the ",
                                             executions.entries().size(), " executions"));
  }
  OpReader reader(run.main());
  const pb::DebugEvent& event = Read(reader, kExecution, index);
  const std::string& graph = event.execution().graph_id();
  if (graph.empty()) return {};
  const auto entry = executions.entries().rend() - 1 - index;
  const auto time_of = [&](auto at) {
    return at == executions.entries().rend() ? 0 : at->end_time;
  };
  const bool named = event.has_details();
  const double from =
      named ? event.wall_time() - kClockSlackSeconds
            : time_of(std::find_if(entry + 1, executions.entries().rend(), [&](const OpEntry& e) {
                return executions.sites()[e.site].name == event.execution().op_type();
              }));
  const double to = entry->end_time + (named ? kClockSlackSeconds : 0);

  std::vector<int64_t> caused;
  traces.ForEachEntry([&](int64_t at, const OpEntry& candidate) {
    if (candidate.end_time <= from || candidate.end_time > to) return true;
    const pb::GraphExecutionTrace& trace = traces.At(at).graph_execution_trace();
    if (named ? trace.execution_id() == entry->id
              : candidate.end_time > time_of(entry + 1) ||
                    std::ranges::count(GraphPath(traces.graphs(), trace.tfdbg_context_id()),
                                       graph) != 0) {
      caused.push_back(at);
    }
    return true;
  });
  return caused;
}

template <typename T>
std::vector<double> Numbers(const std::string& bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), bytes.size());
  return {numbers.begin(), numbers.end()};
}

// Empty if the tensor holds no summary.
std::vector<double> SummaryOf(pb::TensorDebugMode mode, const pb::TensorProto& tensor) {
  if (mode == pb::FULL_TENSOR || mode == pb::NO_TENSOR) return {};
  const std::optional<TensorValues> values = ValuesOf(tensor, kMaxSummaryBytes);
  switch (values ? values->dtype : DType::kUnknown) {
    case DType::kFloat64:
      return Numbers<double>(values->bytes);
    case DType::kFloat32:
      return Numbers<float>(values->bytes);
    case DType::kInt32:
      return Numbers<int32_t>(values->bytes);
    case DType::kInt64:
      return Numbers<int64_t>(values->bytes);
    default:
      return {};
  }
}

void WriteExecutionData(const pb::Execution& execution, JsonWriter& json) {
  const pb::TensorDebugMode mode = execution.tensor_debug_mode();
  json.Field("host_name", execution.code_location().host_name());
  json.Field("stack_frame_ids", execution.code_location().stack_frame_ids());
  json.Field("tensor_debug_mode", int{mode});
  json.Field("graph_id", execution.graph_id());
  json.FieldOrNull("input_tensor_ids", execution.input_tensor_ids());
  json.FieldOrNull("output_tensor_ids", execution.output_tensor_ids());
  std::vector<std::optional<std::vector<double>>> summaries;
  if (mode != pb::FULL_TENSOR && mode != pb::NO_TENSOR) {
    for (const pb::TensorProto& tensor : execution.tensor_protos()) {
      std::vector<double> summary = SummaryOf(mode, tensor);
      summaries.push_back(summary.empty() ? std::nullopt : std::optional(std::move(summary)));
    }
  }
  json.FieldOrNull("debug_tensor_values", summaries);
}

struct Alert {
  std::string op_type;
  int slot = 0;
  format::File file = kExecution;
  int64_t index = 0;
  pb::TensorDebugMode mode = pb::UNSPECIFIED;
  Value value;
};

// In TensorBoard's order, traces first, and with its limit, which it tests between ops.
std::vector<Alert> AlertsOf(const BlobRun& run) {
  std::vector<Alert> alerts;
  const auto examine = [&](Alert alert, const pb::TensorProto& tensor) {
    alert.value = ValueOf(alert.mode, tensor);
    const DType type = alert.value.dtype;
    const bool examined = alert.mode != pb::FULL_TENSOR || type == DType::kFloat16 ||
                          type == DType::kFloat32 || type == DType::kFloat64;
    if (examined && alert.value.not_finite()) alerts.push_back(std::move(alert));
  };
  if (std::ranges::none_of(run.sets,
                           [](const Process* set) { return (set->traits() & kNotFinite) != 0; }))
    return alerts;

  Traces traces(run);
  traces.ForEachEntry([&](int64_t index, const OpEntry& entry) {
    if ((entry.traits & kNotFinite) == 0) return true;
    const pb::GraphExecutionTrace& trace = traces.At(index).graph_execution_trace();
    examine({traces.TypeOf(trace), trace.output_slot(), kTraces, index, trace.tensor_debug_mode()},
            trace.tensor_proto());
    return std::ssize(alerts) < kAlertLimit;
  });
  OpReader reader(run.main());
  int64_t index = -1;
  for (const OpEntry& entry : run.main().ops(kExecution).entries()) {
    ++index;
    if ((entry.traits & kNotFinite) == 0) continue;
    if (std::ssize(alerts) >= kAlertLimit) break;
    const pb::Execution& execution = Read(reader, kExecution, index).execution();
    for (int slot = 0; slot < execution.tensor_protos_size(); ++slot) {
      examine({execution.op_type(), slot, kExecution, index, execution.tensor_debug_mode()},
              execution.tensor_protos(slot));
    }
  }
  return alerts;
}

void WriteAlert(const Alert& alert, JsonWriter& json) {
  // Counts that come from a summary are floats.
  const auto count = [&](const char* key, uint64_t number) {
    if (alert.mode == pb::CURT_HEALTH) return json.Field(key, nullptr);
    alert.mode == pb::FULL_TENSOR ? json.Field(key, number)
                                  : json.Field(key, static_cast<double>(number));
  };
  const auto index_in = [&](format::File file) {
    return file == alert.file ? std::optional(alert.index) : std::nullopt;
  };
  json.Object([&] {
    json.Field("alert_type", kAlertType);
    json.Field("op_type", alert.op_type);
    json.Field("output_slot", alert.slot);
    count("size", alert.value.size.value_or(0));
    count("num_neg_inf", alert.value.neg_inf);
    count("num_pos_inf", alert.value.pos_inf);
    count("num_nan", alert.value.nan);
    json.Field("execution_index", index_in(kExecution));
    json.Field("graph_execution_trace_index", index_in(kTraces));
  });
}

}  // namespace

int64_t TraceCount(const BlobRun& run) {
  int64_t count = 0;
  for (const Process* set : run.sets) count += std::ssize(set->ops(kTraces).entries());
  return count;
}

void WriteExecutions(const BlobRun& run, BlobRange range, Detail detail, JsonWriter& json) {
  OpReader reader(run.main());
  const char* key = detail == Detail::kData ? "executions" : "execution_digests";
  WriteOps(range, std::ssize(run.main().ops(kExecution).entries()), detail, key, json,
           [&](int64_t index) {
             const pb::DebugEvent& event = Read(reader, kExecution, index);
             json.Field("wall_time", event.wall_time());
             json.Field("op_type", event.execution().op_type());
             json.FieldOrNull("output_tensor_device_ids",
                              event.execution().output_tensor_device_ids());
             if (detail == Detail::kData) WriteExecutionData(event.execution(), json);
           });
}

void WriteTraces(const BlobRun& run, BlobRange range, Detail detail,
                 std::optional<int64_t> execution, JsonWriter& json) {
  Traces traces(run);
  const std::vector<int64_t> chosen =
      execution ? TracesCausedBy(run, *execution, traces) : std::vector<int64_t>();
  const char* key = detail == Detail::kData ? "graph_executions" : "graph_execution_digests";
  WriteOps(range, execution ? std::ssize(chosen) : TraceCount(run), detail, key, json,
           [&](int64_t index) {
             const pb::DebugEvent& event = traces.At(execution ? chosen[index] : index);
             const pb::GraphExecutionTrace& trace = event.graph_execution_trace();
             json.Field("wall_time", event.wall_time());
             json.Field("op_type", traces.TypeOf(trace));
             json.Field("op_name", trace.op_name());
             json.Field("output_slot", trace.output_slot());
             json.Field("graph_id", trace.tfdbg_context_id());
             if (detail == Detail::kDigest) return;
             json.Field("graph_ids", GraphPath(traces.graphs(), trace.tfdbg_context_id()));
             json.Field("tensor_debug_mode", int{trace.tensor_debug_mode()});
             json.FieldOrNull("debug_tensor_value",
                              SummaryOf(trace.tensor_debug_mode(), trace.tensor_proto()));
             json.FieldOrNull("device_name", trace.device_name());
           });
}

void WriteAlerts(const BlobRun& run, BlobRange range, std::optional<std::string_view> type,
                 JsonWriter& json) {
  const std::vector<Alert> alerts = AlertsOf(run);
  if (type && (type != kAlertType || alerts.empty())) {
    throw std::invalid_argument("There is no alert of type \"" + std::string(*type) + '"');
  }
  json.Object([&] {
    range = WriteRange(range, std::ssize(alerts), json);
    json.Field("alert_type", type);
    json.Field("num_alerts", alerts.size());
    json.Object("alerts_breakdown", [&] {
      if (!alerts.empty()) json.Field(kAlertType, alerts.size());
    });
    json.Field("per_type_alert_limit", kAlertLimit);
    json.List("alerts", [&] {
      for (int64_t index = range.begin; index < range.end; ++index) WriteAlert(alerts[index], json);
    });
  });
}

}  // namespace opscope::reader
