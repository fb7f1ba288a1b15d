// With an argument, it dies before the writer can have seen its last stack.
#include <opscope/opscope.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>

#ifdef REBUILT
#line 500
#endif

int main(int argc, char** /*argv*/) {
  const std::array<float, 64> input = {1, 1e-45F};
  std::array<float, 64> output = input;
  const uint32_t nan_bits = 0x7FC00000;
  std::memcpy(&output[40], &nan_bits, sizeof nan_bits);
  opscope::Record("Make", {input}, {output});  // origin
  if (argc > 1) raise(SIGKILL);
  std::puts(opscope::Check("output", output) ? "finite" : "not finite");
}
