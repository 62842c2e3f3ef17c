#include "lib/place/spread.h"

#include "lib/place/scheduler.h"
#include "lib/record/placement.h"
#include "lib/storage/replicas.h"

static stf_status blame(const struct stfi_epoch *epoch, uint32_t task,
                        const struct stfi_datum *datum, struct stfi_error *error) {
    stfi_error_prefix(error, "%s: %s", stfi_epoch_task_name(epoch, task).text,
                      stfi_datum_name(datum).text);
    return error->status;
}

/* Puts every task on device 0, and every argument where it asks to be. */
static bool lay_out(struct stfi_spreader *spreader, const struct stfi_epoch *epoch,
                    const struct stfi_table *table) {
    const struct stfi_key key = stfi_epoch_tasks(epoch);
    struct stfi_spread *spread = &spreader->spread;
    spreader->tasks.size = spreader->stores.size = 0;
    *spread = (struct stfi_spread){
        .table = table,
        .slots = epoch->used.bytes,
        .tasks = stfi_buffer_extend(&spreader->tasks, epoch->task_count * sizeof *spread->tasks),
        .stores = stfi_buffer_extend(&spreader->stores, key.word_count),
    };
    if (!spread->tasks || !spread->stores)
        return false;
    for (uint32_t task = 0, start = 0; task < epoch->task_count; task++) {
        spread->tasks[task] = (struct stfi_spread_task){.start = start};
        start = (uint32_t)stfi_key_task(key, start).end;
    }
    memset(spread->stores, STFI_WITH_TASK, key.word_count);
    const struct stfi_arg_placement *args = epoch->arg_placements.bytes;
    for (size_t i = 0; i < epoch->arg_placements.size / sizeof *args; i++)
        spread->stores[args[i].word] = (uint8_t)args[i].store;
    return true;
}

/* `first` is the word of the task's first argument, which is never 0. */
static stf_status check_same_store(const struct stfi_spread *spread, struct stfi_replicas *replicas,
                                   uint32_t first, uint32_t arg, struct stfi_error *error) {
    const uint32_t earlier = replicas->last_word;
    replicas->last_word = first + arg;
    if (earlier < first || spread->stores[earlier] == spread->stores[first + arg])
        return STF_OK;
    return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                     "arguments %u and %u ask for it at different places", earlier - first + 1,
                     arg + 1);
}

/* Settles the stores of one task's arguments, and notes them as wanted. */
static stf_status want_args(const struct stfi_spread *spread, const struct stfi_epoch *epoch,
                            const struct stfi_backend *backend, uint32_t number) {
    const struct stfi_task task =
        stfi_key_task(stfi_epoch_tasks(epoch), spread->tasks[number].start);
    const unsigned device = spread->tasks[number].device;
    const uint32_t first = (uint32_t)task.end - task.arg_count;
    uint8_t *stores = spread->stores + first;
    for (uint32_t i = 0; i < task.arg_count; i++)
        stores[i] = stores[i] == STFI_WITH_TASK ? (uint8_t)device : stores[i];
    for (uint32_t i = 0; task.kind != STFI_HOST_CALL && i < task.arg_count; i++) {
        struct stfi_datum *whole = stfi_spread_whole(spread, task.args[i]);
        if (!whole)
            continue;
        whole->replicas->wanted |= STFI_IN(stores[i]);
        if (stores[i] != device &&
            !(stfi_devices_that_reach(&backend->links, whole, stores[i]) & STFI_IN(device)))
            stfi_error_set(backend->error, STF_ERROR_INVALID_ARGUMENT,
                           "argument %u asks for it on device %u, which device %u has no peer "
                           "access to",
                           i + 1, stores[i], device);
        else if (check_same_store(spread, whole->replicas, first, i, backend->error) == STF_OK)
            continue;
        return blame(epoch, number, whole, backend->error);
    }
    return STF_OK;
}

static stf_status enlist(struct stfi_storage *storage, struct stfi_datum *whole) {
    const stf_status status = stfi_replicas_add(storage, whole);
    if (status != STF_OK)
        return status;
    whole->is_spread = true;
    whole->replicas->last_word = 0;
    whole->replicas->wanted = whole->memory == STFI_MEMORY_DEVICE ? STFI_IN(0) : 0;
    return STF_OK;
}

/* Calls `step` for each whole of the epoch that has copies. */
static stf_status for_each_whole(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                                 stf_status (*step)(struct stfi_storage *, struct stfi_datum *)) {
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        if (datum->memory >= STFI_MEMORY_OWNED && datum->layout.span != 0 && !datum->unified &&
            step(storage, datum) != STF_OK)
            return blame(epoch, datum->use.first_task, datum, storage->backend->error);
    }
    return STF_OK;
}

stf_status stfi_spread_prepare(struct stfi_spreader *spreader, const struct stfi_epoch *epoch,
                               struct stfi_storage *storage, const struct stfi_costs *costs) {
    const struct stfi_backend *backend = storage->backend;
    if (!lay_out(spreader, epoch, &storage->table) ||
        !stfi_choose_devices(&spreader->spread, epoch, &backend->links, costs))
        return stfi_fail(backend->error, STF_ERROR_OUT_OF_MEMORY,
                         "%s: out of host memory for its epoch's places",
                         stfi_epoch_task_name(epoch, 0).text);
    stf_status status = for_each_whole(epoch, storage, enlist);
    for (uint32_t task = 0; task < epoch->task_count && status == STF_OK; task++)
        status = want_args(&spreader->spread, epoch, backend, task);
    return status == STF_OK ? for_each_whole(epoch, storage, stfi_replicas_prepare) : status;
}

static stf_status gather_if_needed(struct stfi_storage *storage, struct stfi_datum *whole) {
    const bool host_will_do =
        !(whole->use.ways & STFI_WAYS_DEVICE) && (whole->valid & STFI_AT(STFI_HOST));
    if (stfi_is_scattered(whole) &&
        (host_will_do || !(whole->use.first_needs & STFI_NEEDS_CONTENTS)))
        return STF_OK;
    return stfi_replicas_gather(storage, whole);
}

stf_status stfi_spread_gather(const struct stfi_epoch *epoch, struct stfi_storage *storage) {
    return for_each_whole(epoch, storage, gather_if_needed);
}

void stfi_spread_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                        enum stfi_outcome outcome) {
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        if (!datum->is_spread && outcome != STFI_RAN_NOTHING &&
            (datum->use.ways & STFI_WAYS_WRITING))
            stfi_replicas_outdate(datum);
        datum->is_spread = datum->avoids_device_0 = false;
    }
}

void stfi_spreader_free(struct stfi_spreader *spreader) {
    stfi_buffer_free(&spreader->tasks);
    stfi_buffer_free(&spreader->stores);
}
