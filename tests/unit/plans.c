/* Whole plans of random and of very large keys. */
#include "closure.h"
#include "keys.h"

#include "lib/base/size.h"
#include "random/dice.h"
#include "support/world.h"

#include <time.h>

enum { POOL = 6, SEEDS = 400 };

static uint32_t random_datum(struct dice *dice) {
    static const uint32_t states[] = {
        0,
        STFI_AT(STFI_HOST),
        STFI_AT(STFI_DEVICE),
        STFI_AT_BOTH,
        STFI_STATE_TOKEN | STFI_STATE_EMPTY,
        STFI_STATE_UNIFIED,
        STFI_STATE_USERS_HOST | STFI_AT(STFI_HOST),
        STFI_STATE_USERS_HOST | STFI_STATE_GAPS | STFI_AT(STFI_DEVICE),
        STFI_STATE_USERS_DEVICE | STFI_AT(STFI_DEVICE),
        STFI_STATE_USERS_DEVICE | STFI_STATE_GAPS | STFI_AT(STFI_DEVICE),
    };
    const uint32_t temporary = dice_between(dice, 1, 12) << STFI_STATE_CAPACITY_SHIFT;
    if (dice_chance(dice, 50))
        return temporary | (dice_chance(dice, 20) ? STFI_STATE_UNIFIED : 0);
    return DICE_PICK(dice, states);
}

/* Tasks draw on a small pool of data, whose members are replaced now and then. */
static struct stfi_key random_key(uint64_t seed) {
    struct dice dice = {seed, 0};
    uint32_t pool[POOL] = {0}; /* numbers plus one */
    key_begin();
    for (uint32_t tasks = dice_between(&dice, 1, seed % 20 ? 60 : 600); tasks > 0; tasks--) {
        const bool on_host = dice_chance(&dice, 25);
        key_task(on_host ? STFI_HOST_CALL : STFI_KERNEL, !on_host && dice_chance(&dice, 5));
        unsigned fresh = 0;
        for (uint32_t args = dice_between(&dice, 0, 3); args > 0; args--) {
            const unsigned member = dice_below(&dice, POOL);
            unsigned mode = dice_chance(&dice, 50) ? STFI_READS : dice_between(&dice, 2, 3);
            if (pool[member] == 0 || dice_chance(&dice, 15)) {
                const uint32_t state = random_datum(&dice);
                pool[member] = key_datum(state) + 1;
                const bool unwritten = state == 0 || stfi_state_size_class(state) != 0;
                fresh |= (unsigned)unwritten << member;
            }
            key_arg(fresh >> member & 1 ? STFI_WRITES : mode, pool[member] - 1);
            if (dice_chance(&dice, 20))
                key_arg(0, dice_between(&dice, 1, 20));
        }
    }
    return key_end();
}

static const struct stfi_access *accesses_of(const struct stfi_dag *plan, uint32_t op) {
    return plan->accesses + plan->ops[op].first_access;
}

static bool conflict(const struct stfi_dag *plan, uint32_t u, uint32_t v) {
    for (uint32_t i = 0; i < plan->ops[u].access_count; i++) {
        for (uint32_t j = 0; j < plan->ops[v].access_count; j++) {
            const struct stfi_access a = accesses_of(plan, u)[i];
            const struct stfi_access b = accesses_of(plan, v)[j];
            const bool provides = a.mode == STFI_FETCHES && a.place == b.place;
            if (a.datum == b.datum && (((a.mode | b.mode) & STFI_WRITES) || provides))
                return true;
        }
    }
    return false;
}

static void edges_order_what_conflicts_and_nothing_else(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct stfi_dag plan = plan_of(random_key(seed));
        struct closure expected = closure_create(plan.op_count);
        for (uint32_t v = 0; v < plan.op_count; v++)
            for (uint32_t u = 0; u < v; u++)
                if (conflict(&plan, u, v))
                    closure_add(&expected, u, v);
        struct closure found = closure_of(&plan.edges);
        assert_closures_equal(&found, &expected);
        closure_free(&found);
        closure_free(&expected);
        stfi_dag_free(&plan);
    }
}

static unsigned mode_in_task(const struct stfi_encoded_task *task, uint32_t datum) {
    unsigned mode = 0;
    for (uint32_t i = 0; i < task->arg_count; i++)
        mode |= stfi_arg_number(task->args[i]) == datum ? stfi_arg_mode(task->args[i]) : 0;
    return mode;
}

/* Follows one datum's valid copies through the schedule. */
static void check_coherence(struct stfi_key key, const struct stfi_dag *plan, uint32_t datum) {
    const uint32_t state = stfi_key_states(key)[datum];
    const bool has_two_copies = !(state & (STFI_STATE_EMPTY | STFI_STATE_UNIFIED));
    unsigned valid = state & STFI_STATE_VALID;
    bool written = false;
    size_t start = 0; /* of the next task in the key */
    for (uint32_t v = 0; v < plan->op_count; v++) {
        const struct stfi_op *op = &plan->ops[v];
        const struct stfi_access *first = accesses_of(plan, v);
        const struct stfi_encoded_task task = op->value_size != 0
                                                  ? stfi_key_task(key, start)
                                                  : (struct stfi_encoded_task){.end = start};
        start = task.end;
        if ((op->kind == STFI_FETCH_CONTIGUOUS || op->kind == STFI_FETCH_STRIDED) &&
            first->datum == datum) {
            const uint32_t users =
                first->place == STFI_HOST ? STFI_STATE_USERS_HOST : STFI_STATE_USERS_DEVICE;
            assert_true(has_two_copies);
            assert_int_equal(valid, STFI_AT_BOTH ^ STFI_AT(first->place));
            assert_int_equal(op->kind == STFI_FETCH_STRIDED,
                             (state & users) && (state & STFI_STATE_GAPS));
            valid = STFI_AT_BOTH;
        } else if (op->kind <= STFI_HOST_CALL || op->kind == STFI_NOTHING) {
            const unsigned here = STFI_AT(stfi_kind_place(task.kind));
            const unsigned mode = mode_in_task(&task, datum);
            unsigned planned = 0;
            for (uint32_t i = 0; i < op->access_count; i++)
                planned += first[i].datum == datum ? first[i].mode : 0;
            assert_int_equal(planned, mode);
            if (has_two_copies && ((mode & STFI_READS) || (mode && task.empty && valid)))
                assert_true(valid & here);
            valid = mode & STFI_WRITES ? here : valid;
            written |= (mode & STFI_WRITES) != 0;
        }
    }
    assert_int_equal(plan->data[datum].exit.written, written);
    if (has_two_copies)
        assert_int_equal(plan->data[datum].exit.valid, valid);
    if (state & STFI_STATE_USERS_DEVICE)
        assert_true(valid & STFI_AT(STFI_DEVICE));
}

static void every_read_finds_a_valid_copy_and_no_valid_copy_is_fetched(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const struct stfi_key key = random_key(seed);
        struct stfi_dag plan = plan_of(key);
        for (uint32_t datum = 0; datum < stfi_key_datum_count(key); datum++)
            check_coherence(key, &plan, datum);
        stfi_dag_free(&plan);
    }
}

/* One operation's use of bytes in the arena. */
struct tenancy {
    uint32_t op;
    uint32_t datum;
    size_t start, end;
};

static size_t list_tenancies(struct stfi_key key, const struct stfi_dag *plan,
                             struct tenancy *list) {
    size_t count = 0;
    for (uint32_t op = 0; op < plan->op_count; op++) {
        for (uint32_t i = 0; i < plan->ops[op].access_count; i++) {
            const struct stfi_access *access = &accesses_of(plan, op)[i];
            const uint32_t datum = access->datum;
            if (datum == plan->datum_count || !stfi_access_is_in_arena(plan, access))
                continue;
            const size_t start = plan->data[datum].arena_offset;
            const size_t size =
                stfi_size_class_bytes(stfi_state_size_class(stfi_key_states(key)[datum]));
            list[count++] = (struct tenancy){op, datum, start, start + size};
        }
    }
    return count;
}

/* Returns how many pairs of uses by different temporaries have bytes in common. */
static size_t check_arena(struct stfi_key key) {
    struct stfi_dag plan = plan_of(key);
    struct closure order = closure_of(&plan.edges);
    struct tenancy *uses = test_calloc(plan.access_count + 1, sizeof *uses);
    uint32_t *last_op = test_calloc(plan.datum_count + 1, sizeof *last_op);
    const size_t count = list_tenancies(key, &plan, uses);
    for (size_t i = 0; i < count; i++)
        last_op[uses[i].datum] = uses[i].op;

    size_t shared = 0;
    for (const struct tenancy *b = uses; b < uses + count; b++) {
        assert_true(b->start % 256 == 0 && b->end <= plan.arena_size);
        assert_true(closure_has(&order, 0, b->op));
        assert_true(closure_has(&order, b->op, plan.op_count - 1));
        for (const struct tenancy *a = uses; a < b; a++) {
            if (a->datum == b->datum || a->end <= b->start || b->end <= a->start)
                continue;
            if (last_op[a->datum] >= b->op || !closure_has(&order, a->op, b->op))
                fail_msg("operations %u and %u share bytes and are not ordered", a->op, b->op);
            shared++;
        }
    }
    test_free(last_op);
    test_free(uses);
    closure_free(&order);
    stfi_dag_free(&plan);
    return shared;
}

static void temporaries_share_bytes_only_where_they_are_ordered(void **state) {
    (void)state;
    size_t shared = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        shared += check_arena(random_key(seed));
    assert_true(shared > SEEDS);
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        key_begin();
        patterns[i].build(1000);
        check_arena(key_end());
    }
}

static void a_long_chain_of_temporaries_needs_room_for_two(void **state) {
    (void)state;
    key_begin();
    for (uint32_t i = 0, previous = STFI_NONE; i < 100000; previous = i++)
        key_kernel(previous, key_temporary(4096));
    struct stfi_dag plan = plan_of(key_end());
    assert_int_equal(plan.arena_size, 2 * 4096);
    stfi_dag_free(&plan);
}

static uint64_t digest_of(const struct stfi_dag *plan) {
    uint64_t digest = plan->arena_size;
    for (uint32_t v = 0; v < plan->op_count; v++) {
        const struct stfi_op *op = &plan->ops[v];
        const uint64_t fields[] = {op->kind,        op->task,       op->first_operand,
                                   op->value_start, op->value_size, plan->edges.start[v + 1]};
        for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
            digest = mix_fold(digest, fields[i]);
        for (uint32_t e = plan->edges.start[v]; e < plan->edges.start[v + 1]; e++)
            digest = mix_fold(digest, plan->edges.from[e]);
    }
    for (uint32_t datum = 0; datum < plan->datum_count; datum++)
        digest = mix_fold(digest, plan->data[datum].arena_offset);
    return digest;
}

static void a_key_always_gives_the_same_plan(void **state) {
    (void)state;
    uint64_t digests[SEEDS];
    for (uint64_t i = 0; i < 2 * SEEDS; i++) {
        const uint64_t seed = i < SEEDS ? i : 2 * SEEDS - 1 - i;
        struct stfi_dag plan = plan_of(random_key(seed));
        if (i < SEEDS)
            digests[seed] = digest_of(&plan);
        else
            assert_int_equal(digest_of(&plan), digests[seed]);
        stfi_dag_free(&plan);
    }
}

/* The least processor time of a few tries, which other load on the machine barely moves. */
static double seconds_per_task(const struct pattern *pattern, uint32_t tasks) {
    key_begin();
    pattern->build(tasks);
    const struct stfi_key key = key_end();
    clock_t least = 0;
    for (int i = 0; i < 3; i++) {
        const clock_t start = clock();
        struct stfi_dag plan = plan_of(key);
        const clock_t spent = clock() - start;
        least = i == 0 || spent < least ? spent : least;
        assert_true(plan.edges.start[plan.edges.node_count] <= 4 * tasks);
        stfi_dag_free(&plan);
    }
    return (double)least / CLOCKS_PER_SEC / tasks;
}

/* A quadratic pass would take 50 times as long per task. The rest of the bound is for caches. */
static void planning_takes_near_linear_time(void **state) {
    (void)state;
    for (const struct pattern *pattern = patterns; pattern < patterns + PATTERN_COUNT; pattern++) {
        const double small = seconds_per_task(pattern, 2000);
        const double large = seconds_per_task(pattern, 100000);
        if (large > 10 * small + 1e-6)
            fail_msg("%s: %.2f us a task at 2,000 tasks, and %.2f at 100,000", pattern->name,
                     1e6 * small, 1e6 * large);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_order_what_conflicts_and_nothing_else),
        cmocka_unit_test(every_read_finds_a_valid_copy_and_no_valid_copy_is_fetched),
        cmocka_unit_test(temporaries_share_bytes_only_where_they_are_ordered),
        cmocka_unit_test(a_long_chain_of_temporaries_needs_room_for_two),
        cmocka_unit_test(a_key_always_gives_the_same_plan),
        cmocka_unit_test(planning_takes_near_linear_time),
    };
    RUN_SUITE(argc, argv, tests);
}
