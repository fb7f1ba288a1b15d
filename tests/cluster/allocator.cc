// A host whose allocator records, on whichever thread it is called.
#include <cstdio>
#include <cstdlib>
#include <new>

#include "ops.h"

#pragma GCC visibility push(default)
void* operator new(size_t bytes) {
  opscope::Record("Allocate", {}, {static_cast<double>(bytes)});
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }
#pragma GCC visibility pop

int main() {
  Count("Main", 20'000);
  Fail();
  std::puts("done");
}
