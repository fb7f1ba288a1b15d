// Its builds have the same return addresses, so one can be mistaken for another in the same place.
#include "tests/stack/call_tree.h"

extern "C" __attribute__((visibility("default"))) void ThroughPlugin(Path& path,
                                                                     CallTreeFunction next) {
  char unused[FRAME_BYTES];  // NOLINT
  asm volatile("" : : "r"(unused) : "memory");
  next(path, VARIANT);
  asm volatile("" : : "r"(unused) : "memory");
}
