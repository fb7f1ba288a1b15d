// What a recording call throws when its op meets OPSCOPE_BREAK, if OPSCOPE_ON_BREAK is `raise`.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "opscope/internal/view.h"

namespace opscope {

class OPSCOPE_EXPORT BreakpointError : public std::runtime_error {
 public:
  // An op, with the innermost frame of the user's own code. `line` is 0 where that is not known.
  struct Place {
    std::string op;
    std::string file;
    int line = 0;
    std::string function;
  };

  BreakpointError(const std::string& message, std::shared_ptr<const Place> origin);
  ~BreakpointError() override;

  // Where the op's NaN or infinity was born. Null if its outputs are finite.
  const Place* origin() const noexcept { return origin_.get(); }

 private:
  std::shared_ptr<const Place> origin_;
};

}  // namespace opscope
