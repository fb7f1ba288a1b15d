// A list of ops for a terminal, made in batches so that any number of them takes little memory.
#pragma once

#include <string>
#include <vector>

#include "reader/query/op_table.h"
#include "reader/report/page.h"
#include "reader/store/recording.h"

namespace opscope::reader {

class OpsText {
 public:
  OpsText(const Recording& recording, bool colour);

  void Add(OpCursor& row);
  void AddRemark(std::string text);  // A line of its own, outside the columns.
  bool full() const;
  // The lines added since the last call. Columns only ever widen.
  std::string Take();

 private:
  bool colour_;
  bool several_processes_;
  std::vector<Row> rows_;
  std::vector<size_t> widths_;  // Empty until the heading has been added.
};

std::string DurationText(double seconds);      // Duration(), and "40 ns" below that.
std::string PlaceText(const SiteFacts& site);  // "solver.cc:12"; empty if there is none.

}  // namespace opscope::reader
