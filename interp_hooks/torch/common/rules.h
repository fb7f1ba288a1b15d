// What PyTorch's schemas do not say about an operator. The adapter and the fallback share this.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "opscope/source/recorder.h"
#include "runtime/core/op_traits.h"

namespace opscope::pytorch {

enum class Role : uint8_t {
  kCompute,
  kMetadata,    // Changes a tensor in place, but none of its values.
  kAllocate,    // Returns uninitialised memory.
  kRandomFill,  // Begins an initialisation, which may pass through Inf (trunc_normal_ does).
  kImport,      // Wraps values made elsewhere: torch.tensor(), torch.from_numpy().
  kExport,      // Hands values over: item(), and tolist() and numpy(), which end in resolve_neg.
  kSeed,        // ones_like: with a memory format, it is how backward() starts from a loss.
  kCopy,
  kConvert,
  kUpdateScale,  // Ends a step of GradScaler, also a skipped one.
  kReceive,      // A collective, which fills its first argument some time after it returns.
  kWrapper,      // Only calls other operators, and may return before they have written.
};

struct Rules {
  Role role = Role::kCompute;
  uint32_t flags = 0;
  internal::Sink sink = internal::Sink::kNone;  // Of an export.
  bool per_element = false;    // Its tensor lists are independent ops, one for each index.
  bool ignores_first = false;  // Takes only a shape or a place from its first argument.
  bool may_update_statistics = false;
};

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

inline bool EndsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

inline bool IsOneOf(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

// Batch and instance norms write these arguments while training, whatever their schemas say.
inline bool IsStatistic(std::string_view argument) {
  return IsOneOf(argument, {"running_mean", "running_var"});
}

inline bool IsTrainingSwitch(std::string_view argument) {
  return IsOneOf(argument, {"training", "use_input_stats"});
}

inline Role RoleOfAten(std::string_view name) {
  if (StartsWith(name, "empty") || StartsWith(name, "new_empty")) return Role::kAllocate;
  if (IsOneOf(name, {"resize_", "resize_as_", "set_", "set_data", "detach_", "requires_grad_",
                     "as_strided_", "squeeze_", "unsqueeze_", "t_", "transpose_", "swapaxes_",
                     "swapdims_", "rename_", "record_stream", "retain_grad"})) {
    return Role::kMetadata;
  }
  if (IsOneOf(name, {"uniform_", "normal_", "exponential_"})) return Role::kRandomFill;
  if (IsOneOf(name, {"item", "_local_scalar_dense", "resolve_neg"})) return Role::kExport;
  if (name == "lift_fresh") return Role::kImport;
  if (name == "ones_like") return Role::kSeed;
  if (name == "copy_") return Role::kCopy;
  if (IsOneOf(name, {"to", "_to_copy"})) return Role::kConvert;
  if (name == "_amp_update_scale_") return Role::kUpdateScale;
  return Role::kCompute;
}

inline uint32_t FlagsOfAten(std::string_view name) {
  if (name == "_amp_foreach_non_finite_check_and_unscale_") return internal::kOpFindsOverflow;
  if (EndsWith(name, "_")) name.remove_suffix(1);
  if (IsOneOf(name, {"isfinite", "nan_to_num"}))
    return internal::kOpTestsNan | internal::kOpTestsInf;
  if (IsOneOf(name, {"isinf", "isposinf", "isneginf"})) return internal::kOpTestsInf;
  if (StartsWith(name, "nan") || name == "isnan") return internal::kOpTestsNan;
  if (IsOneOf(name, {"eq", "ne", "not_equal"})) return internal::kOpEquates;
  constexpr uint32_t kScatters = internal::kOpWritesPart | internal::kOpReorders;
  if (IsOneOf(name, {"index_fill", "masked_fill", "fill_diagonal"})) {
    return internal::kOpSelects | internal::kOpWritesPart;
  }
  if (IsOneOf(name,
              {"index_put", "_index_put_impl", "index_copy", "put", "scatter", "masked_scatter"})) {
    return internal::kOpSelects | kScatters;
  }
  if (StartsWith(name, "scatter_")) return kScatters;
  if (name == "index_add") return internal::kOpReorders;
  if (IsOneOf(name, {"index", "index_select", "gather", "take", "take_along_dim", "masked_select",
                     "flip", "roll", "sort", "topk"})) {
    return internal::kOpSelects | internal::kOpReorders;
  }
  if (IsOneOf(
          name,
          {"embedding",  "where",           "cat",     "concat", "stack",    "hstack",
           "vstack",     "clone",           "copy",    "to",     "_to_copy", "type_as",
           "contiguous", "reshape",         "flatten", "repeat", "tile",     "repeat_interleave",
           "pad",        "constant_pad_nd", "triu",    "tril",   "diag",     "fill",
           "full",       "full_like",       "new_full"})) {
    return internal::kOpSelects;
  }
  return 0;
}

// `name` is qualified and has no overload, as in "aten::add_".
inline Rules RulesFor(std::string_view name) {
  Rules rules;
  if (StartsWith(name, "c10d::") && EndsWith(name, "_")) rules.role = Role::kReceive;
  if (StartsWith(name, "_c10d_functional")) rules.role = Role::kWrapper;
  if (StartsWith(name, "profiler::")) rules.role = Role::kMetadata;
  constexpr std::string_view kAten = "aten::";
  if (!StartsWith(name, kAten)) return rules;
  name.remove_prefix(kAten.size());
  rules.role = RoleOfAten(name);
  rules.flags = FlagsOfAten(name);
  // numpy() cannot be told from tolist(), and what either gives is seen again if it is printed.
  rules.sink = name == "resolve_neg" ? internal::Sink::kConverted : internal::Sink::kTaken;
  rules.per_element = StartsWith(name, "_foreach_") || StartsWith(name, "_amp_foreach_") ||
                      StartsWith(name, "_fused_ada") || StartsWith(name, "_fused_sgd");
  rules.ignores_first = EndsWith(name, "_like") || StartsWith(name, "new_") ||
                        rules.role == Role::kRandomFill ||
                        IsOneOf(name, {"copy_", "fill_", "zero_", "_foreach_copy_"});
  rules.may_update_statistics = name.find("backward") == std::string_view::npos &&
                                !EndsWith(name, "_no_training") && !EndsWith(name, "_no_update") &&
                                !EndsWith(name, "_functional");
  return rules;
}

}  // namespace opscope::pytorch
