#include "reader/query/columns.h"

#include <array>

#include "reader/query/tensors.h"
#include "reader/report/json_writer.h"
#include "reader/store/progress.h"

namespace opscope::reader {
namespace {

using condition::Field;

Cell TextOrNothing(std::string_view text) { return text.empty() ? Cell() : std::string(text); }

template <Field kField>
Cell Text(OpCursor& row) {
  return TextOrNothing(row.Text(kField, 0).value_or(""));
}

template <typename T, Field kField>
Cell Number(OpCursor& row) {
  const std::optional<double> number = row.Number(kField);
  return number ? Cell(static_cast<T>(*number)) : Cell();
}

Cell Inputs(OpCursor& row) {
  std::vector<int64_t> ids;
  for (const Value& value : row.op().inputs) ids.push_back(value.tensor_id);
  return ids;
}

Cell Outputs(OpCursor& row) {
  std::vector<int64_t> ids(row.op().outputs.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = TensorIdOf(row.op(), i);
  return ids;
}

Cell Id(OpCursor& row) { return static_cast<int64_t>(row.entry().id); }
Cell Label(OpCursor& row) {
  return TextOrNothing(row.op().node.empty() ? row.op().label : row.op().node);
}
Cell Step(OpCursor& row) { return row.op().step; }
Cell Thread(OpCursor& row) {
  return row.op().thread != 0 ? Cell(int64_t{row.op().thread}) : Cell();
}
Cell Time(OpCursor& row) { return row.op().wall_time; }

Cell Region(OpCursor& row) {
  return TextOrNothing(row.table().process().metadata().RegionName(row.op().region));
}

Cell Function(OpCursor& row) {
  const std::optional<frames::Frame>& place = row.site().place;
  return place ? TextOrNothing(place->function) : Cell();
}

Cell Pid(OpCursor& row) {
  const int64_t pid = row.table().process().metadata().process().pid();
  return pid != 0 ? Cell(pid) : Cell();
}

Cell Shape(OpCursor& row) {
  if (row.op().outputs.empty()) return {};
  const std::optional<std::vector<int64_t>>& shape = row.op().outputs.front().shape;
  return shape ? Cell(*shape) : Cell();
}

constexpr auto kColumns = std::to_array<Column>({
    {"id", Column::kInteger, Id},
    {"op", Column::kText, Text<Field::kOp>},
    {"label", Column::kText, Label},
    {"module", Column::kText, Text<Field::kModule>},
    {"region", Column::kText, Region},
    {"file", Column::kText, Text<Field::kFile>},
    {"line", Column::kInteger, Number<int64_t, Field::kLine>},
    {"function", Column::kText, Function},
    {"step", Column::kInteger, Step},
    {"rank", Column::kInteger, Number<int64_t, Field::kRank>},
    {"pid", Column::kInteger, Pid},
    {"thread", Column::kInteger, Thread},
    {"time", Column::kReal, Time},
    {"duration", Column::kReal, Number<double, Field::kDuration>},
    {"dtype", Column::kText, Text<Field::kDType>},
    {"shape", Column::kIntegers, Shape},
    {"nan", Column::kInteger, Number<int64_t, Field::kNan>},
    {"inf", Column::kInteger, Number<int64_t, Field::kInf>},
    {"min", Column::kReal, Number<double, Field::kMin>},
    {"max", Column::kReal, Number<double, Field::kMax>},
    {"absmax", Column::kReal, Number<double, Field::kAbsMax>},
    {"has_inf_or_nan", Column::kFlag, Number<bool, Field::kHasInfOrNan>},
    {"fault", Column::kFlag, Number<bool, Field::kFault>},
    {"inputs", Column::kIntegers, Inputs},
    {"outputs", Column::kIntegers, Outputs},
});

}  // namespace

std::span<const Column> Columns() { return kColumns; }

std::string RowToJson(OpCursor& row) {
  JsonWriter json;
  json.Object([&] {
    for (const Column& column : kColumns) {
      std::visit([&](const auto& cell) { json.Field(column.name, cell); }, column.read(row));
    }
  });
  return json.Take();
}

void ForEachOp(const Recording& recording, const condition::Condition& where,
               absl::FunctionRef<bool(OpCursor& row)> visit) {
  for (const auto& process : recording.processes()) {
    OpTable table(*process);
    OpCursor row(table);
    Matcher matcher(where);
    Progress progress("Searching ops", table.size());
    for (size_t position = 0; position < table.size(); ++position) {
      progress.Reach(position);
      row.Seek(position);
      if (matcher.Matches(row) && !visit(row)) return;
    }
  }
}

}  // namespace opscope::reader
