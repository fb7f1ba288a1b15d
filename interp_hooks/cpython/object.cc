#include "interp_hooks/cpython/object.h"

namespace opscope::cpython {

// PyUnicode_AsUTF8() would allocate through Python.
std::string Text(PyObject* string) {
  std::string text;
  if (string == nullptr || !PyUnicode_Check(string)) return text;
  const auto put = [&text](Py_UCS4 byte) { text.push_back(static_cast<char>(byte)); };
  for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(string); ++i) {
    const Py_UCS4 point = PyUnicode_READ_CHAR(string, i);
    if (point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF)) {
      put(point);
    } else if (Py_UNICODE_IS_SURROGATE(point)) {
      put('?');
    } else {
      const int following = 1 + static_cast<int>(point >= 0x800) + static_cast<int>(point > 0xFFFF);
      put((0xFF80U >> following) | (point >> (6 * following)));
      for (int k = following - 1; k >= 0; --k) put(0x80 | ((point >> (6 * k)) & 0x3F));
    }
  }
  return text;
}

}  // namespace opscope::cpython
