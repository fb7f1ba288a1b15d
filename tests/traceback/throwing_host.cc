// throwing_host CASE: prints the traceback of what the case throws, or lets it go uncaught.
#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "opscope/opscope.h"
#include "opscope/traceback.h"

namespace fw {

void Dispatch(void (*user)()) { user(); }
void Run(void (*user)()) { Dispatch(user); }
void Validate() { throw std::invalid_argument("bad argument"); }
void Call() { Validate(); }

}  // namespace fw

namespace fwtools {

void Run(void (*user)()) { user(); }

}  // namespace fwtools

char** g_arguments;

void F1() {
  throw std::runtime_error("from F1");  // F1 throws
}
void F2() { F1(); }
void Rejected() { fw::Call(); }
void Middle() { fw::Run(F2); }
void Seven() { throw 7; }

void Print() { std::cout << opscope::TracebackOf(std::current_exception()); }

void Catch(void (*thrower)()) {
  try {
    thrower();
  } catch (...) {
    Print();
  }
}

void User() { fw::Run(F2); }
void Framework() { fw::Run(Rejected); }
void Twice() { fw::Run(Middle); }
void Tools() { fwtools::Run(F1); }

void At() {
  std::vector<int>(3).at(5) = 1;  // at fails
}

void Rethrow() {
  try {
    User();
  } catch (...) {
    throw;
  }
}

void Future() { std::async(std::launch::async, User).get(); }

void Nested() {
  try {
    User();
  } catch (...) {
    std::throw_with_nested(std::logic_error("outer"));
  }
}

void Cycle() {
  struct Loop : std::nested_exception {};
  try {
    throw Loop();
  } catch (Loop& loop) {
    loop = Loop();  // Now it is nested in itself.
    throw;
  }
}

void Interleaved() {
  try {
    F1();
  } catch (...) {
    Catch(Seven);
    throw;
  }
}

// The second object most likely gets the address of the first.
void Made() {
  try {
    F1();
  } catch (const std::runtime_error&) {
    std::cout << "dropped\n";
  }
  std::rethrow_exception(std::make_exception_ptr(std::runtime_error("made")));
}

void* Open(const char* path) { return dlopen(path, RTLD_NOW); }

// Arguments: the plug-in, another to load in its place, and whether its file is replaced too.
void Unloaded() {
  void* plugin = Open(g_arguments[2]);
  std::exception_ptr kept;
  try {
    reinterpret_cast<void (*)()>(dlsym(plugin, "Throw"))();
  } catch (int) {
    kept = std::current_exception();
    dlclose(plugin);
    const bool replace = g_arguments[4] != nullptr;
    if (replace && std::rename(g_arguments[3], g_arguments[2]) != 0) std::abort();
    Open(g_arguments[replace ? 2 : 3]);
    Print();
  }
}

// More than fit the first levels of the table, each destroyed exactly once.
void Many() {
  static int alive = 0;
  struct Counted {
    Counted() { ++alive; }
    Counted(const Counted& /*other*/) { ++alive; }
    Counted& operator=(const Counted&) = delete;
    ~Counted() { --alive; }
  };
  std::vector<std::exception_ptr> kept;
  for (int i = 0; i < 6000; ++i) {
    try {
      errno = i;
      if (i % 2 == 0) throw Counted();
      Seven();
    } catch (...) {
      if (errno != i) std::abort();
      kept.push_back(std::current_exception());
    }
  }
  std::map<std::string, int> sites;
  for (const auto& exception : kept) ++sites[opscope::TracebackOf(exception).back().function];
  std::cout << sites["Many"] << ' ' << sites["Seven"] << ' ' << alive << ' ';
  std::thread([&] { kept.clear(); }).join();
  std::cout << alive << '\n';
}

void Here() {
  const opscope::Traceback traceback = opscope::CurrentTraceback();  // here
  std::cout << traceback << traceback.back().function << ':' << traceback.back().line << '\n';
}

// Prints one stored traceback under each option; "1" means that it showed the framework.
void Options() {
  static opscope::Traceback stored;
  fw::Run([] { stored = opscope::CurrentTraceback(); });
  const auto show = [] { std::cout << (stored.ToString().find("in fw::") != std::string::npos); };
  show();
  opscope::SetDebugOptions({true});
  std::thread(show).join();
  {
    const opscope::ScopedDebugOptions filtered({false});
    show();
    std::thread(show).join();
    {
      const opscope::ScopedDebugOptions full({true});
      show();
    }
    show();
  }
  show();
  opscope::SetDebugOptions({false});
  show();
}

void Kept() {
  opscope::KeepFrames("fw::Dispatch");
  User();
}

void FromCode() {
  opscope::SetDebugOptions({});
  User();
}

void Noexcept() noexcept { User(); }  // NOLINT(bugprone-exception-escape)
void InThread() { std::thread(User).join(); }

void OnSmallStack() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max<size_t>(PTHREAD_STACK_MIN, 32 << 10));
  pthread_t thread{};
  pthread_create(
      &thread, &attributes, [](void*) { return User(), static_cast<void*>(nullptr); }, nullptr);
  pthread_join(thread, nullptr);
}

void Terminate() { std::terminate(); }

void AfterOps() {
  for (const char* type : {"Older", "Newer"}) opscope::Record(type, {}, {1.0});
  User();
}

void HostHandler() {
  std::set_terminate([] {
    std::cout << "host handler" << std::endl;
    std::_Exit(42);
  });
  User();
}

void ChainingHandler() {
  static const std::terminate_handler kPrevious = std::set_terminate([] {
    std::cout << "host handler" << std::endl;
    kPrevious();
  });
  User();
}

int main(int argc, char** argv) {
#define CASE(name) \
  { #name, name }
  const std::map<std::string, void (*)()> cases = {
      CASE(User),           CASE(Framework), CASE(Twice),       CASE(Tools),
      CASE(Seven),          CASE(At),        CASE(Rethrow),     CASE(Future),
      CASE(Nested),         CASE(Cycle),     CASE(Interleaved), CASE(Made),
      CASE(Unloaded),       CASE(Many),      CASE(Here),        CASE(Options),
      CASE(Kept),           CASE(FromCode),  CASE(Noexcept),    CASE(InThread),
      CASE(OnSmallStack),   CASE(Terminate), CASE(AfterOps),    CASE(HostHandler),
      CASE(ChainingHandler)};
  if (argc < 2) return 2;
  g_arguments = argv;
  if (std::getenv("NO_RULES") == nullptr) opscope::HideFrames("fw");
  void (*chosen)() = cases.find(argv[1])->second;
  if (std::getenv("UNCAUGHT") != nullptr) {
    chosen();
  } else {
    Catch(chosen);
  }
}
