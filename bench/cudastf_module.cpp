#include "cudastf_module.hpp"

#include "check.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace bench {

void *cudastf_symbol(const char *name) {
    const std::filesystem::path path =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("stf-bench-cudastf.so");
    void *const module = dlopen(path.c_str(), RTLD_NOW);
    void *const symbol = module != nullptr ? dlsym(module, name) : nullptr;
    if (symbol == nullptr)
        fail("loading CUDASTF", dlerror());
    return symbol;
}

} // namespace bench
