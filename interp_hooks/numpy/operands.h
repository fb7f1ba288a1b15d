#pragma once

#include <array>
#include <cstdint>

#include "interp_hooks/numpy/values.h"

namespace opscope::numpy {

// The inputs or the outputs of one op. It keeps their memory alive, and never allocates.
class Operands {
 public:
  // Not defaulted, which could zero the arrays.
  Operands() {}  // NOLINT(modernize-use-equals-default)
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands();

  // Adds an array or a NumPy scalar, and returns whether `object` is one.
  bool AddValue(PyObject* object);
  // Adds a Python float, complex, int or bool, likewise.
  bool AddNumber(PyObject* object);
  // Adds the arrays in an argument, which may be a nested list, and the numbers that are not
  // finite.
  void AddContents(PyObject* object, int depth = 0);
  void AddElement(const void* element, DType dtype);
  // Stands for an object that cannot be read.
  void AddUnknown() { AddElement(nullptr, DType::kUnknown); }

  bool empty() const { return size_ == 0; }
  int64_t largest_size() const;
  // Null unless that operand is an array.
  const Array* ArrayOf(const internal::Operand& operand) const;
  void FindWholes();  // Of each array that is a view of part of another.
  internal::Operand* begin() { return operands_; }
  internal::Operand* end() { return operands_ + size_; }
  internal::List<internal::Operand> list() const {
    return internal::List<internal::Operand>(operands_, size_);
  }

 private:
  // Past the usual number, as in a long concatenation, only what may explain a fault is added.
  static constexpr size_t kUsual = 12;
  static constexpr size_t kCapacity = 16;

  struct Slot {
    internal::View view;
    PyObject* owner;
    int64_t integer;
  };

  Slot& next() { return slots_[size_]; }
  // Takes next(), whose view has been filled.
  void Push(PyObject* owner, bool by_value);

  size_t size_ = 0;
  bool has_number_ = false;  // One that is not finite.
  union {
    internal::Operand operands_[kCapacity];  // Made as they are added.
  };
  std::array<Slot, kCapacity + 1> slots_;
};

}  // namespace opscope::numpy
