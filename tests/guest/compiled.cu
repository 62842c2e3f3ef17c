// Kernels that are built as PTX for compute capability 7.5, with dynamic parallelism.
#include <cstdio>
#include <stf/stf.h>

STF_LOOP(set_slowly, (i), (STF_VALUE(int, value), STF_EACH_OUT(int, x)), {
    double a = value;
    for (int k = 0; k < 3000; k++)
        a = sqrt(a + 2);
    *x = value + (a < 0);
});
STF_LOOP(twice, (i), (STF_EACH_INOUT(int, x)), { *x *= 2; });

__global__ void await_and_copy(const int *from, int *to) {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    *to = *from;
}

__global__ void increment(int *x) {
    ++*x;
}

__global__ void increment_by_child(int *x) {
    increment<<<1, 1>>>(x);
}

static bool holds(stf_context *ctx, stf_data x, int expected, const char *what) {
    int found = 0;
    if (stf_data_read(ctx, x, &found, sizeof found) == STF_OK && found == expected)
        return true;
    std::printf("%s: %d, and not %d. %s\n", what, found, expected, stf_error_message(ctx));
    return false;
}

static bool a_wait_that_was_compiled_out_is_not_trusted(stf_context *ctx) {
    const stf_data x = stf_data_scalar(ctx, sizeof(int));
    const stf_data y = stf_data_scalar(ctx, sizeof(int));
    stf_launch launch = stf_grid(1, 1);
    launch.awaits = true;
    bool right = true;
    for (int value = 1; right && value <= 20; value++) {
        stf_run(ctx, set_slowly, stf_range(1), value, x);
        stf_kernel(ctx, await_and_copy, launch, stf_in(x), stf_out(y));
        right = holds(ctx, y, value, "awaits");
    }
    return right;
}

// The first epoch is a conditional node, which the second's kernel cannot be patched into.
static bool a_kernel_in_a_repeat_may_launch_kernels(stf_context *ctx) {
    const stf_data x = stf_data_scalar(ctx, sizeof(int));
    bool right = true;
    for (int epoch = 0; right && epoch < 4; epoch++) {
        stf_fill(ctx, x, stf_value(int, 0));
        stf_repeat(ctx, 5 + epoch) {
            stf_kernel(ctx, epoch == 0 ? increment : increment_by_child, stf_grid(1, 1),
                       stf_inout(x));
            stf_run(ctx, twice, stf_range(1), x);
        }
        right = holds(ctx, x, (64 << epoch) - 2, "dynamic parallelism");
    }
    return right;
}

int main() {
    stf_context *ctx = nullptr;
    if (stf_context_create(&ctx, nullptr) != STF_OK)
        return 1;
    bool right = a_wait_that_was_compiled_out_is_not_trusted(ctx);
    right &= a_kernel_in_a_repeat_may_launch_kernels(ctx);
    return stf_context_destroy(ctx) != STF_OK || !right;
}
