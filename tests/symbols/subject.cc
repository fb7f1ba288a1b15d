// Compiled by test_symbols.py in many ways. It includes nothing, to compile quickly.
using Probe = void (*)();

namespace subject {

volatile int calls;

template <typename T>
struct Box {
  __attribute__((always_inline)) inline void Open(Probe probe) const {
    probe();  // inner
    calls = calls + 1;
  }
};

namespace {

__attribute__((always_inline)) inline void Local(Probe probe) {
  Box<int>().Open(probe);  // local
}

}  // namespace

__attribute__((noinline)) int Outer(Probe probe) {
  const auto lambda = [probe]() __attribute__((always_inline)) {
    Local(probe);  // lambda
  };
  lambda();  // outer
  return calls;
}

}  // namespace subject

extern "C" int Enter(Probe probe) { return subject::Outer(probe); }
