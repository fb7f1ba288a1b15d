#include "reader/store/stacks.h"

namespace opscope::reader {

frames::Rules RulesOf(const Process& process) {
  frames::Rules rules;
  for (const pb::FrameRule& rule : process.metadata().frame_rules) {
    rules.Add({rule.pattern(), rule.keep()});
  }
  rules.AddFromEnvironment();
  return rules;
}

std::vector<frames::Frame> StackOf(const Process& process, format::File file, uint32_t site) {
  std::vector<frames::Frame> stack = process.FramesOf(process.LocationOf(file, site));
  // TensorFlow's stacks end in its recorder.
  while (!stack.empty() && (stack.back().file.ends_with("/debug/lib/dumping_callback.py") ||
                            stack.back().file.ends_with("/framework/op_callbacks.py"))) {
    stack.pop_back();
  }
  return stack;
}

std::optional<frames::Frame> LibraryLineBelow(const frames::Frame& place,
                                              const std::vector<frames::Frame>& stack) {
  constexpr uint32_t kOnlyOps =
      internal::kMarkHost | internal::kMarkThin | internal::kMarkPresents | internal::kMarkOwn;
  for (const frames::Frame* frame = &stack.back(); frame != &place; --frame) {
    if (!frame->language.empty() && frame->line > 0 && (frame->marks & kOnlyOps) == 0)
      return *frame;
  }
  return std::nullopt;
}

}  // namespace opscope::reader
