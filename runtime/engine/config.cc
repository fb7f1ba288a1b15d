#include "runtime/engine/config.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "runtime/core/base/environment.h"
#include "runtime/core/base/trap_setting.h"
#include "runtime/core/format/dtypes.h"
#include "runtime/core/format/text.h"
#include "runtime/launch/launch.h"
#include "runtime/link/dial.h"

namespace opscope::engine {
namespace {

using base::Variable;

template <typename T>
struct Choice {
  std::string_view name;
  T value;
};

template <typename T, size_t kCount>
bool Choose(const std::array<Choice<T>, kCount>& choices, const std::string& text, T& chosen) {
  const std::string name =
      absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"-", "_"}, {" ", "_"}});
  const auto found = std::ranges::find(choices, name, &Choice<T>::name);
  if (found != choices.end()) chosen = found->value;
  return found != choices.end();
}

constexpr auto kModes = std::to_array<Choice<writer::TensorDebugMode>>({
    {"no_tensor", writer::kNoTensor},
    {"shape", writer::kShape},
    {"curt_health", writer::kCurtHealth},
    {"concise_health", writer::kConciseHealth},
    {"full_health", writer::kFullHealth},
    {"full_tensor", writer::kFullTensor},
});

constexpr auto kWatch = std::to_array<Choice<bool>>({{"watch", true}});

constexpr auto kSwitch = std::to_array<Choice<bool>>({
    {"on", true},
    {"true", true},
    {"yes", true},
    {"1", true},
    {"off", false},
    {"false", false},
    {"no", false},
    {"0", false},
});

constexpr auto kActions = std::to_array<Choice<OnBreak>>({
    {"raise", OnBreak::kRaise},
    {"pdb", OnBreak::kPdb},
    {"trap", OnBreak::kTrap},
    {"abort", OnBreak::kAbort},
});

constexpr auto kDTypeAliases = std::to_array<Choice<DType>>({
    {"half", DType::kFloat16},
    {"fp16", DType::kFloat16},
    {"bf16", DType::kBFloat16},
    {"float", DType::kFloat32},
    {"fp32", DType::kFloat32},
    {"double", DType::kFloat64},
    {"fp64", DType::kFloat64},
});

// "500", "1,000", "64M", "1.5 GiB". A unit is `step` times the one before it.
std::optional<uint64_t> ParseAmount(const std::string& text, uint64_t step) {
  static const re2::LazyRE2 kAmount = {
      R"((?i)\+?(\d{1,3}(?:[,_]\d{3})+|\d*)(?:\.(\d{1,9}))?\s*(?:([kmgt])i?)?b?)"};
  std::string whole;
  std::string fraction;
  std::string unit;
  if (!RE2::FullMatch(text, *kAmount, &whole, &fraction, &unit)) return std::nullopt;
  uint64_t digits = 0;
  if (!absl::SimpleAtoi(absl::StrReplaceAll(whole, {{",", ""}, {"_", ""}}) + fraction, &digits)) {
    return std::nullopt;
  }
  if (!fraction.empty() && unit.empty()) return std::nullopt;
  unsigned __int128 amount = digits;
  const size_t steps =
      unit.empty() ? 0 : 1 + std::string_view("kmgt").find(absl::ascii_tolower(unit[0]));
  for (size_t i = 0; i < steps; ++i) amount *= step;
  for (size_t i = 0; i < fraction.size(); ++i) amount /= 10;
  if (amount > INT64_MAX) return std::nullopt;
  return static_cast<uint64_t>(amount);
}

bool ParseDTypes(const std::string& text, std::bitset<256>& chosen) {
  std::bitset<256> dtypes;
  const std::vector<std::string> names =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::ByAnyChar(",; \t"), absl::SkipEmpty());
  for (const std::string& qualified : names) {
    const std::string name = qualified.substr(qualified.rfind('.') + 1);  // "torch.float16".
    const auto* info = std::ranges::find(format::kDTypes, name, &format::DTypeInfo::name);
    DType dtype = info != format::kDTypes.end() ? info->dtype : DType::kUnknown;
    if (dtype == DType::kUnknown && !Choose(kDTypeAliases, name, dtype)) return false;
    dtypes.set(static_cast<uint8_t>(dtype));
  }
  if (dtypes.any()) chosen = dtypes;
  return dtypes.any();
}

std::string DTypeNames() {
  std::string names;
  for (const format::DTypeInfo& info : format::kDTypes) (names += ", ") += info.name;
  return names.substr(2);
}

// No shell expands the tilde in a quoted value or in a job file.
std::filesystem::path AbsoluteFolder(const std::string& text) {
  const bool home = (text == "~" || text.starts_with("~/")) && !Variable("HOME").empty();
  const std::filesystem::path path = home ? Variable("HOME") + text.substr(1) : text;
  std::error_code error;
  std::filesystem::path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute;
}

}  // namespace

bool Config::Wants(std::string_view op_type) const {
  return ops_pattern == nullptr || RE2::PartialMatch(format::ToUtf8(op_type), *ops_pattern);
}

Config ReadConfig(Settings settings, internal::BreakTest* test, Complaints& complaints) {
  Config config;
  std::map<std::string, std::string> unread;
  for (const auto& [name, value] : settings) {
    const std::string_view text = format::Trim(value.view());
    if (!text.empty()) unread[std::string(name.view())] = text;
  }
  const auto read = [&](const char* variable, const std::string& accepts,
                        absl::FunctionRef<bool(const std::string&)> parse) {
    const std::string option = absl::AsciiStrToLower(variable + std::size("OPSCOPE_") - 1);
    const std::string given = unread[option];
    unread.erase(option);
    const std::string text = given.empty() ? Variable(variable) : given;
    if (text.empty() || parse(text)) return;
    const std::string name = given.empty() ? variable : option;
    (given.empty() ? complaints.environment : complaints.options)
        .push_back(absl::StrCat(name, " is \"", format::Printable(text.substr(0, 200)),
                                "\", but takes ", accepts));
  };

  read("OPSCOPE_DIR", "a folder", [&](const std::string& text) {
    config.dir = AbsoluteFolder(text);
    return true;
  });
  read("OPSCOPE_RUN", launch::kRunNameRule, [&](const std::string& text) {
    const bool good = launch::IsRunName(text);
    if (good) config.run = text;
    return good;
  });
  read("OPSCOPE_MODE",
       "NO_TENSOR, SHAPE, CURT_HEALTH, CONCISE_HEALTH, FULL_HEALTH, FULL_TENSOR or WATCH",
       [&](const std::string& text) {
         return Choose(kModes, text, config.mode) || Choose(kWatch, text, config.watch);
       });
  read("OPSCOPE_OPS", "a regular expression in RE2's syntax", [&](const std::string& text) {
    auto pattern = std::make_shared<const RE2>(text, RE2::Quiet);
    if (!pattern->ok()) return false;
    config.ops = text;
    config.ops_pattern = std::move(pattern);
    return true;
  });
  for (const format::DTypeInfo& info : format::kDTypes) {
    config.summarised.set(static_cast<uint8_t>(info.dtype));
  }
  read("OPSCOPE_DTYPES", "any of " + DTypeNames() + ", separated by commas",
       [&](const std::string& text) {
         const bool good = ParseDTypes(text, config.summarised);
         if (good) config.dtypes = text;
         return good;
       });
  if (config.mode == writer::kNoTensor || config.mode == writer::kShape) config.summarised.reset();
  read("OPSCOPE_SOURCES", "on or off", [&](const std::string& text) {
    // Whoever set it at all most likely wanted the source kept out.
    config.sources = false;
    return Choose(kSwitch, text, config.sources);
  });
  read("OPSCOPE_VALUES", "on or off", [&](const std::string& text) {
    config.values = false;  // Likewise.
    return Choose(kSwitch, text, config.values);
  });
  read("OPSCOPE_KEEP", "a number of ops from 1, or all", [&](const std::string& text) {
    config.keep = ParseAmount(text, 1000).value_or(0);
    return config.keep != 0 || absl::AsciiStrToLower(text) == "all";
  });
  read("OPSCOPE_MAX_SIZE", "a size of at least 1M, such as 500MB or 1.5GiB",
       [&](const std::string& text) {
         const std::optional<uint64_t> size = ParseAmount(text, 1024);
         if (size) config.max_size = std::max(*size, kMinMaxSize);
         return size >= kMinMaxSize;
       });

  BreakSettings& breaks = config.breaks;
  breaks.test = test;
  std::string a_condition = "a condition";
  const auto parse_condition = [&](const std::string& text) {
    condition::SyntaxError error;
    const std::optional<condition::Condition> parsed = condition::Condition::Parse(text, error);
    if (parsed) {
      breaks.text = text;
      breaks.condition = *parsed;
    } else {
      a_condition += "; " + format::Printable(error.OneLine());
    }
    return parsed.has_value();
  };
  if (test == nullptr) read("OPSCOPE_BREAK", a_condition, parse_condition);
  read("OPSCOPE_ON_BREAK", "raise, pdb, trap or abort",
       [&](const std::string& text) { return Choose(kActions, text, breaks.action); });
  read("OPSCOPE_DEBUGGER", "grpc://HOST:PORT or grpcs://HOST:PORT", [&](const std::string& text) {
    breaks.debugger = link::ParseAddress(text).value_or("");
    return !breaks.debugger.empty();
  });
  for (const auto& [option, text] : unread) {
    complaints.options.push_back("this version of the library has no option " +
                                 format::Printable(option));
  }
  using enum condition::Field;
  constexpr condition::Fields kOfValues = FieldsOf(kNan, kInf, kMin, kMax, kAbsMax, kHasInfOrNan);
  if (config.summarised.none() && (breaks.condition.fields() & kOfValues) != 0) {
    complaints.environment.emplace_back(
        "OPSCOPE_BREAK tests values, which this OPSCOPE_MODE does not read");
  }
  // A breakpoint's values need a place, and so does what traps find.
  if (config.dir.empty() && (breaks.any() || base::TrapsAreWanted())) {
    config.dir = AbsoluteFolder(launch::kDefaultFolder);
  }
  return config;
}

}  // namespace opscope::engine
