/* The streams pass, on random and on large graphs. */
#include "keys.h"

#include "lib/passes/passes.h"
#include "random/dice.h"
#include "support/world.h"

enum { SEEDS = 600 };

/* Returns how many operations need an event. Exactly those with a child on another stream do. */
static uint32_t check_streams(struct stfi_key key) {
    struct stfi_dag plan =
        plan_through(key, (struct stfi_pass_options){.target = STFI_FOR_STREAMS}, NULL);
    assert_in_range(plan.stream_count, 1, STFI_MAX_STREAMS);
    uint32_t *waiters = test_calloc(plan.op_count, sizeof *waiters);
    uint32_t events = 0;
    for (uint32_t v = plan.op_count; v-- > 0;) {
        const struct stfi_op *op = &plan.ops[v];
        if (stfi_kind_is_arena(op->kind))
            continue;
        assert_true(op->placed ? op->stream == STFI_CALLERS_STREAM
                               : op->stream < plan.stream_count);
        assert_int_equal(op->last_waiter, waiters[v]);
        events += op->last_waiter != 0;
        STFI_FOR_PARENTS (parent, &plan.edges, v)
            if (waiters[*parent] == 0 && (plan.ops[*parent].stream != op->stream || op->placed))
                waiters[*parent] = v;
    }
    test_free(waiters);
    stfi_dag_free(&plan);
    return events;
}

static struct stfi_key random_key(struct dice *dice) {
    const unsigned data = dice_between(dice, 1, 24);
    const unsigned placed_percent = dice_chance(dice, 50) ? 0 : dice_below(dice, 60);
    key_begin();
    for (unsigned i = 0; i < data; i++) {
        const bool temporary = dice_chance(dice, 25);
        key_kernel(STFI_NONE, temporary ? key_temporary(256) : key_datum(STFI_AT(STFI_DEVICE)));
    }
    for (unsigned tasks = dice_below(dice, 100); tasks > 0; tasks--) {
        key_task(dice_chance(dice, 15) ? STFI_HOST_CALL : STFI_KERNEL, false);
        if (dice_chance(dice, placed_percent))
            key_place();
        for (unsigned args = dice_below(dice, 4); args > 0; args--)
            key_arg(dice_chance(dice, 50) ? STFI_READS : STFI_READS | STFI_WRITES,
                    dice_below(dice, data));
    }
    return key_end();
}

static void every_edge_between_streams_has_an_event(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        (void)check_streams(random_key(&(struct dice){seed, 0}));
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        key_begin();
        patterns[i].build(1000);
        (void)check_streams(key_end());
    }
}

static void a_chain_needs_no_event(void **state) {
    (void)state;
    key_begin();
    uint32_t previous = STFI_NONE;
    for (int i = 0; i < 100; i++) {
        const uint32_t next = i % 2 ? key_temporary(256) : key_datum(0);
        key_kernel(previous, next);
        previous = next;
    }
    assert_int_equal(check_streams(key_end()), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_edge_between_streams_has_an_event),
        cmocka_unit_test(a_chain_needs_no_event),
    };
    RUN_SUITE(argc, argv, tests);
}
