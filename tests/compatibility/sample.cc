// The program that the kept recordings come from. With an argument, it ends by SIGKILL.
#include <opscope/opscope.h>

#include <cmath>
#include <csignal>
#include <vector>

int main(int argc, char** /*argv*/) {
  opscope::SetMetadata("cells", 2);
  opscope::Graph graph("model");
  const auto input = graph.AddOp("Placeholder", "x");
  std::vector<double> depth = {2, 0.25};
  std::vector<double> speed(2);
  for (int step = 0; step < 2; ++step) {
    const opscope::Region region("step");
    opscope::Op drain("Drain", {depth});
    for (double& d : depth) d -= 0.2;
    drain.Finish({depth});
    graph.Trace(input, {depth});
    for (size_t i = 0; i < depth.size(); ++i) speed[i] = std::sqrt(depth[i]);
    opscope::Record("WaveSpeed", {depth}, {speed});
    if (step == 0) opscope::Flush();
  }
  if (argc > 1) raise(SIGKILL);
  opscope::Check("speed", speed);
}
