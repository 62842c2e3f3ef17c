/* Every CUDA call and every heap allocation of an epoch with blocks fails in turn. The data are
 * then right, as before, or said to be unwritten; the next epoch works, and nothing leaks. */
#include "api/steps.h"
#include "sweep.h"

/* Adds 2 * count + 1 to x. Checks no status: the submit must report a failure here. */
static void record(stf_context *ctx, stf_data x, uint32_t count, bool driven) {
    const stf_launch launch = stf_grid(1, 32);
    const stf_block_params twice = {.kind = STF_BLOCK_WHILE, .limit = 2, .predicate = return_value};
    stf_data ones = stf_data_create(ctx, N, WORD);
    stf_data yes = stf_data_scalar(ctx, WORD);
    stf_fill(ctx, ones, stf_value(uint32_t, 1));
    stf_fill(ctx, yes, stf_value(uint32_t, count));
    if (driven)
        stf_block_begin(ctx, &twice, (stf_arg[]){stf_value(int, 1)}, 1);
    else
        stf_block_begin(ctx, &(stf_block_params){.limit = 2}, NULL, 0);
    stf_repeat(ctx, count) {
        stf_kernel(ctx, k_axpy, launch, stf_value(size_t, N), stf_value(uint32_t, 1), stf_in(ones),
                   stf_inout(x));
    }
    stf_block_end(ctx);
    stf_if(ctx, yes) {
        stf_kernel(ctx, k_add, launch, stf_value(size_t, N), stf_value(uint32_t, 1), stf_inout(x));
        stf_block_else(ctx);
        stf_copy(ctx, x, ones);
    }
    stf_data_destroy(ctx, ones);
    stf_data_destroy(ctx, yes);
}

struct variant {
    bool warm, driven;
};

static void try_epoch(struct trial *trial) {
    struct fixture *f = trial->f;
    const bool warm = ((const struct variant *)trial->subject)->warm;
    const bool driven = ((const struct variant *)trial->subject)->driven;
    struct error_log *log = NULL;
    const stf_context_params params = logging_params(&log);
    stf_context *ctx = fixture_create_context(f, &params);
    stf_data x = wrap_ramp(f, MEMORY_PAGEABLE, N, 0);
    uint32_t first = 0;
    for (; warm && first < 6; first += 3) {
        record(ctx, x, 1, driven);
        submit(ctx);
    }
    arm(trial);
    record(ctx, x, 2, driven);
    const stf_status status = stf_submit(ctx);
    disarm(trial);

    if (status != STF_OK)
        assert_names_cause(trial, stf_error_message(ctx));
    if (status != STF_OK && strstr(stf_error_message(ctx), "ran in part")) {
        uint32_t words[N];
        assert_true(driven || world_backend() == STF_STREAM_BACKEND);
        assert_status(ctx, stf_data_read(ctx, x, words, sizeof words), STF_ERROR_NEVER_WRITTEN);
    } else {
        assert_ramp(ctx, x, status == STF_OK ? first + 5 : first, 1);
    }
    iota(ctx, x, 0);
    record(ctx, x, 3, driven);
    assert_ramp(ctx, x, 7, 1);
}

static void sweep_epoch(struct fixture *f, bool warm, bool driven) {
    assert_true(sweep(f, SINGLE_FAILURES, try_epoch, &(struct variant){warm, driven}).all > 10);
}

static void a_miss(void **state) {
    sweep_epoch(*state, false, false);
}

static void a_patched_hit(void **state) {
    sweep_epoch(*state, true, false);
}

static void a_driven_miss(void **state) {
    sweep_epoch(*state, false, true);
}

static void a_driven_hit(void **state) {
    sweep_epoch(*state, true, true);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(a_miss),
        SWEEP_TEST(a_patched_hit),
        SWEEP_TEST(a_driven_miss),
        SWEEP_TEST(a_driven_hit),
    };
    RUN_SUITE(argc, argv, tests);
}
