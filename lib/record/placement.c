#include "lib/record/placement.h"

#include "lib/record/place.h"

stf_status stfi_place_task(struct stfi_recorder *recorder, const stf_place *place, size_t tickets) {
    struct stfi_epoch *epoch = &recorder->epoch;
    struct stfi_placement *added = stfi_buffer_extend(&epoch->placements, sizeof *added);
    if (!added) {
        epoch->task_count--; /* the error is about this task, and not the next */
        return stfi_fail_host_memory(recorder->error, "recording");
    }
    const bool chooses = stfi_place_is_automatic(place);
    *added = (struct stfi_placement){
        .task = epoch->task_count - 1,
        .kind = chooses ? place->kind : STF_PLACE_DEVICE,
        .member_count = chooses ? place->member_count : 1,
        .cost_us = place->cost_us,
        .tickets = tickets,
    };
    memcpy(added->members, place->members, sizeof added->members);
    return STF_OK;
}

stf_status stfi_place_arg(struct stfi_recorder *recorder, enum stfi_kind kind, const stf_arg *arg,
                          const uint32_t *word) {
    struct stfi_epoch *epoch = &recorder->epoch;
    unsigned store = 0;
    const stf_status status =
        stfi_place_store(arg, recorder->backend->links.count, &store, recorder->error);
    if (status != STF_OK || recorder->backend->unified)
        return status;
    if (kind == STFI_HOST_CALL)
        return store == STFI_STORE_PINNED
                   ? STF_OK
                   : stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                               "a task on the host can only have its data on the host");
    struct stfi_arg_placement *added = stfi_buffer_extend(&epoch->arg_placements, sizeof *added);
    if (!added)
        return stfi_fail_host_memory(recorder->error, "recording");
    *added =
        (struct stfi_arg_placement){(uint32_t)(word - (const uint32_t *)epoch->key.bytes), store};
    return STF_OK;
}
