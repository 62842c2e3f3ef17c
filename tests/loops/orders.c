/* Loops whose first index is not the one that runs along memory. */
#include "loops.h"
#include "released_loops.h"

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

/* A packed shape whose dimensions lie in memory in this order, fastest first. */
static stf_shape stored_as(const char *order, const size_t *sides) {
    stf_shape shape = {.element_size = sizeof(int32_t), .rank = STF_MAX_RANK};
    for (size_t place = 0, stride = 1; place < STF_MAX_RANK; stride *= sides[place++]) {
        shape.extent[order[place] - 'i'] = sides[place];
        shape.stride[order[place] - 'i'] = stride;
    }
    return shape;
}

static const char *const orders[] = {"ijkl", "lkji", "jilk", "kijl", "iljk"};

VISITING_LOOP(visit);

static stf_status run_visit(stf_context *ctx, stf_box box, stf_data own, stf_data at,
                            stf_data count) {
    return stf_run(ctx, visit, box, own, at, count);
}

static void check_visits(struct fixture *f, stf_shape shape, visit_function *run) {
    const size_t size = stf_shape_count(&shape) * sizeof(int32_t);
    int32_t *own = fixture_alloc(f, MEMORY_PAGEABLE, size);
    int32_t *at = fixture_alloc(f, MEMORY_PAGEABLE, size);
    const stf_data data[] = {stf_data_wrap_shape(f->ctx, own, shape),
                             stf_data_wrap_shape(f->ctx, at, shape)};
    const stf_data count = stf_data_scalar(f->ctx, sizeof(int64_t));
    for (size_t n = 0; n < 2; n++)
        assert_ok(f->ctx, stf_data_set_origin(f->ctx, data[n], -2, 3, 0, 1));
    const stf_box box = stf_box_of(f->ctx, data[0]);
    assert_ok(f->ctx, run(f->ctx, box, data[0], data[1], count));
    assert_int_equal(read_int64(f->ctx, count), stf_shape_count(&shape));
    for (size_t n = 0; n < 2; n++)
        assert_ok(f->ctx, stf_data_destroy(f->ctx, data[n]));
    for (size_t n = 0; n < stf_shape_count(&shape); n++) {
        int64_t index[STF_MAX_RANK];
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            index[d] = box.lower[d] + (int64_t)(n / shape.stride[d] % shape.extent[d]);
        assert_int_equal(own[n], VISIT_MARK(index[0], index[1], index[2], index[3]));
        assert_int_equal(at[n], own[n]);
    }
}

static void check_every_layout(struct fixture *f, visit_function *run) {
    static const size_t sides[][STF_MAX_RANK] = {
        {37, 11, 7, 3}, {3, 2, 701, 2}, {1, 4099, 1, 2}, {2, 2, 2, 600}};
    for (size_t o = 0; o < sizeof orders / sizeof *orders; o++)
        for (size_t s = 0; s < sizeof sides / sizeof *sides; s++)
            check_visits(f, stored_as(orders[o], sides[s]), run);
}

static void each_point_is_visited_once_in_any_layout(void **state) {
    check_every_layout(*state, run_visit);
}

static void so_it_is_by_a_loop_from_the_release(void **state) {
    check_every_layout(*state, run_released_visit);
}

static void and_in_the_checking_mode(void **state) {
    struct fixture *f = *state;
    assert_ok(f->ctx, stf_watch_configure(f->ctx, &(stf_watch_params){.check = true}));
    check_every_layout(f, run_visit);
    check_every_layout(f, run_released_visit);
}

STF_LOOP(take_turns, (i, j, k, l), (STF_EACH_OUT(int32_t, turn), STF_INOUT(int32_t, next)),
         { *turn = stf_atomic_add_i32(next, 1); });

/* The box is too small to be shared among threads. */
static void the_host_runs_along_memory(void **state) {
    struct fixture *f = *state;
    for (size_t o = 0; o < sizeof orders / sizeof *orders; o++) {
        const stf_shape shape = stored_as(orders[o], (size_t[]){10, 9, 3, 2});
        int32_t *turns = fixture_alloc(f, MEMORY_PAGEABLE, stf_shape_count(&shape) * sizeof *turns);
        const stf_data data = stf_data_wrap_shape(f->ctx, turns, shape);
        const stf_data next = stf_data_scalar(f->ctx, sizeof(int32_t));
        assert_ok(f->ctx, stf_fill(f->ctx, next, stf_value(int32_t, 0)));
        assert_ok(f->ctx, run_on_host(f->ctx, take_turns, stf_box_of(f->ctx, data), data, next));
        assert_ok(f->ctx, stf_data_destroy(f->ctx, data));
        for (size_t n = 0; n < stf_shape_count(&shape); n++)
            assert_int_equal(turns[n], n);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_body_states_its_order),
        TEST(each_point_is_visited_once_in_any_layout),
        TEST(so_it_is_by_a_loop_from_the_release),
        TEST(and_in_the_checking_mode),
        TEST(the_host_runs_along_memory),
    };
    RUN_SUITE(argc, argv, tests);
}
