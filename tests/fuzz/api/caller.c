#include "caller.h"

#include <stdio.h>

static void trace(const struct caller *c, stf_status status, const char *call) {
    static int tracing = -1;
    if (tracing < 0)
        tracing = world_setting("STF_RANDOM_TRACE", 0) != 0;
    if (tracing)
        fprintf(stderr, "%c %s: %s\n", c < c->other ? 'A' : 'B', call,
                status == STF_OK ? "ok" : stf_error_message(c->ctx));
}

static void run_racing(const struct statement *s, struct history *history) {
    (void)history;
    elements_mark(&s->operands[s->operand_count - 1].part, false);
}

const struct kind idle_kind = {.name = "nothing"};
const struct kind racing_kind = {"race", .run = run_racing};
const struct kind destroy_kind = {.name = "destroy"};

void expect(struct statements list) {
    reference_run(list, NULL);
    for (const struct statement *s = list.first; s < list.end; s++)
        if (s->kind == &destroy_kind)
            elements_mark(&s->operands[0].whole, false);
}

void check_elements(const struct elements *expected, const void *memory,
                    const struct mix_layout *layout) {
    const char *mismatch = elements_mismatch(expected, memory, layout);
    require(!mismatch, "%s", mismatch);
}

struct elements elements_from(struct caller *c, size_t start, struct mix_layout layout) {
    return (struct elements){c->bytes + start, c->known + start, layout};
}

void log_statement(struct caller *c, const struct statement *statement) {
    require(c->statement_count < COUNT_OF(c->statements), "the log is full");
    c->statements[c->statement_count++] = *statement;
}

struct statements take_pending(struct caller *c) {
    const struct statements list = {c->statements + c->pending_from,
                                    c->statements + c->statement_count};
    c->pending_from = c->statement_count;
    c->pending_tasks = 0;
    c->epoch_has_refusal = false;
    return list;
}

static void follow_counters(struct caller *c, stf_status status, const char *call) {
    const stf_counters counters = counters_of(c->ctx);
    require(counters.hits + counters.misses == counters.epochs, "%s: an epoch is miscounted", call);
    uint64_t launched = counters.epochs - c->epochs;
    const bool only_replays = c->replay.first && c->pending_tasks == 0;
    if (launched != 0 && !only_replays) {
        require(!c->epoch_has_refusal, "%s ran an epoch with a refused task", call);
        expect(take_pending(c));
        launched--;
    }
    if (launched != 0)
        expect(c->replay);
    if (counters.pending_tasks == 0) {
        require(c->pending_tasks == 0 || status != STF_OK || c->discards,
                "%s dropped tasks silently", call);
        const struct statements dropped = take_pending(c);
        if (c->ran_in_part) {
            reference_spoil(dropped);
            reference_spoil(c->replay);
        }
    }
    c->epochs = counters.epochs;
    c->pending_tasks = counters.pending_tasks;
}

bool stop_failing(struct caller *c) {
    const bool call_failed = sim_stop_failing() != NULL;
    const bool failed = heap_stop_failing() || call_failed;
    c->has_met_failure |= failed;
    return failed;
}

stf_status note_call(struct caller *c, stf_status status, const char *call) {
    stop_failing(c);
    trace(c, status, call);
    require(!sim_violation(), "%s broke a rule of CUDA's", call);
    require(status != STF_OK || !c->must_fail, "%s accepted a mistake", call);
    require(status != STF_ERROR_DEVICE_FAULT || sim_has_faulted(), "%s made up a fault", call);
    require(status == STF_OK || (stf_error_status(c->ctx) == status && *stf_error_message(c->ctx)),
            "%s: '%s' has the message '%s'", call, stf_status_text(status),
            stf_error_message(c->ctx));
    const bool blames_others = status == STF_ERROR_CUDA || status == STF_ERROR_COMPILE ||
                               counters_of(c->ctx).unfusable_epochs != 0;
    require(!blames_others || c->has_met_failure || sim_has_faulted(),
            "%s left a mistake for CUDA or NVRTC to find: %s", call, stf_error_message(c->ctx));
    follow_counters(c, status, call);
    follow_departures(c, true);
    c->must_fail = c->ran_in_part = c->discards = false;
    c->replay = (struct statements){0};
    return status;
}

stf_status note_task(struct caller *c, const struct statement *statement, stf_status status,
                     const char *call) {
    /* In the automatic mode, or for a background task, the call may have submitted first. */
    if (!c->is_eager && counters_of(c->ctx).epochs != c->epochs) {
        require(!c->epoch_has_refusal, "%s ran an epoch with a refused task", call);
        expect(take_pending(c));
        c->epochs++;
    }
    if (statement)
        log_statement(c, statement);
    /* A task that runs at once may have been launched by the time that CUDA fails. */
    const bool failed_under_it = stop_failing(c) || status == STF_ERROR_DEVICE_FAULT;
    c->epoch_has_refusal |= status != STF_OK && !failed_under_it;
    return note_call(c, status, call);
}

stf_status status_if_null(const struct caller *c, bool is_null) {
    require(!is_null || stf_error_status(c->ctx) != STF_OK, "a null result has no error");
    return is_null ? stf_error_status(c->ctx) : STF_OK;
}

cudaStream_t outside_stream(const struct caller *c) {
    return stf_context_backend(c->ctx) == STF_HOST_BACKEND ? NULL : c->side_stream;
}

struct operand operand_of(struct caller *c, const struct handle *handle, uint32_t mode) {
    c->must_fail |= handle->whole->params.read_only && mode & STF_ARG_OUT;
    return (struct operand){mode, .part = handle->elements, .whole = handle->whole->elements,
                            .rank = handle->params.shape.rank,
                            .origin = {handle->origin[0], handle->origin[1]}};
}

size_t span_of(const stf_shape *shape) {
    size_t elements = 1;
    bool overflows = false;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        size_t reach = 0;
        if (shape->extent[d] == 0)
            return 0;
        overflows |= __builtin_mul_overflow(shape->stride[d], shape->extent[d] - 1, &reach) ||
                     __builtin_add_overflow(elements, reach, &elements);
    }
    size_t span = 0;
    overflows |= __builtin_mul_overflow(elements, shape->element_size, &span);
    return overflows ? SIZE_MAX : span;
}

struct mix_layout layout_of_given(const stf_shape *shape) {
    struct mix_layout layout = layout_of(shape);
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        layout.stride[d] = (uint32_t)shape->stride[d];
    return layout;
}
