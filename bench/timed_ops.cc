// timed_ops DIR MODE DEPTH COUNT: prints the seconds per op of a whole recording, for
// tensorflow_peer.py.
#include <opscope/opscope.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

[[gnu::noinline]] void RecordOps(int depth, int count) {
  if (depth > 1) {
    RecordOps(depth - 1, count);
    asm volatile("");  // Not a tail call, so this frame stays.
    return;
  }
  const std::array<float, 16> x = {1}, y = {2}, z = {2};
  for (int index = 0; index < count; ++index) opscope::Record("Mul", {x, y}, {z});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5 || !opscope::Start({argv[1], "", argv[2]})) return 2;
  const int depth = std::atoi(argv[3]);
  const int count = std::atoi(argv[4]);
  RecordOps(depth, 1);
  opscope::Flush();

  const auto start = std::chrono::steady_clock::now();
  RecordOps(depth, count);
  opscope::Stop();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%g\n", elapsed.count() / count);
}
