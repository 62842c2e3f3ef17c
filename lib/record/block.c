#include "lib/record/block.h"

#include "lib/record/predicate.h"
#include "lib/record/task.h"

#include <stf/data.h>

static struct stfi_open_block *innermost(const struct stfi_recorder *recorder) {
    const size_t depth = recorder->epoch.open_blocks;
    return depth - 1 < STFI_MAX_DEPTH ? (struct stfi_open_block *)&recorder->blocks[depth - 1]
                                      : NULL;
}

stf_site stfi_block_site(const struct stfi_recorder *recorder) {
    const struct stfi_open_block *block = innermost(recorder);
    return block ? block->params.site : (stf_site){0};
}

void stfi_block_open(struct stfi_recorder *recorder) {
    recorder->epoch.open_blocks++;
    struct stfi_open_block *block = innermost(recorder);
    if (block)
        *block = (struct stfi_open_block){.call = {block->call.bytes, 0, block->call.capacity}};
}

void stfi_block_close(struct stfi_recorder *recorder) {
    const struct stfi_open_block *block = innermost(recorder);
    for (int i = 0; block && i < 2; i++) {
        struct stfi_datum *datum = stfi_table_find(recorder->table, block->hidden[i]);
        if (!datum)
            continue;
        /* One that no pending task uses has no memory, as nothing runs while a block is open. */
        stfi_table_end_handle(datum);
        if (datum->use.number == 0)
            stfi_table_recycle(recorder->table, datum);
    }
    recorder->epoch.open_blocks -= recorder->epoch.open_blocks != 0;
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
                                                "a block cannot be placed on a stream")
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
        problem = "its kind is no kind of block";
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
    const stf_status status = stfi_add_workspace(recorder, size, "a block's own", &datum);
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

static stf_status add_marker(struct stfi_recorder *recorder, const struct stfi_open_block *block,
                             enum stfi_kind kind) {
    const stf_block_params *params = &block->params;
    const stf_arg limit = stf_value_bytes(&params->limit, sizeof params->limit);
    const stf_arg absent = stf_value(uint64_t, 0);
    const stf_arg args[] = {
        [0] = limit,
        [STFI_BLOCK_CONDITION] =
            stf_data_is_null(params->condition) ? absent : stf_in(params->condition),
        [STFI_BLOCK_INDEX] = stf_data_is_null(params->index) ? absent : stf_out(params->index),
        [STFI_BLOCK_CAPPED] = stf_data_is_null(params->capped) ? absent : stf_out(params->capped),
    };
    static const char *const roles[] = {"limit", "condition", "index", "capped"};
    const size_t arg_count = stfi_kind_opens(kind) || params->kind != STF_BLOCK_IF ? 4 : 0;
    stf_status status = check_not_placed(recorder);
    for (size_t i = 0; i < arg_count && status == STF_OK; i++)
        status = check_usable(recorder, &args[i], roles[i]);
    if (status != STF_OK)
        return status;
    const struct stfi_draft draft = {
        .kind = kind, .expected = STFI_ANY_PARAMS, .site = &params->site};
    recorder->epoch.has_blocks = true;
    return stfi_record_task(recorder, &draft, args, arg_count);
}

stf_status stfi_record_begin(struct stfi_recorder *recorder, const stf_block_params *params,
                             const stf_arg *args, size_t arg_count) {
    struct stfi_open_block *block = innermost(recorder);
    if (!block)
        return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE, "blocks nest at most %d deep",
                         STFI_MAX_DEPTH);
    block->params = *params;
    stf_status status = check_params(recorder, params, arg_count);
    if (status == STF_OK && params->kind != STF_BLOCK_IF && stf_data_is_null(params->index))
        status = add_hidden(recorder, sizeof(int64_t), &block->hidden[0], &block->params.index);
    if (status == STF_OK && params->predicate) {
        status = add_hidden(recorder, 1, &block->hidden[1], &block->params.condition);
        if (status == STF_OK)
            status = stfi_predicate_keep(block, args, arg_count, recorder->error);
        if (status == STF_OK)
            status = stfi_predicate_record(recorder, block);
    }
    if (status == STF_OK)
        status = add_marker(recorder, block, STFI_BLOCK_REPEAT + params->kind);
    block->body_word = recorder->epoch.key.size / sizeof(uint32_t);
    block->body_task = recorder->epoch.task_count;
    return status;
}

stf_status stfi_record_else(struct stfi_recorder *recorder) {
    struct stfi_open_block *block = innermost(recorder);
    if (!block || block->params.kind != STF_BLOCK_IF || block->has_else)
        return stfi_fail(recorder->error, STF_ERROR_BLOCK,
                         "an else needs an open if that has none");
    block->has_else = true;
    return add_marker(recorder, block, STFI_BLOCK_ELSE);
}

/* A loop that the host drives keeps its own count, so a body's write would go unnoticed there. */
static stf_status check_not_written(const struct stfi_recorder *recorder,
                                    const struct stfi_open_block *block, stf_data handle) {
    const struct stfi_epoch *epoch = &recorder->epoch;
    const struct stfi_datum *output = stfi_table_find(recorder->table, handle);
    const struct stfi_key key = stfi_epoch_tasks(epoch);
    uint32_t number = block->body_task;
    for (size_t start = block->body_word; output && start < key.word_count; number++) {
        const struct stfi_task task = stfi_key_task(key, start);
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
    const struct stfi_open_block *block = innermost(recorder);
    if (!block)
        return stfi_fail(recorder->error, STF_ERROR_BLOCK, "there is no open block to end");
    stf_status status = check_not_placed(recorder);
    if (status == STF_OK && stf_data_is_null(block->hidden[0]))
        status = check_not_written(recorder, block, block->params.index);
    if (status == STF_OK)
        status = check_not_written(recorder, block, block->params.capped);
    if (status == STF_OK && block->params.predicate && block->params.kind == STF_BLOCK_WHILE)
        status = stfi_predicate_record(recorder, block);
    return status == STF_OK ? add_marker(recorder, block, STFI_BLOCK_END) : status;
}
