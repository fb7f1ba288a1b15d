// Entry points that programs built with earlier headers call.
#include "opscope/opscope.h"

namespace opscope::internal {

struct OptionsWithoutBreakpoints {
  std::string dir, run, mode, ops, dtypes, sources, keep, max_size;
};

OPSCOPE_EXPORT bool StartWithoutBreakpoints(const OptionsWithoutBreakpoints& given) noexcept
    __asm__("_ZN7opscope5StartERKNS_7OptionsE");

bool StartWithoutBreakpoints(const OptionsWithoutBreakpoints& given) noexcept {
  return Start({given.dir, given.run, given.mode, given.ops, given.dtypes, given.sources,
                given.keep, given.max_size});
}

}  // namespace opscope::internal
