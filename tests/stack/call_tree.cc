// Built once for each compiler and set of flags.
#include "tests/stack/call_tree.h"

#include <alloca.h>

namespace {

inline __attribute__((always_inline)) void Keep(const void* pointer) {
  asm volatile("" : : "r"(pointer) : "memory");
}

inline __attribute__((always_inline)) void Next(Path& path) {
  if (path.next == path.end) return path.leaf();
  const Hop hop = *path.next++;
  CallTreeFunctions()[hop.function](path, hop.size);
}

void Plain(Path& path, uint32_t /*size*/) {
  Next(path);
  Keep(nullptr);
}

void TailCall(Path& path, uint32_t /*size*/) { Next(path); }

void TwoSites(Path& path, uint32_t size) {
  if (size % 2 == 0) {
    Next(path);
    asm volatile("nop");
  } else {
    Next(path);
    asm volatile("nop; nop");
  }
}

// Its memory is left as it is, so it keeps the return addresses of earlier stacks.
void Large(Path& path, uint32_t /*size*/) {
  char unused[200];  // NOLINT
  Keep(unused);
  Next(path);
  Keep(unused);
}

void Alloca(Path& path, uint32_t size) {
  void* unused = alloca(16 * (size + 1));
  Keep(unused);
  Next(path);
  Keep(unused);
}

void Realigned(Path& path, uint32_t /*size*/) {
  alignas(64) char unused[64];  // NOLINT
  Keep(unused);
  Next(path);
  Keep(unused);
}

// g++ finds such a frame's caller through a pointer that it keeps on the stack.
void RealignedAlloca(Path& path, uint32_t size) {
  alignas(64) char aligned[64];  // NOLINT
  void* unused = alloca(16 * (size + 1));
  Keep(aligned);
  Keep(unused);
  Next(path);
  Keep(unused);
}

const bool kAdded = [] {
  for (const CallTreeFunction function :
       {Plain, TailCall, TwoSites, Large, Alloca, Realigned, RealignedAlloca}) {
    CallTreeFunctions().push_back(function);
  }
  return true;
}();

}  // namespace
