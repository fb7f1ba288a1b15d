#include <stdexcept>

namespace {

struct CountOnExit {
  int& count;
  ~CountOnExit() { ++count; }
};

[[gnu::noinline]] void Throw(int depth, int& destroyed) {
  const CountOnExit counter{destroyed};
  if (depth == 1) throw std::runtime_error("expected");
  if (depth > 1) Throw(depth - 1, destroyed);
}

}  // namespace

// Throws through `depth` frames that have clean-up to do, and returns how many did it.
extern "C" [[gnu::visibility("default")]] int ThrowAndCatch(int depth) {
  int destroyed = 0;
  try {
    Throw(depth, destroyed);
  } catch (const std::runtime_error&) {
    return destroyed;
  }
  return -1;
}
