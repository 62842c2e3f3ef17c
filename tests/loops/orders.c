/* Loops whose first index is not the one that runs along memory. */
#include "loops.h"

STF_LOOP(stated, (i, j), (STF_SUM(int64_t, sum)), {
    STF_INDEX_ORDER(j, i);
    *sum += i * 100 + j;
});

static void a_body_states_its_order(void **state) {
    struct fixture *f = *state;
    const stf_data sum = stf_data_scalar(f->ctx, sizeof(int64_t));
    const stf_box box = {.rank = 2, .upper = {3, 5}};
    RUN(f->ctx, stated, box, sum);
    assert_int_equal(read_int64(f->ctx, sum), 1530);

    stf_loop_source source = {.indices = "i, j",
                              .params = stated.source.params,
                              .param_count = 1,
                              .body = "STF_INDEX_ORDER(j); *sum += i * 10 + j;"};
    stf_loop_params params = {.box = box};
    assert_ok(f->ctx, stf_loop_create(f->ctx, &source, &params.loop));
    assert_ok(f->ctx, stf_loop_check(f->ctx, params.loop));
    if (world() != WORLD_HOST) {
        assert_ok(f->ctx, stf_record_loop(f->ctx, &params, (stf_arg[]){stf_out(sum)}, 1));
        assert_int_equal(read_int64(f->ctx, sum), 180);
    }

    source.body = "STF_INDEX_ORDER(k);";
    assert_status(f->ctx, stf_loop_create(f->ctx, &source, &params.loop),
                  STF_ERROR_INVALID_ARGUMENT);
    assert_message(f->ctx, "STF_INDEX_ORDER(k): 'k' is not one of its indices");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_body_states_its_order),
    };
    RUN_SUITE(argc, argv, tests);
}
