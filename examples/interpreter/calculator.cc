// A stack calculator whose scripts show up in recordings and tracebacks. Each line of a script is
// a word and its definition; `main` is run.
//
//   OPSCOPE_DIR=runs calculator roots.calc; opscope why runs
#include <opscope/interpreter.h>
#include <opscope/opscope.h>
#include <opscope/traceback.h>

#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace calc {

class Machine {
 public:
  explicit Machine(std::string path) : path_(std::move(path)) {
    std::ifstream file(path_);
    int line = 1;
    for (std::string text; std::getline(file, text); ++line) {
      std::istringstream words(text.substr(0, text.find('#')));
      if (std::string name; words >> name) {
        definitions_[name] = {line, {std::istream_iterator<std::string>(words), {}}};
      }
    }
  }

  // Not inlined, since the script's frame takes the place of the whole native frame.
  __attribute__((noinline)) void Run(const std::string& name) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end()) throw std::runtime_error("unknown word: " + name);
    const opscope::InterpreterFrame frame(name, path_, found->second.line);
    for (const std::string& word : found->second.words) {
      if (!RunBuiltin(word)) Run(word);
    }
  }

 private:
  struct Definition {
    int line;
    std::vector<std::string> words;
  };

  bool RunBuiltin(const std::string& word) {
    if (double number = 0; std::istringstream(word) >> number) {
      stack_.push_back(number);
    } else if (word == "sqrt") {
      const double x = Pop();
      opscope::Record(word, {x}, {stack_.emplace_back(std::sqrt(x))});
    } else if (word == "-" || word == "*") {
      const double y = Pop();
      const double x = Pop();
      opscope::Record(word, {x, y}, {stack_.emplace_back(word == "-" ? x - y : x * y)});
    } else if (word == "print") {
      const double x = Pop();
      opscope::Check("printed", x);
      std::cout << x << '\n';
    } else {
      return false;
    }
    return true;
  }

  double Pop() {
    if (stack_.empty()) throw std::runtime_error("the stack is empty");
    const double top = stack_.back();
    stack_.pop_back();
    return top;
  }

  std::string path_;
  std::map<std::string, Definition> definitions_;
  std::vector<double> stack_;
};

}  // namespace calc

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: calculator SCRIPT\n";
    return 2;
  }
  opscope::HideFrames("calc::");
  try {
    calc::Machine(argv[1]).Run("main");
  } catch (const std::exception&) {
    std::cerr << opscope::TracebackOf(std::current_exception());
    return 1;
  }
}
