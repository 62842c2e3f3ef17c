/* C++ lambdas: the checks that their header cannot make, and the copies that run on the host. */
#include "lib/api/context.h"
#include "lib/data/type.h"

#include <stf/lambda_task.h>

enum { BODY = 1, FIRST_SWEEP = 64 };

struct kept_lambda {
    void *copy;
    void (*destroy)(void *copy);
    uint32_t recording;      /* the serial number of the one that has its task, or 0 */
    uint64_t tasks_launched; /* by the context when the task was recorded */
    bool is_retired;         /* no later launch has the task */
    uint64_t last_work;      /* if so, a count of the storage's work that includes its last run */
};

static size_t kept_count(const stf_context *ctx) {
    return ctx->lambdas.size / sizeof(struct kept_lambda);
}

/* A capture's destructor is the user's code. */
static void destroy(const struct kept_lambda *kept) {
    stfi_callback_begin();
    kept->destroy(kept->copy);
    stfi_callback_end();
}

/* Every launch begins by ending the pending epoch. */
static bool may_be_launched(const stf_context *ctx, const struct kept_lambda *kept) {
    return kept->recording != 0 ? stfi_recording_exists(ctx, kept->recording)
                                : kept->tasks_launched == ctx->tasks_launched;
}

/* Destroys the copies whose tasks are over. Whatever fails here only keeps them longer. Those that
 * it has only just retired do not put the next sweep off, or each would wait longer than the last.
 */
static void sweep(stf_context *ctx) {
    if (stfi_enter(ctx) != STF_OK)
        return;
    struct kept_lambda *all = ctx->lambdas.bytes;
    uint64_t unfinished = UINT64_MAX; /* the least count that was found to be */
    size_t left = 0;
    size_t lingering = 0;
    for (size_t i = 0; i < kept_count(ctx); i++) {
        const bool retires = !all[i].is_retired && !may_be_launched(ctx, &all[i]);
        if (retires) {
            all[i].is_retired = true;
            all[i].last_work = ctx->storage.queued;
        }
        bool done = false;
        if (all[i].is_retired && all[i].last_work < unfinished) {
            (void)stfi_timeline_await(&ctx->storage, all[i].last_work, false, &done);
            unfinished = done ? unfinished : all[i].last_work;
        }
        if (done && !stfi_storage_has_lost_work(&ctx->storage)) {
            destroy(&all[i]);
        } else {
            all[left++] = all[i];
            lingering += !retires;
        }
    }
    ctx->lambdas.size = left * sizeof *all;
    ctx->lambdas_at_next_sweep = left + lingering;
    (void)stfi_leave(ctx, STF_OK);
}

void stfi_free_lambdas(stf_context *ctx) {
    for (size_t i = 0; i < kept_count(ctx); i++)
        destroy((const struct kept_lambda *)ctx->lambdas.bytes + i);
    stfi_buffer_free(&ctx->lambdas);
}

static stf_status check_box(const stf_box *box, struct stfi_error *error) {
    if (box->rank < 1 || box->rank > STF_MAX_RANK)
        return stfi_fail(error, STF_ERROR_LAUNCH_SHAPE,
                         "the box has %u indices, and must have 1 to %d", box->rank, STF_MAX_RANK);
    uint64_t points = 1;
    bool overflows = false;
    for (unsigned d = 0; d < box->rank; d++) {
        if (box->upper[d] <= box->lower[d])
            return STF_OK;
        const uint64_t count = (uint64_t)box->upper[d] - (uint64_t)box->lower[d];
        overflows |= __builtin_mul_overflow(points, count, &points);
    }
    return overflows || points >> 62 != 0
               ? stfi_fail(error, STF_ERROR_LAUNCH_SHAPE, "the box must have under 2^62 points")
               : STF_OK;
}

static stf_status check_result(stf_context *ctx, const stf_lambda_result_ *result) {
    const struct stfi_table *table = &ctx->storage.table;
    const struct stfi_datum *datum = stfi_table_find(table, result->data);
    if (!datum) {
        stfi_table_explain(table, result->data, &ctx->error);
        return STF_ERROR_INVALID_HANDLE;
    }
    const struct stfi_datum *whole = stfi_table_whole(table, datum);
    const size_t size = datum->layout.element_size;
    const size_t bytes = stfi_layout_bytes(&datum->layout);
    if (size != result->size || bytes != size)
        return stfi_fail(&ctx->error, STF_ERROR_SIGNATURE,
                         "the result is one element of %zu bytes, but %s has %zu of %zu",
                         result->size, stfi_datum_name(whole).text, bytes / size, size);
    const stf_status status =
        stfi_check_type(whole, result->type, "the result", STF_ERROR_SIGNATURE, &ctx->error);
    return status == STF_OK ? stfi_check_available(whole, STFI_WRITES, &ctx->error) : status;
}

static stf_status check(stf_context *ctx, const stf_lambda_ *lambda) {
    stf_status status = stfi_check_reserved(&ctx->error, lambda);
    if (status == STF_OK)
        status = check_box(lambda->box, &ctx->error);
    for (size_t i = 0; i < lambda->result_count && status == STF_OK; i++)
        if ((status = check_result(ctx, &lambda->results[i])) != STF_OK)
            stfi_error_prefix(&ctx->error, "argument %u after the lambda",
                              lambda->results[i].position + 1);
    return status;
}

static bool records_for_host(stf_context *ctx) {
    const struct stfi_place_stack *stack = stfi_callers_stack(ctx);
    return !stfi_has_gpu(ctx->backend) ||
           (stack->depth != 0 && stack->depth <= STFI_MAX_PLACE_DEPTH &&
            stack->places[stack->depth - 1].kind == STF_PLACE_HOST);
}

static stf_status record_copy(stf_context *ctx, const stf_kernel_params *params,
                              const stf_lambda_ *lambda, stf_arg *args, size_t arg_count) {
    if (kept_count(ctx) >= FIRST_SWEEP + ctx->lambdas_at_next_sweep)
        sweep(ctx);
    struct kept_lambda kept = {.destroy = lambda->destroy};
    if (stfi_buffer_reserve(&ctx->lambdas, sizeof kept))
        kept.copy = lambda->copy(args[BODY].as.value.bytes);
    if (!kept.copy) {
        (void)stfi_fail_host_memory(&ctx->error, "the lambda's captures");
        return stfi_refuse_task(ctx, &params->site);
    }
    args[BODY].as.value.bytes = kept.copy;
    const stf_status status = stf_record_kernel(ctx, params, args, arg_count);

    /* Even after a failure, as a task that runs at once may have been launched by then. */
    kept.recording = ctx->recorder.keeping ? stfi_next_recording(ctx) : 0;
    kept.tasks_launched = ctx->tasks_launched;
    (void)stfi_buffer_append(&ctx->lambdas, &kept, sizeof kept); /* there is room */
    return status;
}

stf_status stf_record_lambda_(stf_context *ctx, const stf_kernel_params *params,
                              const stf_lambda_ *lambda, stf_arg *args, size_t arg_count) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (ctx->epoch_error.status != STF_OK || check(ctx, lambda) != STF_OK)
        return stfi_refuse_task(ctx, &params->site);
    return lambda->copy && records_for_host(ctx) ? record_copy(ctx, params, lambda, args, arg_count)
                                                 : stf_record_kernel(ctx, params, args, arg_count);
}
