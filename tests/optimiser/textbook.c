/* Conjugate gradient as the textbook writes it, with each pass on and off. */
#include "lines.h"

enum { SIDE = 17, ITERATIONS = 60 };

STF_LOOP(multiply, (i, j), (STF_IN(double, p), STF_EACH_OUT(double, ap)), {
    *ap = 4 * STF_AT(p, i, j) - (i > 0 ? STF_AT(p, i - 1, j) : 0) -
          (i + 1 < STF_EXTENT(p, 0) ? STF_AT(p, i + 1, j) : 0) - (j > 0 ? STF_AT(p, i, j - 1) : 0) -
          (j + 1 < STF_EXTENT(p, 1) ? STF_AT(p, i, j + 1) : 0);
});
STF_LOOP(dot, (i, j), (STF_EACH_IN(double, u), STF_EACH_IN(double, v), STF_SUM(double, total)),
         { *total += u * v; });
STF_LOOP(update_x, (i, j),
         (STF_SCALAR(double, rr), STF_SCALAR(double, pap), STF_EACH_IN(double, p),
          STF_EACH_INOUT(double, x)),
         { *x += rr / pap * p; });
STF_LOOP(update_r, (i, j),
         (STF_SCALAR(double, rr), STF_SCALAR(double, pap), STF_EACH_IN(double, ap),
          STF_EACH_INOUT(double, r)),
         { *r -= rr / pap * ap; });
STF_LOOP(update_p, (i, j),
         (STF_SCALAR(double, next_rr), STF_SCALAR(double, rr), STF_EACH_IN(double, r),
          STF_EACH_INOUT(double, p)),
         { *p = r + next_rr / rr * *p; });
STF_LOOP(keep, (i), (STF_SCALAR(double, from), STF_EACH_OUT(double, to)), { *to = from; });

static stf_data make_grid(stf_context *ctx) {
    return stf_data_create_shape(ctx, stf_shape_2d(SIDE, SIDE, sizeof(double)));
}

/* Starts from x = 0 and r = p = b. */
static void record_solve(stf_context *ctx, stf_data x, stf_data r, stf_data p) {
    const stf_box grid = stf_box_of(ctx, x);
    const stf_data ap = make_grid(ctx);
    const stf_data rr = stf_data_scalar(ctx, sizeof(double));
    const stf_data next_rr = stf_data_scalar(ctx, sizeof(double));
    const stf_data pap = stf_data_scalar(ctx, sizeof(double));
    RUN(ctx, dot, grid, r, r, rr);
    stf_repeat(ctx, ITERATIONS) {
        RUN(ctx, multiply, grid, p, ap);
        RUN(ctx, dot, grid, p, ap, pap);
        RUN(ctx, update_x, grid, rr, pap, p, x);
        RUN(ctx, update_r, grid, rr, pap, ap, r);
        RUN(ctx, dot, grid, r, r, next_rr);
        RUN(ctx, update_p, grid, next_rr, rr, r, p);
        RUN(ctx, keep, stf_range(1), next_rr, rr);
    }
    const stf_data temporaries[] = {ap, rr, next_rr, pap};
    for (int i = 0; i < 4; i++)
        assert_ok(ctx, stf_data_destroy(ctx, temporaries[i]));
}

/* Makes b from a known solution, and finds that again. */
static stf_context *solve_without(struct fixture *f, unsigned passes_off) {
    stf_context *ctx = create_context_without(f, passes_off);
    const stf_data x = make_grid(ctx), r = make_grid(ctx), p = make_grid(ctx);
    double solution[SIDE * SIDE], found[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        solution[i] = i * i % 11;
    assert_ok(ctx, stf_upload(ctx, x, solution, sizeof solution));
    RUN(ctx, multiply, stf_box_of(ctx, x), x, r);
    assert_ok(ctx, stf_copy(ctx, p, r));
    assert_ok(ctx, stf_fill(ctx, x, stf_value(double, 0)));
    assert_ok(ctx, stf_submit(ctx));

    record_solve(ctx, x, r, p);
    READ(ctx, x, found);
    for (int i = 0; i < SIDE * SIDE; i++)
        assert_true(fabs(found[i] - solution[i]) < 1e-6);
    return ctx;
}

static void the_iteration_is_one_kernel_of_three_phases(void **state) {
    assert_effects(solve_without(*state, 0), .fused = 3, .folded = 1, .resident = 1);
}

static void it_is_resident_without_fusion(void **state) {
    assert_effects(solve_without(*state, STF_PASS_FUSE), .folded = 1, .resident = 1);
}

static void it_is_resident_without_folding(void **state) {
    assert_effects(solve_without(*state, STF_PASS_FOLD), .fused = 3, .resident = 1);
}

static void it_is_three_kernels_without_residency(void **state) {
    assert_effects(solve_without(*state, STF_PASS_RESIDENT), .fused = 3, .folded = 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(the_iteration_is_one_kernel_of_three_phases),
        BARE_TEST(it_is_resident_without_fusion),
        BARE_TEST(it_is_resident_without_folding),
        BARE_TEST(it_is_three_kernels_without_residency),
    };
    RUN_SUITE(argc, argv, tests);
}
