// Records what test_stock.py expects. With "live", it records again for each line of its input.
#include <opscope/opscope.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace {

using Values = std::vector<float>;

template <typename Function>
Values Map(Values values, Function function) {
  for (float& value : values) value = function(value);
  return values;
}

// Always inlined, so its frame exists only in the debug information.
[[gnu::always_inline]] inline void RecordLog(const Values& input, const Values& output) {
  opscope::Record("Log", {input}, {output});  // log
}

[[gnu::noinline]] void Eager() {
  const Values x = {-1, 1, 2, 3, 4, 5};
  const Values shifted = Map(x, [](float value) { return value - 1; });
  opscope::Record("Shift", {x}, {shifted});
  const Values logs = Map(shifted, [](float value) { return std::log(value); });
  RecordLog(shifted, logs);  // call log
  const Values positive = Map(logs, [](float value) { return value > 0 ? value : 0; });
  const std::vector<int32_t> indices = {3, 4, 5};
  opscope::Record("ns::Select", {logs, shifted}, {positive, indices});

  const uint16_t halves[] = {0x3C00, 0x8000};
  const bool mask[] = {true, false};
  const std::complex<double> root(0, 1);
  opscope::Record("Kinds", {},
                  {opscope::Tensor(halves, opscope::DType::kFloat16, {2}), mask, root, Values(),
                   opscope::Tensor(x.data(), opscope::DType::kFloat32, {1, 1, 2, 1, 1, 3, 1})});
  opscope::Record("Print", {x}, {});
}

[[gnu::noinline]] void NestedGraphs(const std::string& suffix) {
  opscope::Graph model("model" + suffix);
  const auto input = model.AddOp("Input", "input");
  opscope::Graph body("body" + suffix, model);
  const auto state = body.AddOp("State", "state");
  const auto split = body.AddOp("Split", "split", {state}, 2);
  const auto divide = body.AddOp("Divide", "divide", {split, split[1]});  // add divide
  const auto loop = model.AddOp("While", "loop", {input});

  Values values = {8, 1};
  opscope::Op run(model, {values});
  model.Trace(input, {values});
  float quotient = 0;
  for (int turn = 0; turn < 2; ++turn, --values[1]) {
    body.Trace(state, {values});
    body.Trace(split, {values[0], values[1]});
    quotient = values[0] / values[1];
    body.Trace(divide, {quotient});
  }
  model.Trace(loop, {quotient});
  run.Finish({quotient});
}

void Threads() {
  std::vector<std::thread> threads;
  for (int index = 0; index < 3; ++index) {
    threads.emplace_back([] {
      for (int step = 0; step < 100; ++step) opscope::Record("Work", {}, {step});
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int argc, char**) {
  opscope::SetMetadata("problem_size", 6);
  opscope::Region region("all");
  Eager();  // call eager
  if (argc == 1) {
    NestedGraphs("");
    Threads();
    return 0;
  }
  // Nothing here flushes: a reader must see the ops of a running program without that.
  std::cout << "recorded" << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    NestedGraphs(line);
    Threads();
    std::cout << "recorded" << std::endl;
  }
}
