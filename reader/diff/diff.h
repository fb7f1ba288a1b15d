// Where two runs' numbers part.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "reader/diff/compare.h"
#include "reader/store/recording.h"
#include "runtime/core/condition/condition.h"

namespace opscope::diff {

// An op in one of the runs.
struct Sighting {
  reader::Op op;
  std::optional<frames::Frame> place;  // The innermost frame of the user's own code.
  std::string source;                  // That line's text, if the recording has it.
  std::string region;
  std::optional<frames::Frame> inner;  // A library's line below `place`.
  std::string inner_source;
};

struct Difference {
  std::array<Sighting, 2> sides;
  size_t output = 0;
  Gap gap;
  uint64_t pairs_before = 0;  // In its thread.
};

struct Parting {
  int rank = 0;
  // The first difference; then each of that thread's that is ten times the one before; and its
  // last.
  std::vector<Difference> growth;
  // Each run's ops without a partner that came just before the first.
  std::array<std::vector<Sighting>, 2> unpaired;
  // For runs in two precisions, where the first is the op at which the error jumps most: by what
  // factor. Else 0.
  double jump = 0;
};

struct Diff {
  std::array<std::string, 2> folders;
  Tolerance tolerance;
  std::optional<Parting> parting;  // The earliest of all threads and ranks.
  uint64_t by_values = 0;          // Pairs of ops, by how they were compared.
  uint64_t by_summaries = 0;
  uint64_t differing = 0;
  std::array<uint64_t, 2> unpaired{};
  std::optional<Sighting> first_unpaired;
  bool mixed_precision = false;
  std::string why_unknown;  // Empty if all was compared.
  std::vector<std::string> notes;

  void Note(std::string note) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
  }
  void Doubt(std::string reason) {
    if (why_unknown.empty()) why_unknown = std::move(reason);
  }
};

// Of the ops that meet `where`.
Diff Compare(const reader::Recording& a, const reader::Recording& b, const Tolerance& tolerance,
             const condition::Condition& where);

// Whole lines, safe to print.
std::string ToText(const Diff& diff, bool colour);
std::string ToJson(const Diff& diff);

}  // namespace opscope::diff
