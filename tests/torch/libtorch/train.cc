// A libtorch program. Usage: train BAD_STEP [DIR]; with DIR it starts recording by itself.
#include <ATen/core/Tensor.h>
#include <ATen/ops/randn.h>
#include <c10/core/GradMode.h>
#include <opscope/opscope.h>

#include <cstdio>
#include <cstdlib>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  at::Tensor weight = at::randn({4}).requires_grad_();
  if (argc > 2) opscope::Start({.dir = argv[2]});
  for (int step = 0; step < 6; ++step) {
    const at::Tensor x = at::randn({8, 4}).mul(step == std::atoi(argv[1]) ? 0 : 1);
    const at::Tensor squared = x.matmul(weight).square().sum();
    const at::Tensor loss = squared.sqrt();  // origin
    loss.backward();
    const c10::NoGradGuard no_grad;
    weight.sub_(weight.grad(), 0.01);
    weight.mutable_grad().zero_();
  }
  std::puts("done");
}
