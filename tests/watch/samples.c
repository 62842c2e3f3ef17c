/* Programs to be watched from outside, through the environment: by formats.py, and for the drawing
 * in docs/. */
#include "api/steps.h"

STF_LOOP(difference, (i), (STF_EACH_IN(double, a), STF_EACH_IN(double, b), STF_EACH_OUT(double, r)),
         { *r = a - b; });
STF_LOOP(norm, (i), (STF_EACH_IN(double, r), STF_SUM(double, sum)), { *sum += r * r; });
STF_LOOP(relax, (i), (STF_EACH_IN(double, b), STF_EACH_INOUT(double, x)), { *x = (*x + b) / 2; });
STF_LOOP(clamp, (i), (STF_EACH_INOUT(double, x)), { *x = *x < 0 ? 0 : *x; });

static int read_input(const stf_host_call *call) {
    memset(call->args[0].ptr, 0, stf_host_count(call, 0) * sizeof(double));
    return 0;
}

static int check_error(const stf_host_call *call) {
    return stf_host_value(call, 0, double) > 1e-3;
}

static void a_solver(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const size_t n = world() == WORLD_GPU ? 1 << 16 : 100;
    const stf_data b = stf_data_create(ctx, n, sizeof(double));
    const stf_data x = stf_data_create(ctx, n, sizeof(double));
    const stf_data error = stf_data_scalar(ctx, sizeof(double));
    stf_data_set_label(ctx, b, "b");
    stf_data_set_label(ctx, error, "error");
    for (int step = 0; step < 100; step++) {
        const stf_data r = stf_data_create(ctx, n, sizeof(double));
        stf_host(ctx, read_input, stf_out(b));
        stf_section_push(ctx, "solve");
        stf_label_next_task(ctx, "first guess");
        stf_fill(ctx, x, stf_value(double, 1));
        stf_repeat(ctx, 20) {
            stf_run(ctx, relax, stf_range(n), b, x);
            stf_run(ctx, clamp, stf_range(n), x);
        }
        stf_section_pop(ctx);
        stf_section_push(ctx, "verify");
        stf_run(ctx, difference, stf_range(n), x, b, r);
        stf_run(ctx, norm, stf_range(n), r, error);
        stf_host(ctx, check_error, stf_in(error));
        stf_section_pop(ctx);
        stf_data_destroy(ctx, r);
        assert_ok(ctx, stf_submit(ctx));
    }
    assert_ok(ctx, stf_wait(ctx));
}

/* formats.py has the same. */
static const char *const labels[] = {
    "say \"hi\"", "back\\slash\\", "\\N\\G\\l", "<b>{x|y}</b>",    "&amp; &#65;",
    "two\nlines", "%s%n",          "\xc2\xb5m", "bad\xff\xc0\x80", "\x01\xed\xa0\x80\xef\xbf\xbf",
};

static void awkward_labels(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const stf_data x = create_words(ctx, N);
        assert_ok(ctx, stf_data_set_label(ctx, x, labels[i]));
        assert_ok(ctx, stf_section_push(ctx, labels[i]));
        assert_ok(ctx, stf_label_next_task(ctx, labels[i]));
        iota(ctx, x, 0);
        host_add(ctx, x, 1);
        assert_ok(ctx, stf_section_pop(ctx));
    }
    assert_ok(ctx, stf_wait(ctx));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(a_solver), TEST(awkward_labels)};
    RUN_SUITE(argc, argv, tests);
}
