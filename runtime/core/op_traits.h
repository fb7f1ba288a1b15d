// What a source says about an op. The bits are stored in recordings, so no reader needs its name.
#pragma once

#include <cstdint>

namespace opscope::internal {

enum OpFlag : uint32_t {
  kOpLiteral = 1,    // Its outputs may hold constants or fresh memory that no input shows.
  kOpPointwise = 2,  // Output element i depends on the inputs' (broadcast) element i alone.
  kOpBackward = 4,   // Part of a backward pass; the stack is that of the forward op.
  kOpIdentity = 8,   // Only observes: each output is the input of the same index, and keeps its id.
  kOpInputsMayBeMissing = 16,  // With no inputs given, an output counts as updated in place.
  kOpOpaque = 32,              // Stands for many ops that could not be seen, such as a fused graph.
  kOpStopped = 64,             // Set by the engine: the program stopped here.
  kOpUninitialised = 128,      // Its outputs are fresh memory, whose contents meet no breakpoint.
  kOpReadsPart = 256,          // An input has the id of a tensor that it is only part of.
  kOpLate = 512,               // Set by the engine: it waited for a device's summary.

  kOpSelects = 1 << 10,          // Only moves elements, as an index or a concatenation does.
  kOpWritesPart = 1 << 11,       // Its output is its first input, of which it has written a part.
  kOpTestsNan = 1 << 12,         // Looks for NaN or passes over it.
  kOpTestsInf = 1 << 13,         // Likewise for infinities.
  kOpEquates = 1 << 14,          // Compares for equality, which is how `x != x` tests.
  kOpFindsOverflow = 1 << 15,    // A loss scaler's test, which skips the step.
  kOpRaised = 1 << 16,           // It ended in an error that its inputs' values may have caused.
  kOpUnfollowed = 1 << 17,       // Its source cannot see what the program prints or saves.
  kOpUnrecorded = 1 << 18,       // Set by the engine: stands for code that wrote memory unseen.
  kOpTrapped = 1 << 19,          // One instruction, or one call of the C library, as traps saw it.
  kOpStandsForOthers = 1 << 20,  // Its tag also went to later births, whose stacks were not taken.
  kOpReorders = 1 << 21,         // Its output's rows may be in another order than its input's.
  kOpOptimizer = 1 << 22,        // Part of an optimizer's step.

  // From the marks of the frames inside the user's innermost, which are stored in their place.
  kOpInLibrary = 1 << 24,  // A library runs it, and not the user's line.
  kOpPresents = 1 << 25,   // That library prints, plots or saves what it reads.
  kOpTabulates = 1 << 26,  // It does so in a table, where NaN is how a missing value looks.
  kOpScalesLoss = 1 << 27,
};

inline constexpr uint32_t kOpPhases = kOpBackward | kOpOptimizer;

}  // namespace opscope::internal
