#include "runtime/traceback/terminate.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>
#include <utility>

#include "runtime/base/sync.h"
#include "runtime/format/text.h"
#include "runtime/frames/names.h"
#include "runtime/stack/capture.h"
#include "runtime/traceback/last_words.h"
#include "runtime/traceback/presenter.h"
#include "runtime/traceback/throws.h"

namespace opscope::traceback {
namespace {

constexpr size_t kMaxNested = 1000;

constinit std::atomic<std::terminate_handler> g_first = nullptr;   // What we found at the start.
constinit std::atomic<std::terminate_handler> g_latest = nullptr;  // The host's choice now.

std::string MessageOf(const std::exception_ptr& exception) {
  const auto text = [](const char* pointer) { return pointer != nullptr ? pointer : ""; };
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return text(error.what());
  } catch (const std::string& message) {
    return message;
  } catch (const char* message) {
    return text(message);
  } catch (int number) {
    return std::to_string(number);
  } catch (...) {
    return {};
  }
}

std::exception_ptr NestedIn(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::nested_exception& outer) {
    return outer.nested_ptr();
  } catch (...) {
    return nullptr;
  }
}

void Report() {
  Presenter& presenter = Presenter::Get();
  std::vector<frames::Error> chain = DescribeException(std::current_exception());
  const char* heading = chain.empty() ? "std::terminate was called" : "uncaught C++ exception";
  if (chain.empty() || chain.front().frames.empty()) {
    chain.insert(chain.begin(), {"std::terminate", "", presenter.Resolve(stack::Capture())});
  }
  presenter.RecordFailure(chain, 0);
  std::string text = presenter.RenderErrors(chain, frames::WantsColour(2));
  text.pop_back();
  Say(heading + ('\n' + text));
}

[[noreturn]] void OnTerminate() {
  // The host's handler may pass on to the one that it replaced, which is this one.
  static constinit thread_local int depth = 0;
  if (depth++ > 0) {
    if (depth == 2) g_first.load()();
    std::abort();
  }
  if (!base::Mutex::AnyHeldByThisThread() && BeginLastWords()) {
    try {
      Report();
      EndLastWords();
    } catch (const std::exception&) {
      WithdrawLastWords();  // Out of memory. The report of SIGABRT brings its own.
    }
  }
  g_latest.load()();
  std::abort();
}

}  // namespace

std::vector<frames::Error> DescribeException(std::exception_ptr exception) {
  std::vector<frames::Error> chain;
  std::vector<std::exception_ptr> seen;
  while (exception != nullptr && seen.size() < kMaxNested &&
         std::ranges::find(seen, exception) == seen.end()) {
    const internal::ThrowSite site = SiteOf(exception);
    std::string type = frames::DemangleType(site.mangled_type);
    // What std::throw_with_nested() makes of the type that the user wrote.
    if (constexpr std::string_view kWrapper = "std::_Nested_exception<";
        type.starts_with(kWrapper)) {
      type = std::string(
          format::Trim(type.substr(kWrapper.size(), type.size() - kWrapper.size() - 1)));
    }
    chain.push_back({type, MessageOf(exception), Presenter::Get().Resolve(site.stack)});
    seen.push_back(std::exchange(exception, NestedIn(exception)));
  }
  return chain;
}

void InstallTerminateHandler() {
  g_latest = std::get_terminate();
  g_first = g_latest.load();
  KeepTerminateHandler();
}

void KeepTerminateHandler() {
  if (std::get_terminate() == OnTerminate || g_first.load() == nullptr) return;
  const std::terminate_handler replaced = std::set_terminate(OnTerminate);
  if (replaced != OnTerminate && replaced != nullptr) g_latest = replaced;
}

}  // namespace opscope::traceback
