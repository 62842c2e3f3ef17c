#include "compile.hpp"

#include "../check.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <iterator>

#define NVRTC(function) reinterpret_cast<decltype(&function)>(symbol(nvrtc(), #function))
#define CHECK_NVRTC(function, ...) check(NVRTC(function)(__VA_ARGS__), #function)

namespace bench::loops {
namespace {

void *open_library(const std::string &file) {
    void *library = dlopen((BENCH_TOOLKIT_LIBRARIES "/" + file).c_str(), RTLD_NOW);
    if (library == nullptr)
        library = dlopen(file.c_str(), RTLD_NOW);
    if (library == nullptr)
        fail("loading NVRTC", dlerror());
    return library;
}

void *symbol(void *library, const char *name) {
    void *const address = dlsym(library, name);
    if (address == nullptr)
        fail("loading NVRTC", dlerror());
    return address;
}

// NVRTC opens its builtins by name, and has no search path of its own, so they are loaded first.
void *open_nvrtc() {
    void *const library = open_library("libnvrtc.so." + std::to_string(CUDART_VERSION / 1000));
    const auto version = reinterpret_cast<decltype(&nvrtcVersion)>(symbol(library, "nvrtcVersion"));
    int major = 0;
    int minor = 0;
    if (version(&major, &minor) != NVRTC_SUCCESS)
        fail("loading NVRTC", "it does not tell its version");
    open_library("libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor));
    return library;
}

void *nvrtc() {
    static void *const library = open_nvrtc();
    return library;
}

void check(nvrtcResult result, const char *call) {
    if (result != NVRTC_SUCCESS)
        fail(call, NVRTC(nvrtcGetErrorString)(result));
}

} // namespace

int device_capability() {
    int major = 0;
    int minor = 0;
    CHECK_CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    CHECK_CUDA(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
    return 10 * major + minor;
}

Compiled compile(const std::string &source, int capability) {
    const std::string target = "-arch=sm_" + std::to_string(capability);
    const char *const options[] = {target.c_str(), "-std=c++17", "-default-device",
                                   "-w",           "-fmad=true", "--no-cache"};
    nvrtcProgram program = nullptr;
    CHECK_NVRTC(nvrtcCreateProgram, &program, source.c_str(), "baseline", 0, nullptr, nullptr);
    Compiled code;
    size_t size = 0;
    if (NVRTC(nvrtcCompileProgram)(program, std::size(options), options) == NVRTC_SUCCESS) {
        CHECK_NVRTC(nvrtcGetCUBINSize, program, &size);
        code.cubin.resize(size);
        CHECK_NVRTC(nvrtcGetCUBIN, program, code.cubin.data());
    } else {
        CHECK_NVRTC(nvrtcGetProgramLogSize, program, &size);
        code.log.resize(size);
        CHECK_NVRTC(nvrtcGetProgramLog, program, code.log.data());
    }
    CHECK_NVRTC(nvrtcDestroyProgram, &program);
    return code;
}

Module::Module(Compiled compiled) : code(std::move(compiled)) {
    if (code.cubin.empty())
        fail("compiling a baseline", code.log.c_str());
    CHECK_CUDA(
        cudaLibraryLoadData(&library, code.cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
}

Module::~Module() {
    CHECK_CUDA(cudaLibraryUnload(library));
}

void *Module::kernel(const std::string &name) const {
    cudaKernel_t found = nullptr;
    check_cuda(cudaLibraryGetKernel(&found, library, name.c_str()), name.c_str());
    return found;
}

} // namespace bench::loops
