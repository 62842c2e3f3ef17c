#include "lib/exec/host_call.h"
#include "lib/record/recorder.h"
#include "lib/record/task.h"

#include <stf/data.h>

/* A region's host predicate. It is recorded as a host task that writes the region's condition: once
 * before the region, and for a while again as the last task of the body. */

/* The task's arguments are the predicate's, then the predicate itself and the condition. */
enum { OWN_ARGS = 2 };

static int call_predicate(const stf_host_call *call) {
    stf_host_call inner = *call;
    inner.arg_count -= OWN_ARGS;
    const int result =
        stfi_host_function_call(stf_host_value(call, inner.arg_count, stf_host_function), inner);
    *stf_host_pointer(call, inner.arg_count + 1, unsigned char) = result > 0;
    return result < 0 ? result : 0;
}

/* A value that the argument holds, or that recording will refuse, has nothing to copy. */
static size_t bytes_to_copy(const stf_arg *arg) {
    const bool sound = arg->kind == STF_ARG_VALUE && arg->held == 0 && arg->as.value.bytes &&
                       arg->as.value.size <= STFI_MAX_VALUE_BYTES;
    return sound ? arg->as.value.size : 0;
}

/* Copies the arguments into the region, whose condition must be set. */
static stf_status predicate_keep(struct stfi_open_region *region, const stf_arg *args,
                                 size_t arg_count, struct stfi_error *error) {
    if ((!args && arg_count != 0) || arg_count > STFI_MAX_ARGS)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "the arguments are NULL, or too many");
    region->arg_count = arg_count + OWN_ARGS;
    size_t size = region->arg_count * sizeof(stf_arg);
    for (size_t i = 0; i < arg_count; i++)
        size += bytes_to_copy(&args[i]);
    stf_arg *kept = stfi_buffer_extend(&region->call, size);
    if (!kept)
        return stfi_fail_host_memory(error, "a predicate's arguments");

    unsigned char *bytes = (unsigned char *)(kept + region->arg_count);
    for (size_t i = 0; i < arg_count; i++) {
        kept[i] = args[i];
        if (bytes_to_copy(&args[i]) != 0)
            kept[i].as.value.bytes = memcpy(bytes, args[i].as.value.bytes, args[i].as.value.size);
        bytes += bytes_to_copy(&args[i]);
    }
    kept[arg_count] = stf_value_bytes(&region->params.predicate, sizeof region->params.predicate);
    kept[arg_count + 1] = stf_out(region->params.condition);
    return STF_OK;
}

static stf_status predicate_record(struct stfi_recorder *recorder,
                                   const struct stfi_open_region *region) {
    return stfi_record_function(recorder, STFI_HOST_CALL, call_predicate, &region->params.site,
                                region->call.bytes, region->arg_count);
}

static struct stfi_open_region *innermost(const struct stfi_recorder *recorder) {
    const size_t depth = recorder->epoch.open_regions;
    return depth - 1 < STFI_MAX_DEPTH ? (struct stfi_open_region *)&recorder->regions[depth - 1]
                                      : NULL;
}

stf_site stfi_region_site(const struct stfi_recorder *recorder) {
    const struct stfi_open_region *region = innermost(recorder);
    return region ? region->params.site : (stf_site){0};
}

void stfi_region_open(struct stfi_recorder *recorder) {
    recorder->epoch.open_regions++;
    struct stfi_open_region *region = innermost(recorder);
    if (region)
        *region = (struct stfi_open_region){.call = {region->call.bytes, 0, region->call.capacity}};
}

void stfi_region_close(struct stfi_recorder *recorder) {
    const struct stfi_open_region *region = innermost(recorder);
    for (int i = 0; region && i < 2; i++) {
        struct stfi_datum *datum = stfi_table_find(recorder->table, region->hidden[i]);
        if (!datum)
            continue;
        /* One that no pending task uses has no memory, as nothing runs while a region is open. */
        stfi_table_end_handle(datum);
        if (datum->use.number == 0)
            stfi_table_recycle(recorder->table, datum);
    }
    recorder->epoch.open_regions -= recorder->epoch.open_regions != 0;
}

/* `sizes` has a bit for each size in bytes that is allowed. */
static stf_status check_scalar(const struct stfi_recorder *recorder, stf_data handle,
                               const char *role, unsigned sizes, const char *sizes_text) {
    const struct stfi_datum *datum = stfi_table_find(recorder->table, handle);
    if (!datum) {
        stfi_table_explain(recorder->table, handle, recorder->error);
        stfi_error_prefix(recorder->error, "its %s", role);
        return STF_ERROR_INVALID_HANDLE;
    }
    const size_t size = datum->layout.span;
    if (datum->memory == STFI_MEMORY_TILE || size != datum->layout.element_size || size > 8 ||
        !(sizes >> size & 1) || (uintptr_t)datum->wrapped % size != 0)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                         "its %s, %s, must be an aligned scalar of %s bytes, and not a tile", role,
                         stfi_datum_name(datum).text, sizes_text);
    return STF_OK;
}

/* Comes before a predicate's task, which would otherwise take the stream. */
static stf_status check_not_placed(const struct stfi_recorder *recorder) {
    return recorder->next_is_placed ? stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                                                "a region cannot be placed on a stream")
                                    : STF_OK;
}

static bool are_same(stf_data a, stf_data b) {
    return !stf_data_is_null(a) && a.id_ == b.id_;
}

static stf_status check_params(const struct stfi_recorder *recorder, const stf_block_params *params,
                               size_t arg_count) {
    const bool has_index = !stf_data_is_null(params->index);
    const bool has_capped = !stf_data_is_null(params->capped);
    const bool has_condition = !stf_data_is_null(params->condition);
    const char *problem = NULL;
    if ((unsigned)params->kind > STF_BLOCK_IF)
        problem = "its kind is no kind of region";
    else if (params->limit > INT64_MAX)
        problem = "its number of iterations is negative, or not under 2^63";
    else if (params->kind == STF_BLOCK_REPEAT && (has_condition || params->predicate || has_capped))
        problem = "a repeat takes no condition, predicate or capped";
    else if (params->kind == STF_BLOCK_IF && (has_index || has_capped || params->limit != 0))
        problem = "an if takes no limit, index or capped";
    else if (params->predicate ? has_condition : arg_count != 0)
        problem = "it takes either a condition, or a predicate and its arguments";
    else if (are_same(params->index, params->condition) ||
             are_same(params->capped, params->condition))
        problem = "its condition is also its index or capped";

    if (problem)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "%s", problem);

    stf_status status = check_not_placed(recorder);
    if (status == STF_OK && params->kind != STF_BLOCK_REPEAT && !params->predicate)
        status = check_scalar(recorder, params->condition, "condition", 0x116, "1, 2, 4 or 8");
    if (status == STF_OK && has_index)
        status = check_scalar(recorder, params->index, "index", 1U << 8, "8");
    if (status == STF_OK && has_capped)
        status = check_scalar(recorder, params->capped, "capped", 1U << 4, "4");
    return status;
}

static stf_status add_hidden(struct stfi_recorder *recorder, size_t size, stf_data *hidden,
                             stf_data *role) {
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_add_workspace(recorder, size, "a region's own", &datum);
    if (status == STF_OK)
        *role = *hidden = stfi_table_handle(recorder->table, datum);
    return status;
}

/* Recording the marker checks this too, but names the datum by a position that the caller never
 * wrote. */
static stf_status check_usable(const struct stfi_recorder *recorder, const stf_arg *arg,
                               const char *role) {
    if (arg->kind == STF_ARG_VALUE)
        return STF_OK;
    const struct stfi_datum *datum = stfi_table_find(recorder->table, arg->as.data);
    stf_status status = STF_ERROR_INVALID_HANDLE;
    if (datum)
        status = stfi_check_available(datum, arg->kind, recorder->error);
    else
        stfi_table_explain(recorder->table, arg->as.data, recorder->error);
    if (status == STF_OK && arg->kind == STF_ARG_IN && datum->use.number == 0 && !recorder->keeping)
        status = stfi_check_written(datum, STFI_NEEDS_WRITTEN, recorder->error);
    if (status != STF_OK)
        stfi_error_prefix(recorder->error, "its %s", role);
    return status;
}

static stf_status add_marker(struct stfi_recorder *recorder, const struct stfi_open_region *region,
                             enum stfi_kind kind) {
    const stf_block_params *params = &region->params;
    const stf_arg limit = stf_value_bytes(&params->limit, sizeof params->limit);
    const stf_arg absent = stf_value(uint64_t, 0);
    const stf_arg args[] = {
        [0] = limit,
        [STFI_REGION_CONDITION] =
            stf_data_is_null(params->condition) ? absent : stf_in(params->condition),
        [STFI_REGION_INDEX] = stf_data_is_null(params->index) ? absent : stf_out(params->index),
        [STFI_REGION_CAPPED] = stf_data_is_null(params->capped) ? absent : stf_out(params->capped),
    };
    static const char *const roles[] = {"limit", "condition", "index", "capped"};
    const size_t arg_count = stfi_kind_opens_region(kind) || params->kind != STF_BLOCK_IF ? 4 : 0;
    stf_status status = check_not_placed(recorder);
    for (size_t i = 0; i < arg_count && status == STF_OK; i++)
        status = check_usable(recorder, &args[i], roles[i]);
    if (status != STF_OK)
        return status;
    const struct stfi_draft draft = {
        .kind = kind, .expected = STFI_ANY_PARAMS, .site = &params->site};
    return stfi_record_task(recorder, &draft, args, arg_count);
}

stf_status stfi_record_begin(struct stfi_recorder *recorder, const stf_block_params *params,
                             const stf_arg *args, size_t arg_count) {
    struct stfi_open_region *region = innermost(recorder);
    if (!region)
        return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE, "regions nest at most %d deep",
                         STFI_MAX_DEPTH);
    region->params = *params;
    stf_status status = check_params(recorder, params, arg_count);
    if (status == STF_OK && params->kind != STF_BLOCK_IF && stf_data_is_null(params->index))
        status = add_hidden(recorder, sizeof(int64_t), &region->hidden[0], &region->params.index);
    if (status == STF_OK && params->predicate) {
        status = add_hidden(recorder, 1, &region->hidden[1], &region->params.condition);
        if (status == STF_OK)
            status = predicate_keep(region, args, arg_count, recorder->error);
        if (status == STF_OK)
            status = predicate_record(recorder, region);
    }
    if (status == STF_OK)
        status = add_marker(recorder, region, STFI_REGION_REPEAT + params->kind);
    region->body_word = recorder->epoch.key.size / sizeof(uint32_t);
    region->body_task = recorder->epoch.task_count;
    return status;
}

stf_status stfi_record_else(struct stfi_recorder *recorder) {
    struct stfi_open_region *region = innermost(recorder);
    if (!region || region->params.kind != STF_BLOCK_IF || region->has_else)
        return stfi_fail(recorder->error, STF_ERROR_BLOCK,
                         "an else needs an open if that has none");
    region->has_else = true;
    return add_marker(recorder, region, STFI_REGION_ELSE);
}

/* A loop that the host drives keeps its own count, so a body's write would go unnoticed there. */
static stf_status check_not_written(const struct stfi_recorder *recorder,
                                    const struct stfi_open_region *region, stf_data handle) {
    const struct stfi_epoch *epoch = &recorder->epoch;
    const struct stfi_datum *output = stfi_table_find(recorder->table, handle);
    const struct stfi_key key = stfi_epoch_tasks(epoch);
    uint32_t number = region->body_task;
    for (size_t start = region->body_word; output && start < key.word_count; number++) {
        const struct stfi_encoded_task task = stfi_key_task(key, start);
        for (uint32_t i = 0; i < task.arg_count; i++) {
            if (!(stfi_arg_mode(task.args[i]) & STFI_WRITES))
                continue;
            const uint32_t slot =
                ((const uint32_t *)epoch->used.bytes)[stfi_arg_number(task.args[i])];
            if (stfi_table_whole(recorder->table, &recorder->table->data[slot]) == output)
                return stfi_fail(recorder->error, STF_ERROR_READ_ONLY,
                                 "%s, in its body, writes %s, which is the loop's index or capped",
                                 stfi_epoch_task_name(epoch, number).text,
                                 stfi_datum_name(output).text);
        }
        start = task.end;
    }
    return STF_OK;
}

stf_status stfi_record_end(struct stfi_recorder *recorder) {
    const struct stfi_open_region *region = innermost(recorder);
    if (!region)
        return stfi_fail(recorder->error, STF_ERROR_BLOCK, "there is no open region to end");
    stf_status status = check_not_placed(recorder);
    if (status == STF_OK && stf_data_is_null(region->hidden[0]))
        status = check_not_written(recorder, region, region->params.index);
    if (status == STF_OK)
        status = check_not_written(recorder, region, region->params.capped);
    if (status == STF_OK && region->params.predicate && region->params.kind == STF_BLOCK_WHILE)
        status = predicate_record(recorder, region);
    return status == STF_OK ? add_marker(recorder, region, STFI_REGION_END) : status;
}
