// cuda-caller [FATBIN]: a CUDA program that names its own kernel by its host stub. Given the
// kernel's fat binary, it also names it by cudaKernel_t, which needs a GPU.
#include "axpy.h"
#include "check.h"

#include <cstdio>
#include <cstdlib>

static cudaKernel_t handle;

static stf_status record_stub(stf_context *ctx, size_t n, int a, stf_data x, stf_data y) {
    return stf_kernel(ctx, stf_with_host(axpy, axpy_on_host), stf_grid_for(n, 128),
                      stf_value(size_t, n), stf_value(int, a), stf_in(x), stf_inout(y));
}

static stf_status record_handle(stf_context *ctx, size_t n, int a, stf_data x, stf_data y) {
    return stf_kernel(ctx, handle, stf_grid_for(n, 128), stf_value(size_t, n), stf_value(int, a),
                      stf_in(x), stf_inout(y));
}

static bool succeeded(cudaError_t error) {
    if (error != cudaSuccess)
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    return error == cudaSuccess;
}

static bool check_linked_handle() {
    return succeeded(cudaGetKernel(&handle, axpy)) && check_axpy("cudaGetKernel", record_handle);
}

static bool check_loaded_handle(const char *fatbin) {
    cudaLibrary_t library;
    if (!succeeded(
            cudaLibraryLoadFromFile(&library, fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0)))
        return false;
    bool ok = succeeded(cudaLibraryGetKernel(&handle, library, "axpy")) &&
              check_axpy("cudaLibraryGetKernel", record_handle);
    return succeeded(cudaLibraryUnload(library)) && ok;
}

int main(int argc, char **argv) {
    bool ok = check_axpy("host stub", record_stub);
    if (argc > 1) {
        ok = check_linked_handle() && ok;
        ok = check_loaded_handle(argv[1]) && ok;
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
