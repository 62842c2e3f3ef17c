/* The lane pass, against a model of streams and events. */
#include "closure.h"
#include "keys.h"

#include "lib/plan/lanes.h"
#include "random/dice.h"
#include "support/world.h"

enum { SEEDS = 600, MAX_EVENTS = 4096 };

/* Issues the steps in order, as the back end does. Node 0 is the start and node i + 1 is step i.
 * Nothing is known of the caller's streams, so each placed task is alone on one. */
static struct closure order_of(const struct stfi_plan *plan, const struct stfi_lanes *lanes) {
    const uint32_t count = plan->schedule.op_count;
    struct closure order = closure_create((size_t)count + 2);
    uint32_t tails[STFI_STREAM_LANES];
    uint32_t recorded[MAX_EVENTS];
    assert_true(lanes->event_count <= MAX_EVENTS);
    memset(tails, 0xff, sizeof tails);
    memset(recorded, 0xff, sizeof recorded);
    tails[0] = recorded[0] = 0;

    for (uint32_t i = 0; i <= count; i++) {
        const struct stfi_step *step = &lanes->steps[i];
        const bool placed = i < count && plan->schedule.ops[i].placed;
        if (i < count && stfi_kind_is_arena(plan->schedule.ops[i].kind))
            continue;
        assert_true(placed ? step->lane == STFI_CALLERS_LANE : step->lane < lanes->lane_count);
        for (uint32_t w = step->first_wait; w < step->first_wait + step->wait_count; w++) {
            assert_true(lanes->waits[w] < lanes->event_count);
            assert_int_not_equal(recorded[lanes->waits[w]], STFI_NONE);
            closure_add(&order, recorded[lanes->waits[w]], i + 1);
        }
        if (!placed && tails[step->lane] != STFI_NONE)
            closure_add(&order, tails[step->lane], i + 1);
        if (!placed)
            tails[step->lane] = i + 1;
        if (step->record != STFI_NONE) {
            assert_in_range(step->record, 1, lanes->event_count - 1);
            recorded[step->record] = i + 1;
        }
    }
    assert_int_equal(lanes->steps[count].lane, 0);
    return order;
}

/* Checks the key's lanes, and returns how many events they need. An event that was reused too early
 * shows as an edge that is not enforced. */
static uint32_t check_lanes(struct stfi_key key) {
    struct stfi_plan plan = plan_of(key);
    struct stfi_lanes lanes;
    assert_true(stfi_plan_lanes(&plan, &lanes));
    assert_in_range(lanes.lane_count, 1, STFI_STREAM_LANES);
    struct closure order = order_of(&plan, &lanes);
    const struct stfi_op *ops = plan.schedule.ops;
    for (uint32_t v = 0; v < plan.schedule.op_count; v++) {
        if (stfi_kind_is_arena(ops[v].kind))
            continue;
        assert_true(closure_has(&order, 0, v + 1));
        assert_true(closure_has(&order, v + 1, plan.schedule.op_count + 1));
        for (uint32_t e = plan.edges.start[v]; e < plan.edges.start[v + 1]; e++) {
            const uint32_t u = plan.edges.from[e];
            if (!stfi_kind_is_arena(ops[u].kind) && !closure_has(&order, u + 1, v + 1))
                fail_msg("the edge from %u to %u is not enforced", u, v);
        }
    }
    const uint32_t events = lanes.event_count;
    closure_free(&order);
    stfi_lanes_free(&lanes);
    stfi_plan_free(&plan);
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

static void every_edge_is_enforced_and_every_task_is_forked_and_joined(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        (void)check_lanes(random_key(&(struct dice){seed, 0}));
}

static void a_longer_epoch_of_one_pattern_needs_hardly_more_events(void **state) {
    (void)state;
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        uint32_t events[2];
        for (uint32_t longer = 0; longer < 2; longer++) {
            key_begin();
            patterns[i].build(longer ? 4000 : 1000);
            events[longer] = check_lanes(key_end());
        }
        if (events[1] > events[0] + STFI_STREAM_LANES)
            fail_msg("%s: %u events, then %u", patterns[i].name, events[0], events[1]);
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
    assert_int_equal(check_lanes(key_end()), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_edge_is_enforced_and_every_task_is_forked_and_joined),
        cmocka_unit_test(a_longer_epoch_of_one_pattern_needs_hardly_more_events),
        cmocka_unit_test(a_chain_needs_no_event),
    };
    RUN_SUITE(argc, argv, tests);
}
