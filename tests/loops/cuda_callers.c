/* Loops and device lambdas in a .cu file. */
#include "loops.h"

#include "fields.h"
#include "from_cuda.h"

static void math_is_overloaded_as_in_cpp(void **state) {
    struct fixture *f = *state;
    const stf_data count = stf_data_scalar(f->ctx, sizeof(int64_t));
    assert_ok(f->ctx, count_cpp_facts(f->ctx, count));
    assert_int_equal(read_int64(f->ctx, count), 4);
}

static void a_lambda_is_a_body(void **state) {
    struct fixture *f = *state;
    require_cuda();
    int64_t seen[12];
    const stf_data cells = stf_data_create(f->ctx, 12, sizeof *seen);
    assert_ok(f->ctx, stf_fill(f->ctx, cells, stf_value(int64_t, 0)));
    for (int64_t step = 1; step <= 3; step++) {
        assert_ok(f->ctx, add_by_lambda(f->ctx, stf_box_2d(1, 5, 0, 3), step, cells));
        assert_ok(f->ctx, add_by_lambda(f->ctx, stf_box_2d(1, 5, 3, 0), step, cells));
        assert_ok(f->ctx, stf_submit(f->ctx));
    }
    READ(f->ctx, cells, seen);
    for (int n = 0; n < 12; n++)
        assert_int_equal(seen[n], 6 * (n % 4 + 1 + 10 * (n / 4)));

    assert_status(f->ctx, add_by_lambda(f->ctx, (stf_box){0}, 1, cells), STF_ERROR_LAUNCH_SHAPE);
    assert_status(f->ctx, stf_submit(f->ctx), STF_ERROR_LAUNCH_SHAPE);
}

static int64_t twice_across(int64_t i, int64_t j, int64_t k, int64_t l) {
    return 2 * (initial(i + 1, j, k, l) - initial(i - 2, j, k, l));
}

static void helpers_may_be_templates(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    const stf_data u = create_field(ctx, stf_box_1d(-2, 51), "0");
    const stf_data out = create_field(ctx, stf_box_1d(-2, 51), "0");
    assert_ok(ctx, subtract_by_helpers(ctx, stf_range(50), u, u, out));
    assert_field(ctx, out, stf_range(50), twice_across);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {TEST(math_is_overloaded_as_in_cpp), TEST(a_lambda_is_a_body),
                                       TEST(helpers_may_be_templates)};
    RUN_SUITE(argc, argv, tests);
}
