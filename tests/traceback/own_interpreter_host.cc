// own_interpreter_host SCRIPT CASE: runs two script functions, with a native one between them.
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

#include "opscope/interpreter.h"
#include "opscope/opscope.h"
#include "opscope/traceback.h"

std::string g_script;
std::string g_case;
int* volatile g_nowhere = nullptr;

void Builtin() {
  if (g_case == "throw") throw std::runtime_error("from a builtin");
  if (g_case == "crash") *g_nowhere = 1;
  if (g_case == "op") {
    opscope::Check("value", std::stod("nan"));
  } else {
    std::cout << opscope::CurrentTraceback();
  }
}

void Loop(const std::string& function, int line, void (*next)()) {
  opscope::InterpreterFrame frame(function, g_script);
  frame.SetLine(line);
  next();
}

void Callback() { Loop("inner", 2, Builtin); }

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  g_script = argv[1];
  g_case = argv[2];
  if (g_case == "heap") {
    const auto frame = std::make_unique<opscope::InterpreterFrame>("loose", g_script, 1);
    Builtin();
  } else if (g_case == "broken") {
    const opscope::InterpreterFrame frame({reinterpret_cast<char*>(g_nowhere + 1), 8}, g_script);
    g_case = "crash";
    Builtin();
  } else if (g_case == "reuse") {
    for (const char* name : {"first", "other"}) Loop(name, 1, Builtin);
  } else {
    Loop("outer", 1, Callback);
  }
}
