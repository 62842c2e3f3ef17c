/* Results are those of program order, however the tasks are scheduled. */
#include "steps.h"

/* Each round is another schedule on the simulated runtime, and a hit from the second on. */
enum { ROUNDS = 8 };

static stf_arg use(unsigned mode, stf_data data) {
    return mode == STF_ARG_IN    ? stf_in(data)
           : mode == STF_ARG_OUT ? stf_out(data)
                                 : stf_inout(data);
}

static void check_write_after_reads(struct fixture *f, stf_data x, unsigned breaks, int writer) {
    stf_context *ctx = f->ctx;
    stf_data slow = create_words(ctx, N);
    stf_data fast = create_words(ctx, N);
    stf_data on_host = create_words(ctx, N);
    iota(ctx, x, 1);
    slow_copy(ctx, slow, x);
    if (breaks & 1)
        submit(ctx);
    kernel_copy(ctx, fast, x);
    host_copy(ctx, on_host, x);
    if (breaks & 2)
        submit(ctx);
    if (writer == 0)
        add(ctx, x, 50);
    else if (writer == 1)
        host_add(ctx, x, 50);
    else
        assert_ok(ctx, stf_fill(ctx, x, stf_value(uint32_t, 51)));
    assert_ramp(ctx, slow, 1, 1);
    assert_ramp(ctx, fast, 1, 1);
    assert_ramp(ctx, on_host, 1, 1);
    assert_ramp(ctx, x, 51, writer < 2);
}

static void a_write_waits_for_every_reader_also_across_epochs(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind <= wrappable_kinds(); kind++) {
        stf_data x = kind < wrappable_kinds() ? wrap_ramp(f, kind, N, 0) : create_words(f->ctx, N);
        for (unsigned breaks = 0; breaks < 4; breaks++)
            for (int writer = 0; writer < 3; writer++)
                check_write_after_reads(f, x, breaks, writer);
    }
}

static void the_last_of_two_writes_wins(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data source = create_ramp(ctx, N, 0);
    stf_data x = create_words(ctx, N);
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        slow_copy(ctx, x, source);
        iota(ctx, x, round);
        assert_ramp(ctx, x, round, 1);
    }
}

static void a_temporary_lasts_until_its_slowest_reader_is_done(void **state) {
    enum { READERS = 8 };
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data seen[READERS + 1];
    for (size_t i = 0; i <= READERS; i++)
        seen[i] = create_words(ctx, N);
    for (uint32_t slow = 0; slow < READERS; slow++) {
        stf_data first = create_words(ctx, N);
        iota(ctx, first, slow);
        for (size_t i = 0; i < READERS; i++)
            (i == slow ? slow_copy : kernel_copy)(ctx, seen[i], first);
        destroy(ctx, first);

        /* It follows one reader, which does not entitle it to the first one's bytes. */
        stf_data second = create_words(ctx, N);
        kernel_copy(ctx, second, seen[READERS - 1]);
        assert_ok(ctx, stf_fill(ctx, second, stf_value(uint32_t, 777)));
        kernel_copy(ctx, seen[READERS], second);
        destroy(ctx, second);
        for (size_t i = 0; i < READERS; i++)
            assert_ramp(ctx, seen[i], slow, 1);
        assert_ramp(ctx, seen[READERS], 777, 0);
    }
}

static void temporaries_pass_between_the_host_and_the_device(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    stf_data x = create_ramp(ctx, N, 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned places = 0; places < 8; places++) {
            stf_data temporary = create_words(ctx, N);
            (places & 1 ? host_copy : kernel_copy)(ctx, temporary, x);
            (places & 2 ? host_add : add)(ctx, temporary, 1);
            (places & 4 ? host_copy : kernel_copy)(ctx, x, temporary);
            destroy(ctx, temporary);
        }
        submit(ctx);
    }
    assert_ramp(ctx, x, 8 * ROUNDS, 1);
}

/* Doubles `x` if the modes together read and write it, and otherwise touches nothing. */
static void record_twice_named(stf_context *ctx, stf_data x, unsigned a, unsigned b) {
    const size_t n = (a | b) == STF_ARG_INOUT ? N : 0;
    assert_ok(ctx, stf_kernel(ctx, k_axpy, stf_grid(1, 32), stf_value(size_t, n),
                              stf_value(uint32_t, 1), use(a, x), use(b, x)));
}

static void the_modes_of_a_datum_named_twice_merge(void **state) {
    stf_context *ctx = ((struct fixture *)*state)->ctx;
    for (unsigned a = STF_ARG_IN; a <= STF_ARG_INOUT; a++) {
        for (unsigned b = STF_ARG_IN; b <= STF_ARG_INOUT; b++) {
            for (int first_use = 0; first_use < 2; first_use++) {
                stf_data x = create_ramp(ctx, N, 1);
                stf_data before = create_ramp(ctx, N, 1);
                stf_data after = create_words(ctx, N);
                if (!first_use)
                    slow_copy(ctx, before, x);
                record_twice_named(ctx, x, a, b);
                if ((a | b) == STF_ARG_OUT)
                    iota(ctx, x, 1);
                host_copy(ctx, after, x);
                const uint32_t factor = (a | b) == STF_ARG_INOUT ? 2 : 1;
                assert_ramp(ctx, after, factor, factor);
                assert_ramp(ctx, before, 1, 1);
            }
        }
    }
}

static int write_two(const stf_host_call *call) {
    *stf_host_pointer(call, 0, uint32_t) = 3;
    *stf_host_pointer(call, 1, uint32_t) = 4;
    return 0;
}

static void a_task_reads_two_outputs_of_one_producer(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind < wrappable_kinds(); kind++) {
        stf_data a = wrap_ramp(f, kind, 1, 0);
        stf_data b = wrap_ramp(f, kind, 1, 0);
        assert_ok(f->ctx, stf_host(f->ctx, write_two, stf_out(a), stf_out(b)));
        accumulate(f->ctx, b, a);
        accumulate(f->ctx, a, b);
        assert_int_equal(read_word(f->ctx, a), 10);
    }
}

static int append_raw_on_host(const stf_host_call *call) {
    uint32_t *log = stf_host_value(call, 1, uint32_t *);
    log[++log[0]] = stf_host_value(call, 0, uint32_t);
    return 0;
}

static void append_raw(stf_context *ctx, uint32_t *log, uint32_t value, stf_arg token) {
    if (value % 3 == 2)
        assert_ok(ctx, stf_host(ctx, append_raw_on_host, token, stf_value(uint32_t, value),
                                stf_value(uint32_t *, log)));
    else
        assert_ok(ctx, stf_kernel(ctx, k_append_raw, stf_grid(1, 1), stf_value(uint32_t, value),
                                  token, stf_value(uint32_t *, log)));
}

static void a_token_orders_tasks_that_share_no_data(void **state) {
    static const unsigned modes[] = {STF_ARG_IN,    STF_ARG_OUT, STF_ARG_OUT,
                                     STF_ARG_INOUT, STF_ARG_IN,  STF_ARG_INOUT};
    struct fixture *f = *state;
    uint32_t *log = fixture_alloc(f, MEMORY_PINNED, (COUNT_OF(modes) + 1) * WORD);
    for (int round = 0; round < ROUNDS; round++) {
        stf_data token = stf_data_token(f->ctx);
        log[0] = 0;
        for (uint32_t i = 0; i < COUNT_OF(modes); i++)
            append_raw(f->ctx, log, i, use(modes[i], token));
        assert_ok(f->ctx, stf_data_acquire(f->ctx, stf_in(token), NULL));
        assert_int_equal(log[0], COUNT_OF(modes));
        assert_memory_ramp(log + 1, COUNT_OF(modes), 0, 1);
        destroy(f->ctx, token);
    }
}

/* Tokens tie the middle tasks to the two ends, which share nothing else. */
static void order_passes_through_empty_tasks(void **state) {
    static const size_t lengths[] = {N, 0, N, 0};
    struct fixture *f = *state;
    stf_context *ctx = f->ctx;
    uint32_t *log = fixture_alloc(f, MEMORY_PINNED, 3 * WORD);
    const uint32_t *bytes = alloc_ramp(f, MEMORY_PAGEABLE, N, 4);
    stf_data head = stf_data_token(ctx);
    stf_data tail = stf_data_token(ctx);
    for (size_t i = 0; i < ROUNDS * COUNT_OF(lengths); i++) {
        const size_t n = lengths[i % COUNT_OF(lengths)];
        stf_data a = create_words(ctx, n);
        stf_data b = create_words(ctx, n);
        log[0] = 0;
        append_raw(ctx, log, 0, stf_out(head));
        assert_ok(ctx, stf_kernel(ctx, k_iota, stf_grid_for(n, 64), stf_value(size_t, n),
                                  stf_value(uint32_t, 0), stf_out(a), stf_in(head)));
        assert_ok(ctx, stf_fill(ctx, a, stf_value(uint32_t, 9)));
        assert_ok(ctx, stf_upload(ctx, a, bytes, n * WORD));
        assert_ok(ctx, stf_copy(ctx, b, a));
        assert_ok(ctx, stf_kernel(ctx, k_add, stf_grid_for(n, 64), stf_value(size_t, n),
                                  stf_value(uint32_t, 1), stf_inout(b), stf_out(tail)));
        append_raw(ctx, log, 1, stf_in(tail));
        destroy(ctx, a);
        finish(ctx);
        submit(ctx);
        assert_ramp(ctx, b, 5, 1);
        assert_memory_ramp(log + 1, 2, 0, 1);
    }
    assert_int_equal(counters_of(ctx).epochs, ROUNDS * COUNT_OF(lengths));
    assert_int_equal(counters_of(ctx).misses, 2);
}

static void the_outputs_of_an_empty_grid_keep_their_contents(void **state) {
    struct fixture *f = *state;
    for (enum memory_kind kind = 0; kind <= wrappable_kinds(); kind++) {
        stf_data x =
            kind < wrappable_kinds() ? wrap_ramp(f, kind, N, 3) : create_ramp(f->ctx, N, 3);
        for (uint32_t i = 0; i < 3; i++) {
            const stf_dim3 grid = stf_xyz(i != 0, i != 1, i != 2);
            assert_ok(f->ctx, stf_kernel(f->ctx, k_iota, stf_grid_3d(grid, stf_xyz(32, 1, 1)),
                                         stf_value(size_t, N), stf_value(uint32_t, 0), stf_out(x)));
            assert_ramp(f->ctx, x, 3 + i, 1);
            host_add(f->ctx, x, 1);
        }
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        TEST(a_write_waits_for_every_reader_also_across_epochs),
        TEST(the_last_of_two_writes_wins),
        TEST(a_temporary_lasts_until_its_slowest_reader_is_done),
        TEST(temporaries_pass_between_the_host_and_the_device),
        TEST(the_modes_of_a_datum_named_twice_merge),
        TEST(a_task_reads_two_outputs_of_one_producer),
        TEST(a_token_orders_tasks_that_share_no_data),
        TEST(order_passes_through_empty_tasks),
        TEST(the_outputs_of_an_empty_grid_keep_their_contents),
    };
    RUN_SUITE(argc, argv, tests);
}
