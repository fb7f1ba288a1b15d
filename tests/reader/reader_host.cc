// Small programs with known faults. The comments at line ends are what the tests look for.
#include <opscope/opscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <string>

namespace {

using Field = std::array<double, 8>;

// Of a channel whose depth falls below zero in the sixth step.
void Drain(bool check) {
  Field depth;
  depth.fill(5.5);
  Field speed{};
  Field time_step{};
  for (int step = 0; step < 10; ++step) {
    const opscope::Region region("step");
    // Infinite in still water, which the minimum then passes over.
    for (size_t i = 0; i < depth.size(); ++i) time_step[i] = 1 / (i == 0 ? 0 : speed[i] + 1);
    opscope::Record("TimeStep", {speed}, {time_step});  // harmless
    double shortest = *std::min_element(time_step.begin(), time_step.end());
    opscope::Record("Min", {time_step}, {shortest});

    opscope::Op update("Update", {depth, speed});
    for (size_t i = 0; i < depth.size(); ++i) depth[i] += 0 * speed[i] - (i == 3 ? 1 : 0.1);
    update.Finish({depth});
    if (check && !opscope::Check("depth", depth)) return;  // check
    for (size_t i = 0; i < depth.size(); ++i) speed[i] = std::sqrt(9.81 * depth[i]);
    opscope::Record("WaveSpeed", {depth}, {speed});  // drain
  }
}

void Overflow() {
  std::array<float, 2> state = {1, -2};
  std::array<float, 2> difference{};
  for (int step = 0; step < 100; ++step) {
    opscope::Op grow("Grow", {state});  // overflow
    for (float& x : state) x *= 3;
    grow.Finish({state});
    difference = {state[0] + state[1], 0};
    opscope::Record("Difference", {state}, {difference});
  }
  opscope::Check("difference", difference);
}

void Healthy() {
  Field cost{};
  for (int step = 0; step < 5; ++step) {
    cost[0] = -std::log(cost[1]);
    opscope::Record("Cost", {}, {cost});  // healthy
    double least = *std::min_element(cost.begin(), cost.end());
    opscope::Record("Min", {cost}, {least});
  }
}

void RunGraph() {
  opscope::Graph graph("model");
  const auto input = graph.AddOp("Input", "x");
  const auto log = graph.AddOp("Log", "log", {input});  // graph
  const auto twice = graph.AddOp("Mul", "twice", {log});
  std::array<double, 3> values{};
  for (const double x : {2.0, 1.0, -1.0}) {
    values = {x, std::log(x), 2 * std::log(x)};
    graph.Trace(input, {values[0]});
    graph.Trace(log, {values[1]});
    graph.Trace(twice, {values[2]});
  }
}

// A child process makes the value and this one checks it.
void Worker() {
  double value = 1;
  opscope::Record("Start", {}, {value});
  std::array<int, 2> channel{};
  if (pipe(channel.data()) != 0) std::abort();
  if (fork() == 0) {
    for (int sample = 0; sample < 30; ++sample) {
      const double raw = sample == 2 ? -1 : 1;
      value = std::sqrt(raw);
      opscope::Record("Decode", {raw}, {value});  // worker
      if (write(channel[1], &value, sizeof value) < 0) std::abort();
    }
    std::exit(0);
  }
  wait(nullptr);
  while (read(channel[0], &value, sizeof value) > 0 && opscope::Check("sample", value)) {
  }
}

void GoOn() {
  Drain(true);
  opscope::Flush();
  std::puts("ready");
  std::fflush(stdout);
  while (true) {
    Healthy();
    opscope::Flush();
  }
}

void Wait() {
  Healthy();
  opscope::Flush();
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
}

}  // namespace

// Usage: reader_host PROGRAM [exit STATUS | raise SIGNAL]
int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> programs = {{"check", [] { Drain(true); }},
                                                                 {"drain", [] { Drain(false); }},
                                                                 {"overflow", Overflow},
                                                                 {"healthy", Healthy},
                                                                 {"graph", RunGraph},
                                                                 {"worker", Worker},
                                                                 {"wait", Wait},
                                                                 {"go_on", GoOn}};
  opscope::SetMetadata("cells", 8);
  programs.at(argv[1])();
  if (argc < 4) return 0;
  if (std::string(argv[2]) == "raise") std::raise(std::stoi(argv[3]));
  if (std::string(argv[2]) == "return") return std::stoi(argv[3]);
  std::exit(std::stoi(argv[3]));  // exit
}
