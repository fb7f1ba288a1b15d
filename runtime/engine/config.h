// Settings, from Options and the environment.
#pragma once

#include <bitset>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "opscope/dtype.h"
#include "opscope/internal/handles.h"
#include "opscope/tensor.h"
#include "runtime/core/condition/condition.h"
#include "runtime/recording/writer/events.h"

namespace re2 {
class RE2;
}

namespace opscope::internal {
class BreakTest;
}

namespace opscope::engine {

inline constexpr uint64_t kMinMaxSize = uint64_t{1} << 20;

enum class OnBreak : uint8_t { kRaise, kPdb, kTrap, kAbort };

struct BreakSettings {
  std::string text;  // OPSCOPE_BREAK, if it parses.
  condition::Condition condition = condition::Condition::Never();
  internal::BreakTest* test = nullptr;
  OnBreak action = OnBreak::kRaise;
  std::string debugger;  // Takes the place of `action`.

  bool any() const { return !text.empty() || test != nullptr || !debugger.empty(); }
};

struct Config {
  std::filesystem::path dir;  // Absolute, or empty.
  std::string run;            // Empty if the user gave no name.
  writer::TensorDebugMode mode = writer::kFullHealth;
  bool watch = false;
  std::string ops;
  std::shared_ptr<const re2::RE2> ops_pattern;
  std::string dtypes;
  std::bitset<256> summarised;  // By DType; takes the mode into account.
  bool sources = true;
  bool values = true;  // Of origins.
  uint64_t keep = 0;
  uint64_t max_size = uint64_t{1} << 30;
  BreakSettings breaks;

  bool Wants(std::string_view op_type) const;
  bool Summarises(DType dtype) const { return summarised[static_cast<uint8_t>(dtype)]; }
};

// A bad value is replaced by the default, and described in one of these.
struct Complaints {
  std::vector<std::string> options;
  std::vector<std::string> environment;
};

using Settings = internal::List<internal::Setting>;

Config ReadConfig(Settings settings, internal::BreakTest* test, Complaints& complaints);

}  // namespace opscope::engine
