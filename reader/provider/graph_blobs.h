// The blobs that describe graphs.
#pragma once

#include <string>
#include <vector>

#include "reader/report/json_writer.h"
#include "reader/store/definitions.h"

namespace opscope::reader {

// The ids of the graphs around this one, outermost first, and then its own.
std::vector<std::string> GraphPath(const GraphTable& graphs, const std::string& id);

void WriteGraph(const GraphTable& graphs, const std::string& id, JsonWriter& json);
void WriteGraphOp(const GraphTable& graphs, const std::string& id, const std::string& name,
                  JsonWriter& json);

}  // namespace opscope::reader
