// y += a * x, a hundred times with a new a each time: one graph is built, and then patched.
#include <stf/stf.h>

#include <cstdio>
#include <vector>

__global__ void saxpy(size_t n, float a, const float *x, float *y) {
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}

// Optional: what runs in the kernel's place where there is no GPU.
static int saxpy_on_host(const stf_host_call *call) {
    for (size_t i = 0; i < stf_host_value(call, 0, size_t); i++)
        stf_host_pointer(call, 3, float)[i] +=
            stf_host_value(call, 1, float) * stf_host_pointer(call, 2, const float)[i];
    return 0;
}

int main() {
    const size_t n = 100000;
    std::vector<float> host_x(n, 1), host_y(n, 0);

    stf_context_params params = {};
    params.on_error = [](void *, stf_status, const char *text) { fprintf(stderr, "%s\n", text); };
    stf_context *ctx;
    if (stf_context_create(&ctx, &params) != STF_OK)
        return 1;
    stf_data x = stf_data_wrap_const(ctx, host_x.data(), n, sizeof(float));
    stf_data y = stf_data_wrap(ctx, host_y.data(), n, sizeof(float));

    stf_status status = STF_OK;
    for (int step = 1; step <= 100 && status == STF_OK; step++) {
        stf_kernel(ctx, stf_with_host(saxpy, saxpy_on_host), stf_grid_for(n, 256),
                   stf_value(size_t, n), stf_value(float, step), stf_in(x), stf_inout(y));
        status = stf_submit(ctx); // also reports any error in recording
    }
    if (stf_context_destroy(ctx) != STF_OK || status != STF_OK) // waits, and writes host_y back
        return 1;

    printf("y[0] = %g\n", host_y[0]);
    return host_y == std::vector<float>(n, 5050) ? 0 : 1;
}
