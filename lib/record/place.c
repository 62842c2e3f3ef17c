#include "lib/record/place.h"

#include "lib/record/recorder.h"

#include <math.h>

#define REFUSE(error, ...) stfi_fail((error), STF_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

static stf_status check_device(unsigned device, unsigned count, struct stfi_error *error) {
    if (device < count)
        return STF_OK;
    return REFUSE(error, "the place names device %u, but the context's are 0 to %u", device,
                  count - 1);
}

static stf_status check_fields(const stf_place *place, struct stfi_error *error) {
    if ((unsigned)place->kind > STF_PLACE_CUSTOM)
        return REFUSE(error, "%d is no kind of place", (int)place->kind);
    if (place->kind == STF_PLACE_MANAGED)
        return REFUSE(error, "managed memory is a place for data, and no task can run there");
    if (place->member_count > STF_MAX_DEVICES)
        return stfi_fail(error, STF_ERROR_TOO_LARGE,
                         "the place has %u members, and the limit is %d", place->member_count,
                         STF_MAX_DEVICES);
    if (!isfinite(place->cost_us) || place->cost_us < 0)
        return REFUSE(error, "the place's cost is negative or not finite");
    if (place->kind != STF_PLACE_CUSTOM)
        return stfi_check_reserved(error, place);
    if (!stfi_place_partitioner(place))
        return REFUSE(error, "the place's partitioner is NULL");
    return stfi_check_zero(error, place->reserved + 2, 2);
}

static stf_status list_members(stf_place *place, unsigned device_count, struct stfi_error *error) {
    if (place->kind == STF_PLACE_DEVICE || place->kind == STF_PLACE_HOST) {
        const unsigned device = place->kind == STF_PLACE_DEVICE ? place->device : 0;
        place->member_count = 1;
        place->members[0] = (uint8_t)device;
        return check_device(device, device_count, error);
    }
    if (place->member_count == 0)
        for (; place->member_count < device_count; place->member_count++)
            place->members[place->member_count] = (uint8_t)place->member_count;
    stf_status status = STF_OK;
    for (unsigned i = 0; i < place->member_count && status == STF_OK; i++)
        status = check_device(place->members[i], device_count, error);
    return status;
}

stf_status stfi_place_stack_top(const struct stfi_place_stack *stack, unsigned device_count,
                                stf_place *place, struct stfi_error *error) {
    if (stack->depth > STFI_MAX_PLACE_DEPTH)
        return stfi_fail(error, STF_ERROR_TOO_LARGE, "places nest at most %d deep",
                         STFI_MAX_PLACE_DEPTH);
    *place = stack->depth != 0 ? stack->places[stack->depth - 1] : stf_place_device(0);
    const stf_status status = check_fields(place, error);
    return status == STF_OK ? list_members(place, device_count, error) : status;
}

stf_status stfi_place_store(const stf_arg *arg, unsigned device_count, unsigned *store,
                            struct stfi_error *error) {
    const unsigned kind = arg->place - 1U;
    *store = arg->device;
    if (kind == STF_PLACE_DEVICE)
        return check_device(*store, device_count, error);
    *store = kind == STF_PLACE_HOST ? STFI_STORE_PINNED : STFI_STORE_MANAGED;
    if (kind == STF_PLACE_HOST || kind == STF_PLACE_MANAGED)
        return STF_OK;
    return REFUSE(error, "stf_placed takes the host, managed memory or one device, and a blocked "
                         "place only in stf_stream_across");
}

stf_status stfi_place_task(struct stfi_recorder *recorder, const stf_place *place,
                           bool is_generated) {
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
        .is_generated = is_generated,
    };
    memcpy(added->members, place->members, sizeof added->members);
    return STF_OK;
}

stf_status stfi_place_across(struct stfi_recorder *recorder, const stf_place *grid) {
    const stf_status status = stfi_place_task(recorder, grid, false);
    if (status != STF_OK)
        return status;
    const struct stfi_buffer *placements = &recorder->epoch.placements;
    struct stfi_placement *added = placements->bytes;
    added += placements->size / sizeof *added - 1;
    added->kind = STF_PLACE_BLOCKED;
    added->member_count = grid->member_count;
    return STF_OK;
}

stf_status stfi_place_arg(struct stfi_recorder *recorder, enum stfi_kind kind, const stf_arg *arg,
                          size_t position) {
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
    *added = (struct stfi_arg_placement){epoch->task_count, (uint32_t)position, store};
    return STF_OK;
}
