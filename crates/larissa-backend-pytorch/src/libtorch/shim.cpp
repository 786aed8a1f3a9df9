// The parts of libtorch that tch does not wrap. One that can fail returns null, or an error for the caller to free.

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/codegen/fuser/interface.h>
#include <torch/csrc/jit/passes/tensorexpr_fuser.h>
#include <torch/csrc/jit/runtime/graph_executor.h>

#include <cstring>

namespace jit = torch::jit;

struct Switches {
  bool inference_mode, cudnn, jit_executor, jit_profiling, fuser;
};

// The settings that libtorch keeps for each thread. They end when this does.
struct Scope {
  c10::InferenceMode inference_mode;
  c10::NoGradGuard no_gradients;
  jit::GraphOptimizerEnabledGuard optimise;
  c10::OptionalDeviceGuard device;

  Scope(bool inference, bool optimised) : inference_mode(inference), optimise(optimised) {}
};

template <typename Work>
static char* attempt(Work work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return strdup(error.what());
  } catch (...) {
    return strdup("libtorch threw something that is not an exception");
  }
}

// The fuser's pass stays on even where it may fuse nothing: it is also what takes the profiling nodes out of a graph.
static void allow_fusion_on_gpu(bool allowed) {
  jit::setTensorExprFuserEnabled(true);
  jit::overrideCanFuseOnGPU(allowed);
  jit::overrideCanFuseOnCPU(false);
}

extern "C" {

// `gpu` is -1 for the CPU.
char* larissa_torch_enter(const Switches* switches, bool optimise, int gpu, Scope** scope) {
  return attempt([&] {
    at::globalContext().setUserEnabledCuDNN(switches->cudnn);
    jit::getExecutorMode() = switches->jit_executor;
    jit::getProfilingMode() = switches->jit_profiling;
    allow_fusion_on_gpu(switches->fuser);
    auto entered = std::make_unique<Scope>(switches->inference_mode, optimise);
    if (gpu >= 0) entered->device.reset_device(c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(gpu)));
    *scope = entered.release();
  });
}

void larissa_torch_leave(Scope* scope) { delete scope; }

// The twin has the same tensors, but methods of its own.
char* larissa_torch_twin(const jit::Module* module, jit::Module** twin) {
  return attempt([&] { *twin = new jit::Module(module->clone(/*inplace=*/true)); });
}

char* larissa_torch_set_intra_op_threads(int count) {
  return attempt([&] {
    // Otherwise the thread's first operator would replace the count with the one that was set last.
    at::internal::lazy_init_num_threads();
    at::set_num_threads(count);
  });
}

char* larissa_torch_set_inter_op_threads(int count) {
  return attempt([&] {
    // It can be set only once, so a second model may only agree with the first.
    try {
      at::set_num_interop_threads(count);
    } catch (const c10::Error&) {
      if (static_cast<int>(at::get_num_interop_threads()) != count) throw;
    }
  });
}

char* larissa_torch_count_gpus(int* count) {
  return attempt([&] { *count = at::detail::getCUDAHooks().deviceCount(); });
}

char* larissa_torch_empty_gpu_cache() {
  return attempt([] { at::accelerator::emptyCache(); });
}

const void* larissa_torch_address_in_library() { return reinterpret_cast<const void*>(&at::get_num_threads); }
}
