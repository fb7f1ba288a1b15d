#include "opscope/breakpoint.h"

#include <utility>

#include "opscope/internal/breaks.h"

namespace opscope {

constinit std::atomic<bool> internal::g_has_breakpoints = false;
constinit std::atomic<internal::ScriptBreaks*> internal::g_script_breaks = nullptr;

BreakpointError::BreakpointError(const std::string& message, std::shared_ptr<const Place> origin)
    : std::runtime_error(message), origin_(std::move(origin)) {}

BreakpointError::~BreakpointError() = default;

}  // namespace opscope
