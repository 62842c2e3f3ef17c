#include "lib/place/across.h"

#include "lib/place/partition.h"
#include "lib/place/slices.h"
#include "lib/record/task.h"

#include <stdlib.h>
#include <stf/data.h>

struct across {
    struct stfi_recorder *recorder;
    unsigned member_count;
    size_t arg_count;
    stf_arg *args;      /* each member's in turn */
    stf_data *slicings; /* by argument */
};

static bool is_shared_out(const stf_arg *arg) {
    return arg->place == STF_PLACE_BLOCKED + 1;
}

static struct stfi_slice_bounds cut_share(const void *user, const struct stfi_datum *datum,
                                          size_t number) {
    const struct across *task = user;
    stf_box box = {.rank = datum->layout.rank};
    for (unsigned d = 0; d < box.rank; d++) {
        box.lower[d] = datum->origin[d];
        box.upper[d] = datum->origin[d] + (int64_t)datum->layout.extent[d];
    }
    box = stfi_box_share(box, box.rank - 1, (int64_t)number, task->member_count);
    return stfi_cut_box(datum, &box);
}

static stf_status check_access(const stf_arg *arg, const struct stfi_datum *datum,
                               struct stfi_error *error) {
    if (arg->place == 0 && (arg->kind & STFI_WRITES) && datum->memory != STFI_MEMORY_TOKEN)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "%s is written, so the members cannot each have a copy; with stf_placed, "
                         "give them shares or one copy for all",
                         stfi_datum_name(datum).text);
    if (is_shared_out(arg) && stfi_layout_broadcasts(&datum->layout))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "%s is broadcast, so its shares would have elements in common",
                         stfi_datum_name(datum).text);
    return STF_OK;
}

/* A member whose share is empty gets scratch of no bytes in its place. */
static stf_status slice(const struct across *task, size_t position, const stf_arg *given,
                        const struct stfi_datum *datum) {
    struct stfi_table *table = task->recorder->table;
    const size_t length = datum->layout.extent[datum->layout.rank - 1];
    const bool shares = is_shared_out(given);
    const struct stfi_slicing_request request = {
        .data = given->as.data,
        .count = shares && length < task->member_count ? length : task->member_count,
        .cut = shares ? cut_share : stfi_cut_copy,
        .user = task,
        .overwrites = given->kind == STF_ARG_OUT && datum->memory != STFI_MEMORY_TILE};
    const stf_data slicing = task->slicings[position] = stfi_slicing_begin(table, NULL, &request);
    if (stf_data_is_null(slicing))
        return stfi_fail_host_memory(task->recorder->error, "recording");
    for (unsigned m = 0; m < task->member_count; m++)
        task->args[m * task->arg_count + position] =
            m < request.count ? stf_access_(given->kind, stfi_slice(table, slicing, m))
                              : stf_scratch(0);
    return STF_OK;
}

/* Recording refuses an argument that is malformed, or names no datum. */
static stf_status hand_out(const struct across *task, size_t position, const stf_arg *given) {
    const struct stfi_datum *datum =
        stfi_is_access(given) ? stfi_table_find(task->recorder->table, given->as.data) : NULL;
    const stf_arg own = stfi_is_access(given) && is_shared_out(given)
                            ? stf_access_(given->kind, given->as.data)
                            : *given;
    for (unsigned m = 0; m < task->member_count; m++)
        task->args[m * task->arg_count + position] = own;
    stf_status status = datum ? check_access(given, datum, task->recorder->error) : STF_OK;
    if (status == STF_OK && datum && datum->layout.span != 0 && own.place == 0 &&
        task->member_count > 1)
        status = slice(task, position, given, datum);
    if (status != STF_OK)
        stfi_error_prefix(task->recorder->error, "argument %zu", position + 1);
    return status;
}

static stf_status record(const struct across *task, const stf_stream_params *params,
                         const stf_arg *given) {
    struct stfi_recorder *recorder = task->recorder;
    const size_t call_start = recorder->epoch.values.size;
    stf_status status = STF_OK;
    for (size_t i = 0; i < task->arg_count && status == STF_OK; i++)
        status = hand_out(task, i, &given[i]);
    if (status == STF_OK)
        status =
            stfi_record_stream(recorder, params, task->args, task->member_count * task->arg_count);
    if (status == STF_OK) /* see stfi_call_members */
        ((struct stfi_call *)(void *)((unsigned char *)recorder->epoch.values.bytes + call_start))
            ->grid[0] = task->member_count;
    for (size_t i = 0; i < task->arg_count; i++)
        stfi_slicing_end(recorder->table, task->slicings[i]);
    return status;
}

stf_status stfi_record_across(struct stfi_recorder *recorder, const stf_place *place,
                              const stf_stream_params *params, const stf_arg *args,
                              size_t arg_count) {
    const bool is_multi_device = stfi_place_is_multi_device(recorder, place);
    const bool spans = is_multi_device && stfi_place_is_grid(place);
    struct across task = {recorder, spans ? place->member_count : 1, arg_count, NULL, NULL};
    if (!args && arg_count != 0)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the arguments are NULL");
    if (arg_count > STFI_MAX_ARGS / task.member_count)
        return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE,
                         "its members must have under 2^24 arguments together");
    task.args = calloc(task.member_count * arg_count + 1, sizeof *task.args);
    task.slicings = calloc(arg_count + 1, sizeof *task.slicings);
    const stf_status status = task.args && task.slicings
                                  ? record(&task, params, args)
                                  : stfi_fail_host_memory(recorder->error, "recording");
    free(task.args);
    free(task.slicings);
    if (status != STF_OK || !is_multi_device)
        return status;
    return spans ? stfi_place_across(recorder, place) : stfi_place_task(recorder, place, false);
}
