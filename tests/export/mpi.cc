// Rank R works R + 1 times. Each rank prints what it measured itself, as "NAME SECONDS" lines.
#include <mpi.h>
#include <opscope/opscope.h>

#include <chrono>
#include <cstdio>
#include <thread>

namespace {

void Work(const char* name, int times) {
  double seconds = 0;
  for (int i = 0; i < times; ++i) {
    const opscope::Region region(name);
    const double start = MPI_Wtime();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    seconds += MPI_Wtime() - start;
  }
  std::printf("%s %.9f\n", name, seconds);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  opscope::SetMetadata("problem_size", 512);
  opscope::SetMetadata("dt", 0.125);
  opscope::SetMetadata("region", "a,b=c\\d\ne ");
  {
    const opscope::Region main("main");
    Work("solve", rank + 1);
    if (rank == 2) Work("output", 1);
    double value = rank;
    opscope::Op reduce("Allreduce", {value});
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    reduce.Finish({value});
  }
  MPI_Finalize();
}
