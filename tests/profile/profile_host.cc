// Known work, for profiles. Prints the seconds that it measured itself, as "NAME SECONDS" lines.
#include <opscope/opscope.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using opscope::Op;
using opscope::Region;

void Work(const char* name, int milliseconds) {
  const Clock::time_point start = Clock::now();
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  std::printf("%s %.9f\n", name, std::chrono::duration<double>(Clock::now() - start).count());
}

void Nested() {
  opscope::SetMetadata("size", 64);
  opscope::SetMetadata("dt", 0.5);
  opscope::SetMetadata("implicit", true);
  const double x = 1;
  const Region main("main");
  for (int i = 0; i < 3; ++i) {
    const Region step("step");
    Work("step", 5);
    Op solve("Solve", {x});
    Work("Solve", 10);
    Op product("Product", {x});
    Work("Product", 15);
    product.Finish({x});
    solve.Finish({x});
    opscope::Record("Untimed", {x}, {x});  // untimed
  }
  const Region output("output");
  const Region step("step");
  Work("output", 5);
}

void Graph() {
  opscope::Graph graph("model");
  const auto input = graph.AddOp("Placeholder", "x");
  const auto split = graph.AddOp("Split", "halves", {input}, 2);  // split
  const auto sum = graph.AddOp("Add", "sum", {split[0], split[1]});
  const double x = 1;
  for (int i = 0; i < 2; ++i) {
    Op run(graph, {x});
    graph.Trace(input, {x});
    Work("halves", 20);
    graph.Trace(split, {x, x});
    Work("sum", 5);
    graph.Trace(sum, {x});
    run.Finish({x});
  }
}

// Ops that do nothing, on tensors that take long to scan.
void Scan() {
  const std::vector<float> large(16 << 20, 1);
  const Region region("scan");
  for (int i = 0; i < 8; ++i) Op("Nothing", {large}).Finish({large});
}

void Steps(int count) {
  const double x = 1;
  const Region worker("worker");
  for (int i = 0; i < count; ++i) {
    const Region step("step");
    Op("Timed", {x}).Finish({x});          // timed
    opscope::Record("Counted", {x}, {x});  // counted
  }
}

void Many(int count, const std::string& end) {
  const Region main("main");
  {
    const Op early("Early", {});
    Work("Early", 20);
  }
  std::thread other(Steps, count);
  Steps(count);
  other.join();
  if (end == "wait") opscope::Flush();
  std::fflush(stdout);
  if (end == "kill") std::raise(SIGKILL);
  if (end == "exit") std::exit(0);
  if (end == "wait") std::getchar();
}

void Types(int count) {
  for (int i = 0; i < count; ++i) opscope::Record("Type" + std::to_string(i), {}, {1.0});
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "nested") Nested();
  if (words.at(0) == "graph") Graph();
  if (words.at(0) == "scan") Scan();
  if (words.at(0) == "many") Many(std::stoi(words.at(1)), words.at(2));
  if (words.at(0) == "types") Types(std::stoi(words.at(1)));
  if (words.back() == "die") {
    std::fflush(stdout);
    std::raise(SIGKILL);
  }
}
