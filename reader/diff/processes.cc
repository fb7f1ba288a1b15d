#include "reader/diff/processes.h"

#include <algorithm>
#include <map>
#include <set>

#include "reader/diff/steps.h"
#include "reader/info.h"
#include "reader/words.h"

namespace opscope::diff {
namespace {

using reader::Process;
using Processes = std::map<std::pair<int, size_t>, const Process*>;

// By rank, and within a rank by the order in which they started.
Processes ProcessesOf(const reader::Recording& recording) {
  std::vector<const Process*> all;
  for (const auto& process : recording.processes()) {
    if (reader::Timeline(*process).size() != 0) all.push_back(process.get());
  }
  std::ranges::stable_sort(
      all, {}, [](const Process* process) { return process->metadata().process().pid(); });
  std::map<int, size_t> counts;
  Processes processes;
  for (const Process* process : all)
    processes[{process->rank(), counts[process->rank()]++}] = process;
  return processes;
}

// Its parent may have recorded nothing.
bool IsWorker(const Process& process, const Processes& all) {
  const int64_t parent = process.metadata().process().parent_pid();
  return parent != 0 && std::ranges::any_of(all, [&](const auto& other) {
           const pb::Process& about = other.second->metadata().process();
           return other.second != &process && about.rank() == process.rank() &&
                  (about.pid() == parent || about.parent_pid() == parent);
         });
}

// The number of a rank's workers' results, and a hash of them that no order changes.
std::pair<uint64_t, uint64_t> ResultsOfWorkers(const Processes& processes, int rank,
                                               const condition::Condition& where) {
  std::pair<uint64_t, uint64_t> results;
  for (const auto& [key, process] : processes) {
    if (key.first != rank || !IsWorker(*process, processes)) continue;
    reader::OpTable table(*process);
    reader::OpCursor row(table);
    StepReader steps(row, HashSites(table, table)[0], where);
    steps.NextOfFirstThread();
    for (const Thread& thread : steps.TakeRest()) {
      for (const Step& step : thread.steps)
        results = {results.first + 1, results.second + step.outputs * (step.kind | 1)};
    }
  }
  return results;
}

// A pool hands out its jobs as they come. Workers that agree as a whole are taken out.
void SettleWorkers(Processes& a, Processes& b, const condition::Condition& where, Diff& diff) {
  std::set<int> ranks;
  for (const auto& [key, process] : a) {
    if (IsWorker(*process, a) && ModeOf(*process) != pb::FULL_TENSOR) ranks.insert(key.first);
  }
  for (const int rank : ranks) {
    const std::pair<uint64_t, uint64_t> results = ResultsOfWorkers(a, rank, where);
    if (results != ResultsOfWorkers(b, rank, where)) {
      diff.Note(
          "worker processes differ, and were paired in order of start; a pool's may have had "
          "other jobs");
      continue;
    }
    diff.by_summaries += results.first;
    for (Processes* side : {&a, &b}) {
      const Processes all = *side;
      std::erase_if(*side, [&](const auto& one) {
        return one.first.first == rank && IsWorker(*one.second, all);
      });
    }
  }
}

}  // namespace

std::vector<std::array<const Process*, 2>> PairProcesses(const reader::Recording& a,
                                                         const reader::Recording& b,
                                                         const condition::Condition& where,
                                                         Diff& diff) {
  // Two single processes are compared whatever their ranks, so one rank can be held against
  // another.
  auto processes_a = ProcessesOf(a);
  auto processes_b = ProcessesOf(b);
  if (processes_a.size() == 1 && processes_b.size() == 1) {
    processes_b = {{processes_a.begin()->first, processes_b.begin()->second}};
  }
  SettleWorkers(processes_a, processes_b, where, diff);
  std::vector<std::array<const Process*, 2>> pairs;
  size_t alone = processes_a.size() + processes_b.size();
  for (const auto& [key, process] : processes_a) {
    if (!processes_b.contains(key)) continue;
    pairs.push_back({process, processes_b[key]});
    alone -= 2;
  }
  if (alone != 0) {
    const std::string note =
        "not compared, for want of a partner: " + reader::Count(alone, "process");
    diff.Note(note);
    diff.Doubt(note);
  }
  return pairs;
}

}  // namespace opscope::diff
