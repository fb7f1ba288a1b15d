// What is remembered about code objects. Nothing here needs the GIL or keeps an object alive.
//
// The engine describes each (code, position) pair once, but a freed code object's address is soon
// used again. Holding a reference would need the GIL, and waiting for that under a host's lock can
// deadlock. So the position includes a generation, which changes when described code is freed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "interp_hooks/cpython/compat.h"

namespace opscope::cpython {

// Addresses that share a slot only cause each other to be described again.
extern std::array<std::atomic<uint32_t>, 4093> g_generations;

inline std::atomic<uint32_t>& GenerationOf(const void* code) {
  return g_generations[reinterpret_cast<uintptr_t>(code) % g_generations.size()];
}

// Watches for the end of `code`, and returns the marks that rules gave it.
uint32_t WatchCode(PyCodeObject* code);

uint32_t MarksOf(PyCodeObject* code);

// Adds kMarkHidden or kMarkKept for as long as `code` lives.
OPSCOPE_EXPORT void MarkCode(PyCodeObject* code, uint32_t mark);

}  // namespace opscope::cpython
