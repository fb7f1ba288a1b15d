#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "interp_hooks/numpy/observe.h"

namespace opscope::numpy {

// CPython's slots and methods are bare function pointers, so each one that is replaced needs an
// entry point of its own. Patch() hands out one of `kCount`. While calls are being observed it
// leads to kHandler(original, function, arguments...), and otherwise straight to the original.
template <auto kHandler, size_t kCount>
class Trampolines;

template <typename Result, typename... Parameters,
          Result (*kHandler)(Result (*)(Parameters...), Function, Parameters...), size_t kCount>
class Trampolines<kHandler, kCount> {
 public:
  using Pointer = Result (*)(Parameters...);

  // Returns false if none is left.
  static bool Patch(Pointer& slot, Function function) {
    static constexpr auto kEntries = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array<Pointer, kCount>{&Enter<kIndex>...};
    }
    (std::make_index_sequence<kCount>());
    if (slot == nullptr) return true;
    if (used_ == kCount) return false;
    sites_[used_] = {slot, function};
    slot = kEntries[used_++];
    return true;
  }

 private:
  struct Site {
    Pointer original;
    Function function;
  };

  [[gnu::noinline]] static Result Dispatch(Parameters... parameters, const Site& site) {
    if (!ShouldObserve()) return site.original(parameters...);
    return kHandler(site.original, site.function, parameters...);
  }

  template <size_t kIndex>
  static Result Enter(Parameters... parameters) {
    return Dispatch(parameters..., sites_[kIndex]);
  }

  static inline std::array<Site, kCount> sites_;
  static inline size_t used_ = 0;
};

}  // namespace opscope::numpy
