// Functions with different kinds of frames, which call each other as a path says.
#pragma once

#include <cstdint>
#include <vector>

struct Hop {
  uint32_t function;  // Index into CallTreeFunctions().
  uint32_t size;      // For frames whose size is chosen at run time.
};

struct Path {
  const Hop* next;
  const Hop* end;
  void (*leaf)();
};

using CallTreeFunction = void (*)(Path& path, uint32_t size);

// Each build of call_tree.cc adds its own.
std::vector<CallTreeFunction>& CallTreeFunctions();
