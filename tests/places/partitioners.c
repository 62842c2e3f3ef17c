/* Partitioners of the caller's. */
#include "whereabouts.h"

STF_LOOP(step, (i), (STF_EACH_INOUT(uint32_t, x), STF_SUM(uint32_t, points)), {
    *x += 1;
    *points += 1;
});
STF_LAUNCH(count_blocks, (STF_SUM(uint32_t, sum)), { *sum += (uint32_t)STF_RANK(STF_BLOCK); });

struct answer {
    size_t count;
    stf_part parts[4];
};

static size_t recite(void *user, const stf_box *box, unsigned member_count, stf_part *parts) {
    const struct answer *answer = user;
    (void)box;
    (void)member_count;
    memcpy(parts, answer->parts, sizeof answer->parts);
    return answer->count;
}

/* Each member gets half of what those before it have left, and the last gets the rest. */
static size_t halve(void *user, const stf_box *box, unsigned member_count, stf_part *parts) {
    if (stf_submit(user) != STF_ERROR_IN_HOST_TASK)
        return 0;
    stf_box rest = *box;
    for (unsigned m = 0; m < member_count; m++) {
        parts[m] = (stf_part){rest, m};
        if (m + 1 < member_count)
            rest.lower[0] = parts[m].box.upper[0] = (rest.lower[0] + rest.upper[0]) / 2;
    }
    return member_count;
}

static void parts_go_where_the_partitioner_says(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data points = create_words(ctx, 1);
    stf_place place = stf_place_custom(halve, ctx);
    place.member_count = 3;
    memcpy(place.members, (uint8_t[]){1, 0, 2}, 3);
    stf_on(ctx, place) assert_ok(ctx, stf_run(ctx, step, stf_range(N), x, points));
    assert_int_equal(counters_of(ctx).pending_tasks, world_has_cuda() ? 3 + 1 : 1);
    assert_int_equal(read_word(ctx, points), N);

    /* Device 1 has the first half, and lacks only the second. */
    const uint64_t before = traffic_of(ctx);
    stf_on(ctx, stf_place_device(1)) add(ctx, x, 1);
    submit(ctx);
    assert_true(traffic_of(ctx) - before == (world_has_cuda() ? N / 2 * WORD : 0));
    assert_ramp(ctx, x, 2, 1);

    stf_on(ctx, place) assert_ok(ctx, stf_run(ctx, count_blocks, stf_widths_of(9, 1, 0), points));
    assert_int_equal(read_word(ctx, points), 36);
}

static void empty_parts_are_ignored(void **state) {
    stf_context *ctx = create_with_devices(*state, 3, true);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data points = create_words(ctx, 1);
    struct answer answer = {3, {{stf_box_1d(9, 2), 7}, {stf_range(N), 2}, {stf_box_1d(5, 5), 0}}};
    stf_on(ctx, stf_place_custom(recite, &answer))
        assert_ok(ctx, stf_run(ctx, step, stf_range(N), x, points));
    assert_int_equal(counters_of(ctx).pending_tasks, 1);
    stf_on(ctx, stf_place_device(2)) add(ctx, x, 1);
    submit(ctx);
    assert_int_equal(traffic_of(ctx), 0);
    assert_ramp(ctx, x, 2, 1);
}

static void a_bad_answer_refuses_the_loop(void **state) {
    struct {
        struct answer answer;
        const char *text;
    } cases[] = {
        {{.count = 0}, "hold 0 of the box's 100 points"},
        {{2, {{stf_range(40), 0}, {stf_box_1d(41, N), 1}}}, "hold 99 of the box's 100 points"},
        {{2, {{stf_range(41), 0}, {stf_box_1d(40, N - 1), 1}}}, "parts 0 and 1 overlap"},
        {{1, {{stf_box_1d(1, N + 1), 0}}}, "part 0 reaches outside the box"},
        {{1, {{stf_box_1d(INT64_MIN, INT64_MAX), 0}}}, "part 0 reaches outside the box"},
        {{2, {{stf_range(40), 0}, {stf_box_1d(40, N), 2}}}, "part 1 is for member 2"},
        {{1, {{stf_range_2d(N, 1), 0}}}, "part 0 has rank 2"},
        {{.count = STF_MAX_PARTS + 1}, "1025 parts"},
    };
    stf_context *ctx = create_with_devices(*state, 2, true);
    const stf_data x = create_ramp(ctx, N, 0);
    const stf_data points = create_words(ctx, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        stf_on(ctx, stf_place_custom(recite, &cases[i].answer)) check_refused(
            ctx, stf_run(ctx, step, stf_range(N), x, points),
            i + 1 < COUNT_OF(cases) ? STF_ERROR_INVALID_ARGUMENT : STF_ERROR_TOO_LARGE,
            cases[i].text);
    assert_ramp(ctx, x, 0, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        BARE_TEST(parts_go_where_the_partitioner_says),
        BARE_TEST(empty_parts_are_ignored),
        BARE_TEST(a_bad_answer_refuses_the_loop),
    };
    RUN_SUITE(argc, argv, tests);
}
