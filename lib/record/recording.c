#include "lib/record/recording.h"

#include "lib/data/datum.h"

#include <stdlib.h>

struct stfi_recorded_use {
    uint32_t generation;
    struct stfi_use use;
};

static stf_status check_destroyed(const struct stfi_datum *datum, struct stfi_error *error) {
    if ((datum->use.first_needs & STFI_NEEDS_CONTENTS) && datum->valid != 0)
        return stfi_fail(error, STF_ERROR_INVALID_HANDLE,
                         "%s has been destroyed, but every launch would need its contents",
                         stfi_datum_name(datum).text);
    return stfi_check_written(datum, datum->use.first_needs, error);
}

stf_status stfi_recorded_epoch_take(struct stfi_recorded_epoch *kept, struct stfi_epoch *pending,
                                    struct stfi_storage *storage) {
    struct stfi_error *error = storage->backend->error;
    const uint32_t count = stfi_epoch_datum_count(pending);
    for (uint32_t i = 0; i < count; i++) {
        const struct stfi_datum *datum = stfi_epoch_datum(pending, storage, i);
        if (!stfi_datum_is_live(datum) && check_destroyed(datum, error) != STF_OK) {
            stfi_error_prefix(error, "%s",
                              stfi_epoch_task_name(pending, datum->use.first_task).text);
            return error->status;
        }
    }
    kept->uses = calloc((size_t)count + 1, sizeof *kept->uses);
    if (!kept->uses)
        return stfi_fail_host_memory(error, "a recording");

    for (uint32_t i = 0; i < count; i++) {
        struct stfi_datum *datum = stfi_epoch_datum(pending, storage, i);
        kept->uses[i] = (struct stfi_recorded_use){datum->generation, datum->use};
        datum->kept = !stfi_datum_is_live(datum);
    }
    stfi_epoch_settle(pending, storage, NULL, STFI_RAN_NOTHING);
    kept->epoch = *pending;
    *pending = (struct stfi_epoch){0};
    return STF_OK;
}

static stf_status check_use(const struct stfi_datum *datum, const struct stfi_recorded_use *kept,
                            struct stfi_error *error) {
    if (datum->generation != kept->generation)
        return stfi_fail(error, STF_ERROR_INVALID_HANDLE,
                         "data that it uses was destroyed or unsplit after it was recorded");
    if (datum->kept)
        return STF_OK;
    const stf_status status = stfi_check_available(
        datum, kept->use.ways & STFI_WAYS_WRITING ? STFI_WRITES : STFI_READS, error);
    return status == STF_OK ? stfi_check_written(datum, kept->use.first_needs, error) : status;
}

stf_status stfi_recorded_epoch_revive(const struct stfi_recorded_epoch *kept,
                                      struct stfi_storage *storage) {
    struct stfi_error *error = storage->backend->error;
    const uint32_t count = stfi_epoch_datum_count(&kept->epoch);
    for (uint32_t i = 0; i < count; i++) {
        const struct stfi_recorded_use *use = &kept->uses[i];
        if (check_use(stfi_epoch_datum(&kept->epoch, storage, i), use, error) != STF_OK) {
            stfi_error_prefix(error, "%s",
                              stfi_epoch_task_name(&kept->epoch, use->use.first_task).text);
            return error->status;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        stfi_epoch_datum(&kept->epoch, storage, i)->use = kept->uses[i].use;
    return STF_OK;
}

void stfi_recorded_epoch_free(struct stfi_recorded_epoch *kept, struct stfi_storage *storage) {
    for (uint32_t i = 0; i < stfi_epoch_datum_count(&kept->epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(&kept->epoch, storage, i);
        if (datum->kept && datum->generation == kept->uses[i].generation) {
            datum->kept = false;
            stfi_storage_retire(storage, datum);
        }
    }
    stfi_epoch_free(&kept->epoch);
    free(kept->uses);
    kept->uses = NULL;
}
