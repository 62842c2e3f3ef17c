// Compiling the baselines' kernels with NVRTC, and loading them.
#ifndef BENCH_LOOPS_COMPILE_HPP
#define BENCH_LOOPS_COMPILE_HPP

#include <cuda_runtime_api.h>

#include <string>

namespace bench::loops {

struct Compiled {
    std::string cubin; // empty if the source did not compile
    std::string log;
};

// That of the current device, such as 90.
int device_capability();

// Compiles with the options that stf gives NVRTC, and with NVRTC's disk cache off. Any thread may
// call this. The first call loads NVRTC: the program does not link with it, so that the cost of
// loading it can be timed.
Compiled compile(const std::string &source, int capability);

class Module {
  public:
    explicit Module(Compiled compiled);
    Module(const Module &) = delete;
    Module &operator=(const Module &) = delete;
    ~Module();

    // An `extern "C"` kernel, as the runtime's launches and graph nodes take it.
    void *kernel(const std::string &name) const;

  private:
    Compiled code; // the driver may read the cubin until the library is unloaded
    cudaLibrary_t library = nullptr;
};

} // namespace bench::loops

#endif
