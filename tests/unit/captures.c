/* The streams that tasks are captured on, against exact reachability. */
#include "closure.h"
#include "keys.h"

#include "lib/passes/passes.h"
#include "random/dice.h"
#include "support/world.h"

/* Each task reads one of `width` data and writes another. */
static struct stfi_key draw_key(struct dice *dice, uint32_t width, uint32_t tasks) {
    key_begin();
    for (uint32_t datum = 0; datum < width; datum++)
        key_datum(STFI_AT(STFI_DEVICE));
    for (uint32_t task = 0; task < tasks; task++) {
        key_task(dice_below(dice, 4) ? STFI_STREAM_PURE : STFI_KERNEL, false);
        key_arg(STFI_READS, dice_below(dice, width));
        key_arg(STFI_WRITES, dice_below(dice, width));
    }
    return key_end();
}

static void tasks_on_one_stream_are_ordered_and_no_order_is_lost(void **state) {
    (void)state;
    struct dice dice = {1, 0};
    for (uint32_t width = 2; width <= 512; width *= 2) {
        const struct stfi_key key = draw_key(&dice, width, 1500);
        struct stfi_dag plan = plan_of(key);
        struct closure before = closure_of(&plan.edges);
        struct stfi_error error;
        assert_int_equal(stfi_pass_captures(&plan, &(struct stfi_pass_options){.error = &error}),
                         STF_OK);
        struct closure after = closure_of(&plan.edges);
        const struct stfi_op *ops = plan.ops;
        for (uint32_t v = 0; v < plan.op_count; v++) {
            assert_true(ops[v].capture_stream < STFI_CAPTURE_STREAMS);
            for (uint32_t u = 0; u < v; u++) {
                const bool share = ops[u].kind == STFI_STREAM_PURE &&
                                   ops[v].kind == STFI_STREAM_PURE &&
                                   ops[u].capture_stream == ops[v].capture_stream;
                if (share || closure_has(&before, u, v))
                    assert_true(closure_has(&after, u, v));
            }
        }
        if (width <= STFI_CAPTURE_STREAMS / 2) /* there are streams enough */
            assert_closures_equal(&before, &after);
        closure_free(&before);
        closure_free(&after);
        stfi_dag_free(&plan);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_on_one_stream_are_ordered_and_no_order_is_lost)};
    RUN_SUITE(argc, argv, tests);
}
