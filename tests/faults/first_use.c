/* What a process does once: starting CUDA, loading NVRTC, compiling loops and fused kernels, and
 * loading those. Each case has a process of its own, whose parent has compiled nothing. */
#include "moves.h"

#include <dlfcn.h>

DECLARE_DIVERSION(void *, dlopen, (const char *path, int flags));

/* What to open in NVRTC's place, if anything. */
static const char *impostor;

void *diverted_dlopen(const char *path, int flags) {
    return real_dlopen(impostor && strstr(path, "libnvrtc") ? impostor : path, flags);
}

/* Setting up and ending are swept elsewhere, and a process for each of their calls is slow. */
static void run_first_epoch(struct life *life, move *const *moves) {
    pause_failures(life);
    begin_context(life);
    add_array(life, MEMORY_DEVICE, 1);
    resume_failures(life);
    run_epoch(life, moves, 2);
    assert_counted(life, resident_blocks);
    pause_failures(life);
    end_context(life);
}

LIFE_UNDER(compiling_a_fused_kernel,
           SINGLE_FAILURES | 1 << HEAP_SHORTAGE | 1 << CUDA_BROKEN | 1 << DEVICE_FAULT,
           sweep_apart) {
    run_first_epoch(life, MOVES(by_resident_region));
}

/* Finding the driver's functions, making the shared pools, and loading the built-in kernels. */
LIFE_UNDER(starting_cuda, SINGLE_FAILURES | 1 << CUDA_BROKEN, sweep_apart) {
    begin_context(life);
    add_array(life, OWNED, 1);
    run_epoch(life, MOVES(by_repeat), 2);
    read_arrays(life);
    end_context(life);
}

STF_LOOP(increment, (i), (STF_EACH_INOUT(uint32_t, x)), { *x += 1; });

static void nvrtc_is_looked_for_again_after_it_was_missing(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data x = create_ramp(ctx, N, 0);
    const char *const cases[][2] = {{"libstf-absent.so", "NVRTC could not be loaded"},
                                    {"libm.so.6", "has no nvrtc"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        impostor = cases[i][0];
        (void)stf_run(ctx, increment, stf_range(N), x);
        impostor = NULL;
        assert_status(ctx, stf_submit(ctx), STF_ERROR_COMPILE);
        assert_message(ctx, cases[i][1]);
    }
    assert_ok(ctx, stf_run(ctx, increment, stf_range(N), x));
    assert_ramp(ctx, x, 1, 1);
}

int main(int argc, char **argv) {
    /* The last leaves NVRTC loaded in this process. */
    const struct CMUnitTest tests[] = {SWEEP_TEST(starting_cuda),
                                       SWEEP_TEST(compiling_a_fused_kernel),
                                       TEST(nvrtc_is_looked_for_again_after_it_was_missing)};
    RUN_SUITE(argc, argv, tests);
}
