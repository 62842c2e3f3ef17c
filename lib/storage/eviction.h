/* Eviction: moving whole data off the device between epochs. Nothing here waits. */
#ifndef STF_LIB_STORAGE_EVICTION_H
#define STF_LIB_STORAGE_EVICTION_H

#include "lib/storage/storage.h"

/* Whether a whole can do without a device copy of its own, and live on the host. */
static inline bool stfi_datum_can_leave(const struct stfi_datum *whole) {
    return whole->memory >= STFI_MEMORY_OWNED && whole->memory <= STFI_MEMORY_PINNED &&
           whole->layout.span != 0 && !whole->unified && !whole->devices.replicas &&
           whole->loans.freezes == 0 && !whole->loans.acquired && !whole->held.is_fixed;
}

/* Notes a use in the epoch of this number, from which its next is guessed. */
void stfi_note_epoch_of_use(struct stfi_datum *whole, uint32_t epoch);

/* For a whole that can leave. Its contents go to the host, unless they are there. */
stf_status stfi_evict(struct stfi_storage *storage, struct stfi_datum *whole);

/* The device memory that can be had by evicting data that no pending device task uses. */
size_t stfi_evictable_bytes(const struct stfi_storage *storage);

/* Evicts those until so many bytes are free, or none is left. The first to go are those that are
 * likely to be needed last. */
stf_status stfi_evict_unused(struct stfi_storage *storage, size_t bytes, uint32_t epoch);

#endif
