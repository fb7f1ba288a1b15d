// Ops as packed columns, which NumPy takes without making an object for each cell.
#include <bit>

#include "python/src/reader/recording.h"
#include "reader/query/columns.h"

namespace opscope::python::reading {
namespace {

using reader::Column;

struct PackedColumn {
  void Add(const reader::Cell& cell) {
    missing.push_back(cell.index() == 0 ? 1 : 0);
    words.push_back(std::visit([&](const auto& value) { return Word(value); }, cell));
  }

  static int64_t Word(std::monostate) { return 0; }
  static int64_t Word(bool flag) { return flag ? 1 : 0; }
  static int64_t Word(int64_t integer) { return integer; }
  static int64_t Word(double real) { return std::bit_cast<int64_t>(real); }
  int64_t Word(const std::string& text) {
    return codes.try_emplace(text, codes.size()).first->second;
  }
  int64_t Word(const std::vector<int64_t>& list) {
    items.insert(items.end(), list.begin(), list.end());
    return std::ssize(list);
  }

  std::vector<int64_t> words;  // Numbers, the codes of texts, or the lengths of lists.
  std::vector<uint8_t> missing;
  absl::flat_hash_map<std::string, int64_t> codes;
  std::vector<int64_t> items;
};

template <typename T>
PyObject* Bytes(const std::vector<T>& values) {
  return PyByteArray_FromStringAndSize(reinterpret_cast<const char*>(values.data()),
                                       static_cast<Py_ssize_t>(values.size() * sizeof(T)));
}

PyObject* Texts(const PackedColumn& column) {
  PyObject* texts = PyTuple_New(std::ssize(column.codes));
  if (texts == nullptr) return nullptr;
  for (const auto& [text, code] : column.codes) {
    PyObject* item = String(text);
    if (item == nullptr) {
      Py_DECREF(texts);
      return nullptr;
    }
    PyTuple_SET_ITEM(texts, code, item);
  }
  return texts;
}

PyObject* Ops(PyObject* arguments) {
  OpenRecording* open = nullptr;
  const char* text = nullptr;
  if (PyArg_ParseTuple(arguments, "O&s", Unwrap<OpenRecording>, &open, &text) == 0) return nullptr;
  condition::SyntaxError error;
  const std::optional<condition::Condition> where = condition::Condition::Parse(text, error);
  if (!where) return Raise(absl::InvalidArgumentError(error.OneLine() + "\n" + error.Excerpt()));

  const std::span<const Column> columns = reader::Columns();
  std::vector<PackedColumn> packed(columns.size());
  const bool read = open->Read([&](const reader::Recording& recording) {
    ForEachOp(recording, *where, [&](reader::OpCursor& row) {
      for (size_t i = 0; i < columns.size(); ++i) packed[i].Add(columns[i].read(row));
      return true;
    });
    return absl::OkStatus();
  });
  PyObject* result = read ? PyTuple_New(std::ssize(columns)) : nullptr;
  static constexpr std::array kTypeNames = {"", "flag", "integer", "real", "text", "integers"};
  for (size_t i = 0; result != nullptr && i < columns.size(); ++i) {
    const PackedColumn column = std::move(packed[i]);
    PyObject* item =
        Py_BuildValue("ssNNNN", columns[i].name, kTypeNames[columns[i].type], Bytes(column.words),
                      Bytes(column.missing), Texts(column), Bytes(column.items));
    if (item == nullptr) {
      Py_CLEAR(result);
    } else {
      PyTuple_SET_ITEM(result, i, item);
    }
  }
  return result;
}

}  // namespace

PyMethodDef ops_functions[] = {Function<Ops>("ops"), {}};

}  // namespace opscope::python::reading
