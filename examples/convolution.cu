// Circular convolution with cuFFT: two transforms side by side, a kernel, and a transform back.
#include <cufft.h>
#include <stf/stf.h>

#include <cmath>
#include <cstdio>
#include <vector>

using Complex = cufftDoubleComplex;
constexpr int n = 1 << 18;
constexpr int taps = 16;

// Each transform gets a work area of its own, so that two may use one plan at the same time.
static int transform(const stf_host_call *call) {
    cufftHandle plan = stf_host_value(call, 0, cufftHandle);
    return cufftSetStream(plan, call->stream) ||
           cufftSetWorkArea(plan, stf_host_pointer(call, 2, void)) ||
           cufftExecZ2Z(plan, stf_host_pointer(call, 3, Complex),
                        stf_host_pointer(call, 4, Complex), stf_host_value(call, 1, int));
}

__global__ void multiply(const Complex *x, Complex *y) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = cuCmul(cuCmul(x[i], y[i]), {1.0 / n, 0}); // cuFFT does not normalise
}

static void convolve(stf_context *ctx, cufftHandle plan, size_t work_bytes, stf_data signal,
                     stf_data filter, stf_data result) {
    auto fft = [&](int direction, stf_data from, stf_data to) {
        stf_stream_pure(ctx, transform, stf_value(cufftHandle, plan), stf_value(int, direction),
                        stf_scratch(work_bytes), stf_in(from), stf_out(to));
    };
    // Destroyed before the submit, the spectra are temporaries in the graph's own memory.
    stf_data response = stf_data_create(ctx, n, sizeof(Complex));
    stf_data spectrum = stf_data_create(ctx, n, sizeof(Complex));
    fft(CUFFT_FORWARD, filter, response);
    fft(CUFFT_FORWARD, signal, spectrum);
    stf_kernel(ctx, multiply, stf_grid_for(n, 256), stf_in(response), stf_inout(spectrum));
    fft(CUFFT_INVERSE, spectrum, result);
    stf_data_destroy(ctx, response);
    stf_data_destroy(ctx, spectrum);
}

static bool run(cufftHandle plan, size_t work_bytes) {
    std::vector<Complex> signal(n), filter(n), result(n);
    for (int i = 0; i < n; i++) {
        signal[i] = {sin(0.1 * i), cos(0.7 * i)};
        filter[i] = {i < taps ? 1.0 / (i + 1) : 0, 0};
    }

    stf_context_params params = {};
    params.on_error = [](void *, stf_status, const char *text) { fprintf(stderr, "%s\n", text); };
    stf_context *ctx;
    if (stf_context_create(&ctx, &params) != STF_OK)
        return false;
    convolve(ctx, plan, work_bytes, stf_data_wrap_const(ctx, signal.data(), n, sizeof(Complex)),
             stf_data_wrap_const(ctx, filter.data(), n, sizeof(Complex)),
             stf_data_wrap(ctx, result.data(), n, sizeof(Complex)));
    if (stf_context_destroy(ctx) != STF_OK) // submits, waits, and writes the result back
        return false;

    double error = 0;
    for (int i = 0; i < n; i++) {
        Complex sum = {0, 0};
        for (int tap = 0; tap < taps; tap++)
            sum = cuCfma(filter[tap], signal[(i + n - tap) % n], sum);
        error += cuCabs(cuCsub(result[i], sum)) / n;
    }
    printf("mean difference from the direct sum: %.1e\n", error);
    return error < 1e-12;
}

int main() {
    cufftHandle plan;
    size_t work_bytes;
    if (cufftCreate(&plan) || cufftSetAutoAllocation(plan, 0) ||
        cufftMakePlan1d(plan, n, CUFFT_Z2Z, 1, &work_bytes)) {
        fputs("cuFFT could not make a plan; it needs a GPU\n", stderr);
        return 1;
    }
    bool right = run(plan, work_bytes);
    return cufftDestroy(plan) == CUFFT_SUCCESS && right ? 0 : 1;
}
