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

/* Each point offers a term to the shared cells, and then tries every operation on a local one. */
#define EXTREMES(name, type, suffix)                                                               \
    STF_LOOP(name, (i),                                                                            \
             (STF_INOUT(type, cells), STF_SUM(double, replaced), STF_ALL(bool, is_right)), {       \
                 const type term = (type)(i * 37 % 1000 - 300);                                    \
                 stf_atomic_min_##suffix(&cells[0], term);                                         \
                 stf_atomic_max_##suffix(&cells[1], term);                                         \
                 *replaced += (double)stf_atomic_exchange_##suffix(&cells[2], (type)(i + 1));      \
                 type own = 5;                                                                     \
                 *is_right &= stf_atomic_min_##suffix(&own, 7) == 5 &&                             \
                              stf_atomic_min_##suffix(&own, 3) == 5 &&                             \
                              stf_atomic_max_##suffix(&own, 2) == 3 &&                             \
                              stf_atomic_max_##suffix(&own, 9) == 3 &&                             \
                              stf_atomic_exchange_##suffix(&own, 4) == 9 && own == 4;              \
             });                                                                                   \
    static void name##_hold(void **state) {                                                        \
        stf_context *ctx = ((struct fixture *)*state)->ctx;                                        \
        type cells[] = {100, 100, 0};                                                              \
        const bool is_signed = (double)(type)-1 < 0;                                               \
        const stf_data data = stf_data_wrap(ctx, cells, 3, sizeof *cells);                         \
        const stf_data replaced = stf_data_scalar(ctx, sizeof(double));                            \
        const stf_data is_right = stf_data_scalar(ctx, sizeof(bool));                              \
        bool right = false;                                                                        \
        RUN(ctx, name, stf_range(5000), data, replaced, is_right);                                 \
        assert_ok(ctx, stf_data_destroy(ctx, data));                                               \
        READ(ctx, is_right, right);                                                                \
        assert_true(right &&cells[0] == (type)(is_signed ? -300 : 0) &&                            \
                    cells[1] == (type)(is_signed ? 699 : -1));                                     \
        assert_true(read_double(ctx, replaced) + (double)cells[2] == 2500.0 * 5001);               \
    }
EXTREMES(extremes_i32, int32_t, i32)
EXTREMES(extremes_u32, uint32_t, u32)
EXTREMES(extremes_i64, int64_t, i64)
EXTREMES(extremes_u64, uint64_t, u64)
EXTREMES(extremes_f32, float, f32)
EXTREMES(extremes_f64, double, f64)

STF_LOOP(offer_nan, (i), (STF_INOUT(float, cells)), {
    stf_atomic_min_f32(&cells[0], i % 2 ? NAN : -(float)i);
    stf_atomic_max_f32(&cells[1], i % 2 ? NAN : (float)i);
});

static void a_nan_is_never_the_least_or_the_greatest(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    float cells[2] = {0};
    const stf_data data = stf_data_wrap(ctx, cells, 2, sizeof *cells);
    RUN(ctx, offer_nan, stf_range(100), data);
    assert_ok(ctx, stf_data_destroy(ctx, data));
    assert_true(cells[0] == -98 && cells[1] == 98);
}

#define BITS(name, type, suffix)                                                                   \
    STF_LOOP(name, (i), (STF_INOUT(type, cells), STF_SUM(int64_t, claims)), {                      \
        const type bit =                                                                           \
            (type)((uint64_t)1 << (i % 3 == 0 ? 8 * sizeof(type) - 1 : (size_t)i % 3));            \
        stf_atomic_and_##suffix(&cells[0], ~bit);                                                  \
        stf_atomic_or_##suffix(&cells[1], bit);                                                    \
        stf_atomic_xor_##suffix(&cells[2], bit);                                                   \
        type own = 6;                                                                              \
        const bool is_right =                                                                      \
            stf_atomic_and_##suffix(&own, 3) == 6 && stf_atomic_or_##suffix(&own, 8) == 2 &&       \
            stf_atomic_xor_##suffix(&own, 3) == 10 && stf_atomic_cas_##suffix(&own, 1, 2) == 9 &&  \
            stf_atomic_cas_##suffix(&own, 9, 4) == 9 && own == 4;                                  \
        *claims += is_right ? stf_atomic_cas_##suffix(&cells[3], 0, (type)(i + 1)) == 0 : 2;       \
    });                                                                                            \
    static void name##_hold(void **state) {                                                        \
        stf_context *ctx = ((struct fixture *)*state)->ctx;                                        \
        const type top = (type)((uint64_t)1 << (8 * sizeof(type) - 1));                            \
        type cells[] = {(type)-1, 0, 0, 0};                                                        \
        const stf_data data = stf_data_wrap(ctx, cells, 4, sizeof *cells);                         \
        const stf_data claims = make_scalar(ctx, 0);                                               \
        RUN(ctx, name, stf_range(6002), data, claims);                                             \
        assert_ok(ctx, stf_data_destroy(ctx, data));                                               \
        assert_true(cells[0] == ~(top | 6) && cells[1] == (top | 6) && cells[2] == (top | 2) &&    \
                    cells[3] != 0);                                                                \
        assert_int_equal(read_int64(ctx, claims), 1);                                              \
    }
BITS(bits_i32, int32_t, i32)
BITS(bits_u32, uint32_t, u32)
BITS(bits_i64, int64_t, i64)
BITS(bits_u64, uint64_t, u64)

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(in_single_and_batched_loops),
        BARE_TEST(in_fused_loops),
        BARE_TEST(in_a_resident_kernel),
        TEST(in_a_launch_with_block_memory),
        TEST(extremes_i32_hold),
        TEST(extremes_u32_hold),
        TEST(extremes_i64_hold),
        TEST(extremes_u64_hold),
        TEST(extremes_f32_hold),
        TEST(extremes_f64_hold),
        TEST(a_nan_is_never_the_least_or_the_greatest),
        TEST(bits_i32_hold),
        TEST(bits_u32_hold),
        TEST(bits_i64_hold),
        TEST(bits_u64_hold),
    };
    RUN_SUITE(argc, argv, tests);
}
