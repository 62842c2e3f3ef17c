#include "lib/place/prepare.h"

#include "lib/record/recorder.h"
#include "lib/storage/shares.h"

#include <stdlib.h>

static stf_status blame(const struct stfi_epoch *epoch, uint32_t task,
                        const struct stfi_datum *datum, struct stfi_error *error) {
    stfi_error_prefix(error, "%s: %s", stfi_epoch_task_name(epoch, task).text,
                      stfi_datum_name(datum).text);
    return error->status;
}

/* Puts every task on device 0, and every operand where it asks to be. */
static bool lay_out(struct stfi_assignment *assignment, const struct stfi_epoch *epoch,
                    const struct stfi_table *table) {
    struct stfi_dag *tasks = &assignment->tasks;
    stfi_assignment_free(assignment);
    assignment->table = table;
    assignment->slots = epoch->used.bytes;
    assignment->extras = calloc(epoch->task_count, sizeof *assignment->extras);
    if (!assignment->extras ||
        !stfi_key_decode_tasks(stfi_epoch_tasks(epoch), stfi_epoch_datum_count(epoch), tasks))
        return false;

    for (uint32_t i = 0; i < tasks->operand_count; i++)
        tasks->operands[i].store = STFI_WITH_TASK;
    const struct stfi_arg_placement *args = epoch->arg_placements.bytes;
    for (size_t i = 0; i < epoch->arg_placements.size / sizeof *args; i++)
        tasks->operands[tasks->ops[args[i].task].first_operand + args[i].position].store =
            (uint8_t)args[i].store;
    return true;
}

/* The operands that one device has of a task. */
struct share {
    const struct stfi_op *op;
    unsigned device;
    uint32_t first; /* among all operands */
    uint32_t count;
};

static stf_status check_same_store(const struct stfi_dag *tasks, const struct share *share,
                                   uint32_t position, struct stfi_replicas *replicas,
                                   struct stfi_error *error) {
    const uint32_t earlier = replicas->last_operand;
    replicas->last_operand = share->first + position + 1;
    if (earlier <= share->first ||
        tasks->operands[earlier - 1].store == tasks->operands[share->first + position].store)
        return STF_OK;
    return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                     "arguments %u and %u ask for it at different places", earlier - share->first,
                     position + 1);
}

/* Settles the operands' stores, and notes them as wanted. */
static stf_status want_share(const struct stfi_assignment *assignment,
                             const struct stfi_epoch *epoch, const struct stfi_backend *backend,
                             const struct share *share) {
    struct stfi_operand *operands = assignment->tasks.operands + share->first;
    for (uint32_t i = 0; i < share->count; i++) {
        struct stfi_datum *whole =
            operands[i].mode != 0 ? stfi_assigned_whole(assignment, &operands[i]) : NULL;
        if (operands[i].store == STFI_WITH_TASK)
            operands[i].store = (uint8_t)share->device;
        if (!whole)
            continue;

        const unsigned store = operands[i].store;
        if (!stfi_share_want(whole, stfi_assigned_datum(assignment, operands[i].datum), store))
            (void)stfi_fail_host_memory(backend->error, "its replicas");
        else if (store != share->device &&
                 !(stfi_devices_that_reach(&backend->links, whole, store) & STFI_IN(share->device)))
            stfi_error_set(backend->error, STF_ERROR_INVALID_ARGUMENT,
                           "argument %u asks for it on device %u, which device %u has no peer "
                           "access to",
                           i + 1, store, share->device);
        else if (check_same_store(&assignment->tasks, share, i, whole->devices.replicas,
                                  backend->error) == STF_OK)
            continue;
        return blame(epoch, share->op->task, whole, backend->error);
    }
    return STF_OK;
}

static stf_status want_operands(const struct stfi_assignment *assignment,
                                const struct stfi_epoch *epoch, const struct stfi_backend *backend,
                                const struct stfi_op *op) {
    const struct stfi_task_extras *extras = &assignment->extras[op->task];
    const unsigned member_count = extras->members ? extras->member_count : 1;
    const uint32_t count = op->kind == STFI_HOST_CALL ? 0 : op->operand_count / member_count;
    stf_status status = STF_OK;
    for (unsigned m = 0; m < member_count && status == STF_OK; m++) {
        const struct share share = {op, extras->members ? extras->members[m] : op->device,
                                    op->first_operand + m * count, count};
        status = want_share(assignment, epoch, backend, &share);
    }
    return status;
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

stf_status stfi_places_prepare(struct stfi_assignment *assignment, const struct stfi_epoch *epoch,
                               struct stfi_storage *storage, const struct stfi_costs *costs) {
    const struct stfi_backend *backend = storage->backend;
    if (!lay_out(assignment, epoch, &storage->table) ||
        !stfi_choose_devices(assignment, epoch, &backend->links, costs))
        return stfi_fail(backend->error, STF_ERROR_OUT_OF_MEMORY,
                         "%s: out of host memory for its epoch's places",
                         stfi_epoch_task_name(epoch, 0).text);
    stf_status status = for_each_whole(epoch, storage, stfi_replicas_enlist);
    for (uint32_t task = 0; task < epoch->task_count && status == STF_OK; task++)
        status = want_operands(assignment, epoch, backend, &assignment->tasks.ops[task]);
    return status == STF_OK ? for_each_whole(epoch, storage, stfi_replicas_prepare) : status;
}

/* Host tasks take a distributed datum straight from its devices, as device 0 may have no room. */
static stf_status ready_for_host(struct stfi_storage *storage, struct stfi_datum *whole) {
    if (whole->valid & STFI_AT(STFI_HOST))
        return STF_OK;
    if (!stfi_is_distributed(whole))
        return stfi_replicas_gather(storage, whole);
    const stf_status status = stfi_storage_download(storage, whole);
    if (status == STF_OK)
        whole->valid |= STFI_AT(STFI_HOST);
    return status;
}

static stf_status gather_if_needed(struct stfi_storage *storage, struct stfi_datum *whole) {
    const bool needs_contents = whole->use.first_needs & STFI_NEEDS_CONTENTS;
    if (!stfi_is_scattered(whole))
        return stfi_replicas_gather(storage, whole);
    if (whole->use.ways & STFI_WAYS_DEVICE)
        return (needs_contents ? stfi_replicas_gather : stfi_replicas_unite)(storage, whole);
    return needs_contents ? ready_for_host(storage, whole) : STF_OK;
}

stf_status stfi_places_gather(const struct stfi_epoch *epoch, struct stfi_storage *storage) {
    return for_each_whole(epoch, storage, gather_if_needed);
}

void stfi_places_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                        enum stfi_outcome outcome) {
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        if (!datum->devices.is_multi_device && outcome != STFI_RAN_NOTHING &&
            (datum->use.ways & STFI_WAYS_WRITING))
            stfi_replicas_outdate(datum);
        datum->devices.is_multi_device = datum->devices.avoids_device_0 = false;
    }
}

void stfi_assignment_free(struct stfi_assignment *assignment) {
    stfi_dag_free(&assignment->tasks);
    free(assignment->extras);
    *assignment = (struct stfi_assignment){0};
}
