/* The atomic functions, on memory that threads share and on a thread's own. */
#include "optimiser/lines.h"

/* Enough for the device to take points in batches. */
enum { BATCHED_POINTS = 1 << 20 };

STF_DEFINITIONS(
    counts,
    typedef struct {
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint64_t u64;
        double f64;
        float f32;
    } tally;
    /* Returns the sum of the old values. */
    static inline int64_t add_to_all(tally * to, int term) {
        return stf_atomic_add_i32(&to->i32, term) +
               (int64_t)stf_atomic_add_u32(&to->u32, (uint32_t)term) +
               stf_atomic_add_i64(&to->i64, term) +
               (int64_t)stf_atomic_add_u64(&to->u64, (uint64_t)term) +
               (int64_t)stf_atomic_add_f32(&to->f32, (float)term) +
               (int64_t)stf_atomic_add_f64(&to->f64, term);
    });

/* Which memory `either` is in is not known when the kernel is compiled. */
STF_LOOP_USING(count, (counts), (i),
               (STF_EACH_INOUT(tally, each), STF_INOUT(tally, all), STF_SUM(int64_t, total)), {
                   tally own = {1, 1, 1, 1, 1, 1};
                   tally *either = i % 4096 == 0 ? all : &own;
                   add_to_all(each, 2);
                   add_to_all(either, 1);
                   stf_atomic_add_i64(total, add_to_all(&own, 0));
               });

STF_LAUNCH_USING(count_threads, (counts), (STF_SUM(int64_t, surplus), STF_SUM(int64_t, threads)), {
    tally *shared = STF_BLOCK_MEMORY(tally);
    tally own = {0, 0, 0, 0, 0, 0};
    if (STF_RANK(STF_THREAD) == 0)
        *shared = own;
    STF_SYNC_BLOCK();
    for (int64_t turn = 0; turn < 2; turn++)
        add_to_all((turn + STF_RANK(STF_THREAD)) % 2 ? shared : &own, 1);
    STF_SYNC_BLOCK();
    stf_atomic_add_i64(surplus, add_to_all(shared, 0) - STF_SIZE(STF_THREAD) * add_to_all(&own, 0));
    stf_atomic_add_i64(threads, own.i64);
});

static void assert_tally(tally found, int expected) {
    assert_true(found.i32 == expected && found.u32 == (uint32_t)expected && found.i64 == expected);
    assert_true(found.u64 == (uint64_t)expected && found.f32 == (float)expected &&
                found.f64 == expected);
}

static void check_counts(struct fixture *f, int points, int repeats, int loops) {
    tally *memory = fixture_alloc(f, MEMORY_PAGEABLE, (size_t)(points + 2) * sizeof *memory);
    const stf_data each = stf_data_wrap(f->ctx, memory, (size_t)points, sizeof *memory);
    const int sharing = (points - 1) / 4096 + 1;
    stf_data all[2];
    stf_data totals[2];
    for (int l = 0; l < loops; l++) {
        all[l] = stf_data_wrap(f->ctx, memory + points + l, 1, sizeof *memory);
        totals[l] = make_scalar(f->ctx, 0);
    }
    if (repeats > 1)
        stf_repeat(f->ctx, repeats) RUN(f->ctx, count, stf_range(points), each, all[0], totals[0]);
    for (int l = 0; repeats == 1 && l < loops; l++)
        RUN(f->ctx, count, stf_range(points), each, all[l], totals[l]);
    assert_ok(f->ctx, stf_data_destroy(f->ctx, each));
    for (int l = 0; l < loops; l++) {
        assert_int_equal(read_int64(f->ctx, totals[l]), 6 * (2 * points - sharing));
        assert_ok(f->ctx, stf_data_destroy(f->ctx, all[l]));
        assert_tally(memory[points + l], repeats * sharing);
    }
    for (int i = 0; i < points; i++)
        assert_tally(memory[i], 2 * repeats * loops);
}

static void in_single_and_batched_loops(void **state) {
    check_counts(*state, N, 1, 1);
    check_counts(*state, BATCHED_POINTS, 1, 1);
}

static void in_fused_loops(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    check_counts(*state, 9000, 1, 2);
    assert_effects(ctx, .fused = 1);
}

static void in_a_resident_kernel(void **state) {
    stf_context *ctx = fixture_create_context(*state, NULL);
    check_counts(*state, 9000, 3, 1);
    assert_effects(ctx, .resident = 1);
}

static void in_a_launch_with_block_memory(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data surplus = make_scalar(ctx, 1);
    const stf_data threads = make_scalar(ctx, 0);
    RUN(ctx, count_threads, stf_widths_of(3, 64, sizeof(tally)), surplus, threads);
    assert_int_equal(read_int64(ctx, surplus), 0);
    assert_int_equal(read_int64(ctx, threads), world_has_cuda() ? 3 * 64 : 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(in_single_and_batched_loops),
        BARE_TEST(in_fused_loops),
        BARE_TEST(in_a_resident_kernel),
        TEST(in_a_launch_with_block_memory),
    };
    RUN_SUITE(argc, argv, tests);
}
