// Runs as the dictionaries of TreeScape's model.
#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "python/src/reader/module.h"
#include "reader/model/names.h"
#include "reader/model/runs.h"

namespace opscope::python::reading {
namespace {

struct Release {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

// Only a lack of memory makes these calls fail.
Object Own(PyObject* object) {
  if (object == nullptr) throw std::bad_alloc();
  return Object(object);
}

void Set(const Object& dictionary, PyObject* key, PyObject* value) {
  if (PyDict_SetItem(dictionary.get(), key, value) != 0) throw std::bad_alloc();
}

// A node of the tree by path, as python/opscope/_run.py unpacks it.
struct PackedNode {
  int32_t parent;
  uint32_t ranks;
  double min;
  double max;
  double avg;
  double sum;
};

// Runs repeat each other's texts, and so share one object for each.
class Converter {
 public:
  // Metadata, their types, figures by name, children by name, the tree by path, its other
  // metrics, notes, and the verdict.
  Object Run(const profile::Tree& tree) {
    const Object metadata = Own(PyDict_New());
    for (const profile::Metadatum& datum : tree.metadata) {
      Set(metadata, Text(datum.key), Value(datum).get());
    }
    const Object notes = Own(PyTuple_New(std::ssize(tree.notes)));
    for (size_t i = 0; i < tree.notes.size(); ++i) {
      PyTuple_SET_ITEM(notes.get(), i, Py_NewRef(Text(tree.notes[i])));
    }
    const auto [figures, children] = Names(tree);
    return Own(PyTuple_Pack(8, metadata.get(), Types(tree), figures.get(), children.get(),
                            Paths(tree).get(), OthersByPath(tree).get(), notes.get(),
                            Text(tree.verdict)));
  }

  std::pair<Object, Object> Names(const profile::Tree& tree) {
    Object figures_by_name = Own(PyDict_New());
    Object children_by_name = Own(PyDict_New());
    const std::vector<model::Named> named = model::ByName(tree);
    for (const auto& [name, time, children, others] : named) {
      PyObject* key = Text(name);
      const Object figures = Others(tree, others);
      if (time.ranks != 0) {
        Set(figures, min_, Own(PyFloat_FromDouble(time.figures.min)).get());
        Set(figures, max_, Own(PyFloat_FromDouble(time.figures.max)).get());
        Set(figures, avg_, Own(PyFloat_FromDouble(time.figures.avg)).get());
        Set(figures, sum_, Own(PyFloat_FromDouble(time.figures.sum)).get());
      }
      if (PyDict_GET_SIZE(figures.get()) != 0) Set(figures_by_name, key, figures.get());
      if (children.empty()) continue;
      const Object list = Own(PyList_New(std::ssize(children)));
      for (size_t i = 0; i < children.size(); ++i) {
        PyList_SET_ITEM(list.get(), i, Py_NewRef(Text(named[children[i]].name)));
      }
      Set(children_by_name, key, list.get());
    }
    return {std::move(figures_by_name), std::move(children_by_name)};
  }

 private:
  // Borrowed. `text` outlives the converter.
  PyObject* Text(std::string_view text) {
    Object& object = texts_[text];
    if (!object) object = Own(String(text));
    return object.get();
  }

  Object Value(const profile::Metadatum& datum) {
    if (const auto* integer = std::get_if<int64_t>(&datum.value)) {
      return Own(PyLong_FromLongLong(*integer));
    }
    if (const auto* real = std::get_if<double>(&datum.value)) return Own(PyFloat_FromDouble(*real));
    if (const auto* flag = std::get_if<bool>(&datum.value)) return Own(PyBool_FromLong(*flag));
    const auto& text = std::get<std::string>(datum.value);
    // An unsigned number from 2^63 on, such as a seed, is held as its digits.
    if ((datum.type == "uint" || datum.type.starts_with("unsigned")) && !text.empty() &&
        text.size() <= 20 && text.find_first_not_of("0123456789") == std::string::npos) {
      return Own(PyLong_FromString(text.c_str(), nullptr, 10));
    }
    return Own(Py_NewRef(Text(text)));
  }

  // Borrowed, and shared with the previous run if they are the same.
  PyObject* Types(const profile::Tree& tree) {
    const auto same = [](const profile::Metadatum& a, const profile::Metadatum& b) {
      return a.key == b.key && a.type == b.type;
    };
    if (typed_ == nullptr || !std::ranges::equal(typed_->metadata, tree.metadata, same)) {
      typed_ = &tree;
      types_ = Own(PyDict_New());
      for (const auto& datum : tree.metadata) Set(types_, Text(datum.key), Text(datum.type));
    }
    return types_.get();
  }

  Object Others(const profile::Tree& tree, const std::vector<std::optional<double>>& values) {
    Object by_metric = Own(PyDict_New());
    for (size_t i = 0; i < values.size(); ++i) {
      if (const std::optional<double>& value = values[i]) {
        Set(by_metric, Text(tree.other_metrics[i].name), Own(PyFloat_FromDouble(*value)).get());
      }
    }
    return by_metric;
  }

  // Empty if the file has none.
  Object OthersByPath(const profile::Tree& tree) {
    const Py_ssize_t count = tree.other_metrics.empty() ? 0 : std::ssize(tree.nodes);
    Object all = Own(PyTuple_New(count));
    for (Py_ssize_t i = 0; i < count; ++i) {
      PyTuple_SET_ITEM(all.get(), i, Others(tree, tree.nodes[i].others).release());
    }
    return all;
  }

  Object Paths(const profile::Tree& tree) {
    const Py_ssize_t count = std::ssize(tree.nodes);
    const Object names = Own(PyTuple_New(count));
    const Object packed =
        Own(PyBytes_FromStringAndSize(nullptr, count * Py_ssize_t{sizeof(PackedNode)}));
    for (Py_ssize_t i = 0; i < count; ++i) {
      const profile::TreeNode& node = tree.nodes[i];
      const profile::Figures& time = node.inclusive;
      const PackedNode item = {node.parent, node.ranks, time.min, time.max, time.avg, time.sum};
      std::memcpy(PyBytes_AS_STRING(packed.get()) + i * sizeof item, &item, sizeof item);
      PyTuple_SET_ITEM(names.get(), i, Py_NewRef(Text(node.name)));
    }
    return Own(PyTuple_Pack(2, names.get(), packed.get()));
  }

  absl::flat_hash_map<std::string_view, Object> texts_;
  PyObject* min_ = Text("min");
  PyObject* max_ = Text("max");
  PyObject* avg_ = Text("avg");
  PyObject* sum_ = Text("sum");
  const profile::Tree* typed_ = nullptr;
  Object types_;
};

// For "O&": a std::vector<std::string> from a list of bytes.
int ToStrings(PyObject* list, void* strings) {
  const Py_ssize_t count = PyList_Size(list);
  for (Py_ssize_t i = 0; i < count; ++i) {
    char* data = nullptr;
    Py_ssize_t size = 0;
    if (PyBytes_AsStringAndSize(PyList_GET_ITEM(list, i), &data, &size) != 0) return 0;
    static_cast<std::vector<std::string>*>(strings)->emplace_back(data, size);
  }
  return count >= 0 ? 1 : 0;
}

PyObject* FindRuns(PyObject* arguments) {
  std::vector<std::string> paths;
  int recordings = 0;
  if (PyArg_ParseTuple(arguments, "O&p", ToStrings, &paths, &recordings) == 0) return nullptr;
  absl::StatusOr<std::vector<model::Source>> sources;
  const bool found = WithoutGil([&] {
    sources = model::FindRuns(paths, {recordings != 0, recordings == 0});
    return sources.status();
  });
  if (!found) return nullptr;
  Object list = Own(PyList_New(std::ssize(*sources)));
  for (size_t i = 0; i < sources->size(); ++i) {
    const std::string& path = (*sources)[i].path;
    PyList_SET_ITEM(list.get(), i,
                    Own(PyBytes_FromStringAndSize(path.data(), std::ssize(path))).release());
  }
  return list.release();
}

PyObject* ReadRuns(PyObject* arguments) {
  std::vector<std::string> paths;
  std::vector<std::string> names;
  int recordings = 0;
  unsigned threads = 1;
  if (PyArg_ParseTuple(arguments, "O&pIO&", ToStrings, &paths, &recordings, &threads, ToStrings,
                       &names) == 0) {
    return nullptr;
  }
  std::optional<cali::MetricNames> metrics;
  if (names.size() == 4) metrics = {names[0], names[1], names[2], names[3]};
  std::vector<model::Source> sources;
  sources.reserve(paths.size());
  for (std::string& path : paths) sources.push_back({std::move(path), recordings != 0});
  std::vector<absl::StatusOr<profile::Tree>> trees;
  const bool read = WithoutGil([&] {
    trees = model::ReadTrees(sources, threads, metrics);
    for (const auto& tree : trees) {
      if (!tree.ok()) return tree.status();
    }
    return absl::OkStatus();
  });
  if (!read) return nullptr;
  Converter converter;
  Object list = Own(PyList_New(std::ssize(trees)));
  for (size_t i = 0; i < trees.size(); ++i) {
    PyList_SET_ITEM(list.get(), i, converter.Run(*trees[i]).release());
  }
  return list.release();
}

// From a tree by path that was made in Python.
PyObject* ByName(PyObject* arguments) {
  std::vector<std::string> names;
  PyObject* packed = nullptr;
  if (PyArg_ParseTuple(arguments, "O&S", ToStrings, &names, &packed) == 0) return nullptr;
  if (static_cast<size_t>(PyBytes_GET_SIZE(packed)) != names.size() * sizeof(PackedNode)) {
    return Raise(absl::InvalidArgumentError("each name needs one node"));
  }
  profile::Tree tree;
  for (const std::string& name : names) {
    PackedNode item{};
    std::memcpy(&item, PyBytes_AS_STRING(packed) + tree.nodes.size() * sizeof item, sizeof item);
    if (item.parent < profile::kNoParent || item.parent >= std::ssize(tree.nodes)) {
      return Raise(absl::InvalidArgumentError("a parent must precede its children"));
    }
    tree.nodes.push_back({.name = name,
                          .parent = item.parent,
                          .ranks = item.ranks,
                          .inclusive = {item.sum, item.avg, item.min, item.max}});
  }
  const auto [figures, children] = Converter().Names(tree);
  return PyTuple_Pack(2, figures.get(), children.get());
}

}  // namespace

PyMethodDef runs_functions[] = {Function<FindRuns>("find_runs"),
                                Function<ReadRuns>("read_runs"),
                                Function<ByName>("by_name"),
                                {}};

}  // namespace opscope::python::reading
