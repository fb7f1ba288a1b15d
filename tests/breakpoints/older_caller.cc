// Declares Start() as the headers did before Options had breakpoints.
#include <string>

namespace opscope {

struct Options {
  std::string dir, run, mode, ops, dtypes, sources, keep, max_size;
};

bool Start(const Options& options) noexcept;

}  // namespace opscope

int main() {
  struct {
    opscope::Options options = {"older"};
    std::string neighbour = "this is no condition";
  } const memory;
  return opscope::Start(memory.options) ? 0 : 1;
}
