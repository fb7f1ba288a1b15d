// Ops that the tests can recognise afterwards.
#pragma once

#include <opscope/opscope.h>

#include <cmath>
#include <cstdint>

// Records ops whose outputs are `next` and the numbers after it, which cluster_tally lists.
inline void Count(const char* type, int64_t& next, int64_t ops) {
  for (; ops > 0; --ops) {
    opscope::Record(type, {}, {static_cast<double>(next)});
    ++next;
  }
}

inline void Count(const char* type, int64_t ops) {
  int64_t next = 0;
  Count(type, next, ops);
}

// Leaves a NaN in `result`, by way of one more op.
__attribute__((noinline)) inline void Spoil(double& result) {
  const volatile double source = -1;
  const double negative = source;
  const double root = std::sqrt(negative);
  opscope::Record("Sqrt", {negative}, {root});  // origin
  result = root * 2;
  opscope::Record("Scale", {root}, {result});
}

inline void Fail() {
  double result = 0;
  Spoil(result);
  opscope::Check("result", result);
}
