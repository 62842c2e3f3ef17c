#include "lib/storage/eviction.h"

#include "lib/base/ranking.h"
#include "lib/exec/spill_space.h"

#include <stdlib.h>

/* At least this part of the data go at a time, which pays for ranking them all. */
enum { LEAST_PART = 32 };

void stfi_note_epoch_of_use(struct stfi_datum *whole, uint32_t epoch) {
    struct stfi_held_memory *held = &whole->held;
    if (held->last_epoch != 0 && held->last_epoch != epoch)
        held->period = (uint16_t)stfi_smaller(epoch - held->last_epoch, UINT16_MAX);
    held->last_epoch = epoch;
}

static bool is_only_on_device(const struct stfi_datum *whole) {
    return whole->valid == STFI_AT(STFI_DEVICE);
}

stf_status stfi_evict(struct stfi_storage *storage, struct stfi_datum *whole) {
    struct stfi_backend *backend = storage->backend;
    if (is_only_on_device(whole)) {
        stf_status status = stfi_check_pinned_room(
            backend, whole->copies[STFI_HOST] ? 0 : stfi_pinned_size(whole->layout.span));
        if (status == STF_OK)
            status = stfi_storage_download(storage, whole);
        if (status != STF_OK) {
            stfi_error_prefix(backend->error, "spilling %s", stfi_datum_name(whole).text);
            return status;
        }
        whole->valid |= STFI_AT(STFI_HOST);
        backend->traffic.spilled_to[STFI_HOST] += whole->layout.span;
    }
    whole->valid &= (uint8_t)~STFI_AT(STFI_DEVICE);
    return stfi_storage_release_device_copy(storage, whole);
}

static bool is_unused(const struct stfi_datum *whole) {
    return stfi_datum_is_live(whole) && !whole->departs && stfi_datum_can_leave(whole) &&
           !(whole->use.ways & STFI_WAYS_DEVICE);
}

#define FOR_UNUSED(slot, storage)                                                                  \
    for (uint32_t slot = (storage)->first_allocated; (slot) != STFI_NO_SLOT;                       \
         (slot) = (storage)->table.data[slot].held.later)                                          \
        if (is_unused(&(storage)->table.data[slot]))

size_t stfi_evictable_bytes(const struct stfi_storage *storage) {
    size_t bytes = 0;
    FOR_UNUSED (slot, storage)
        bytes += storage->table.data[slot].layout.span;
    return bytes;
}

/* The epochs until its likely next use. Evicting the least recently used would keep nothing of data
 * that are used in turn, so that is only for those that have shown no period, or have broken it. A
 * copy that the host has too costs half as much to evict. */
static double rank_of(const struct stfi_datum *whole, uint32_t epoch) {
    const double age = epoch - whole->held.last_epoch;
    const double period = whole->held.period;
    const double wait = age > 2 * period ? UINT32_MAX + age : period - age;
    return is_only_on_device(whole) ? wait : 2 * wait;
}

stf_status stfi_evict_unused(struct stfi_storage *storage, size_t bytes, uint32_t epoch) {
    struct stfi_datum *data = storage->table.data;
    size_t count = 0;
    FOR_UNUSED (slot, storage)
        count++;
    if (count == 0)
        return STF_OK;
    struct stfi_ranked *ranked = calloc(count, sizeof *ranked);
    if (!ranked)
        return stfi_fail_host_memory(storage->backend->error, "choosing what to spill");
    count = 0;
    FOR_UNUSED (slot, storage)
        ranked[count++] = (struct stfi_ranked){rank_of(&data[slot], epoch), slot};
    stfi_sort_ranked(ranked, count);
    stf_status status = STF_OK;
    for (size_t i = 0, freed = 0;
         i < count && (freed < bytes || i < count / LEAST_PART) && status == STF_OK; i++) {
        freed += data[ranked[i].index].layout.span;
        status = stfi_evict(storage, &data[ranked[i].index]);
    }
    free(ranked);
    return status;
}
