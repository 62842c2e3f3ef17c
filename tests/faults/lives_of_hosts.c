/* Whole programs about trips to the host: events, reads, and polled and background tasks. */
#include "moves.h"

LIFE(polled_host_tasks) {
    life->params.max_in_flight = 1;
    begin_context(life);
    ATTEMPT(life, stf_host_configure(life->ctx, &(stf_host_settings){.polled = true}));
    add_array(life, MEMORY_DEVICE, 1);
    run_epoch(life, MOVES(by_host_task, by_kernel, by_host_task), 1);
    run_epoch(life, MOVES(by_host_task, by_kernel, by_host_task), 2);
    ATTEMPT(life, stf_host_configure(life->ctx, NULL));
    run_epoch(life, MOVES(by_host_task), 1);
    end_context(life);
}

/* A read, with what it must give. It outlives the context, which may write it until then. */
struct read {
    stf_event event;
    uint32_t found[N], expected[N];
};

static stf_status start_read(struct life *life, const struct array *array, struct read *read) {
    const struct mix_layout packed = layout_packed(array->expected.layout);
    layout_copy(read->expected, &packed, array->expected.bytes, &array->expected.layout);
    return stf_data_read_async(life->ctx, array->data, read->found, N * WORD, &read->event);
}

static stf_status finish_read(struct life *life, const struct read *read, bool blocks) {
    bool done = blocks;
    const stf_status status = blocks ? stf_event_wait(life->ctx, read->event)
                                     : stf_event_query(life->ctx, read->event, &done);
    if (status == STF_OK && done)
        assert_memory_equal(read->found, read->expected, N * WORD);
    return status;
}

/* After a failure, nothing may write the target any more. */
static stf_status read_early(struct life *life, const struct array *array, struct read *read) {
    const stf_status status = stf_data_read_early(life->ctx, array->data, read->found, N * WORD);
    const struct mix_layout packed = layout_packed(array->expected.layout);
    if (status == STF_OK)
        assert_null(elements_mismatch(&array->expected, read->found, &packed));
    else
        memset(read->found, 0, N * WORD);
    memcpy(read->expected, read->found, N * WORD);
    return status;
}

LIFE(reads_beside_later_epochs) {
    struct read first = {0}, second = {0}, early[2] = {0};
    begin_context(life);
    const struct array *x = add_array(life, MEMORY_PAGEABLE, 2);
    const struct array *y = add_array(life, OWNED, 1);
    run_epoch(life, MOVES(by_copies), 1);
    life->first_target = 1;
    run_epoch(life, MOVES(by_kernel), 1);
    ATTEMPT(life, start_read(life, x, &first));
    ATTEMPT(life, start_read(life, y, &second));
    run_epoch(life, MOVES(by_host_task, by_copies), 2);
    ATTEMPT(life, finish_read(life, &first, false));
    ATTEMPT(life, finish_read(life, &second, true));
    ATTEMPT(life, finish_read(life, &first, true));
    if (must_repeat(life, read_early(life, y, &early[0])))
        assert_ok(life->ctx, read_early(life, y, &early[1]));
    ATTEMPT(life, start_read(life, x, &first)); /* which ends with the context */
    end_context(life);
    assert_memory_equal(early[0].found, early[0].expected, N * WORD);
}

LIFE(events) {
    stf_event for_data = {0}, for_all = {0};
    begin_context(life);
    const struct array *x = add_array(life, MEMORY_DEVICE, 1);
    add_array(life, MEMORY_DEVICE, 1);
    for (life->first_target = 0; life->first_target < 2; life->first_target++)
        run_epoch(life, MOVES(by_kernel), 1);
    ATTEMPT(life, stf_event_for_data(life->ctx, x->data, &for_data));
    ATTEMPT(life, stf_event_for_all(life->ctx, &for_all));
    ATTEMPT(life, stf_event_precede(life->ctx, for_data, life->stream));
    ATTEMPT(life, stf_event_query(life->ctx, for_all, &(bool){false}));
    ATTEMPT(life, stf_event_wait(life->ctx, for_data));
    ATTEMPT(life, stf_event_wait(life->ctx, for_all));
    end_context(life);
}

static void count_release(void *count, void *memory) {
    (void)memory;
    ++*(unsigned *)count;
}

/* Ending the context checks what was written back. */
LIFE(releases_that_do_not_wait) {
    static const int kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE};
    unsigned accepted = 0, released = 0;
    begin_context(life);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add_array(life, kinds[i], 1 + i % 2);
    run_epoch(life, MOVES(by_kernel, by_copies, by_host_task), 1);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct array *array = &life->arrays[i];
        stf_status status = STF_ERROR_INVALID_HANDLE;
        if (array->memory && !stf_data_is_null(array->data))
            ATTEMPT(life, status = stf_data_destroy_async(life->ctx, array->data, count_release,
                                                          &released));
        array->departs = status == STF_OK;
        accepted += array->departs;
        array->data = array->departs ? (stf_data){0} : array->data;
    }
    ATTEMPT(life, stf_context_is_idle(life->ctx, &(bool){false}));
    end_context(life);
    assert_int_equal(released, accepted);
}

/* What the background tasks of a life have done. */
static struct { unsigned runs, wrong_inputs; } seen;

static int check_digest(const stf_host_call *call) {
    const struct mix_layout layout = layout_of(&call->args[1].shape);
    seen.runs++;
    seen.wrong_inputs +=
        mix_read(0, &layout, call->args[1].ptr) != stf_host_value(call, 0, uint64_t);
    return 0;
}

static stf_status check_in_background(struct life *life, const struct array *array) {
    const uint64_t digest = mix_read(0, &array->expected.layout, array->expected.bytes);
    (void)stf_background(life->ctx, check_digest, stf_value(uint64_t, digest), stf_in(array->data));
    return stf_submit(life->ctx);
}

static stf_status wait_by_event(struct life *life) {
    stf_event event;
    const stf_status status = stf_event_for_all(life->ctx, &event);
    return status == STF_OK ? stf_event_wait(life->ctx, event) : status;
}

/* A task that did not run must have been reported, and one that did must have seen its datum. */
LIFE(background_tasks) {
    enum { TASKS = 3 };
    seen.runs = seen.wrong_inputs = 0;
    life->has_background_tasks = true;
    begin_context(life);
    ATTEMPT(life, stf_host_configure(life->ctx, &(stf_host_settings){.max_background_bytes = 1}));
    const struct array *x = add_array(life, MEMORY_DEVICE, 2);
    for (uint32_t task = 0; task < TASKS; task++) {
        ATTEMPT(life, check_in_background(life, x));
        if (task == 1)
            ATTEMPT(life, wait_by_event(life));
        run_epoch(life, MOVES(by_copies), task);
    }
    ATTEMPT(life, stf_context_is_idle(life->ctx, &(bool){false}));
    end_context(life);
    assert_int_equal(seen.wrong_inputs, 0);
    assert_true(life->has_failed ? seen.runs <= TASKS + 1 : seen.runs == TASKS);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP_TEST(polled_host_tasks),
        SWEEP_TEST(reads_beside_later_epochs),
        SWEEP_TEST(events),
        SWEEP_TEST(releases_that_do_not_wait),
        SWEEP_TEST(background_tasks),
    };
    RUN_SUITE(argc, argv, tests);
}
