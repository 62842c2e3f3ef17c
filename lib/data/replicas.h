/* Replicas: a datum's memory in the stores, besides its own copy on device 0.
 *
 * To the key and the plan a datum has one device copy. Once a multi-device epoch has used it, that
 * copy is scattered: each element is in the stores that its directory names. A device has slabs for
 * only the layers that its tasks have named, and any one tile or piece lies in one slab. The other
 * stores have one slab for all.
 *
 * While device 0 has slabs, they are its store, and the datum's own copy holds nothing. Gathering
 * moves them into that. It comes before anything else uses the copy. */
#ifndef STF_LIB_DATA_REPLICAS_H
#define STF_LIB_DATA_REPLICAS_H

#include "lib/data/datum.h"
#include "lib/data/slabs.h"

/* A point in the work of one of the back end's streams. */
struct stfi_mark {
    uint64_t tick; /* 0 for none */
    unsigned id;   /* of the stream */
};

struct stfi_replicas {
    struct stfi_layers layers;
    struct stfi_buffer slabs[STFI_STORES];
    uint32_t allocated; /* the stores that have slabs */
    uint32_t lent;      /* those besides device 0 that a freeze may be using */
    bool scattered;     /* if not, the directory is out of date */
    struct stfi_directory directory;
    struct stfi_mark arrivals[STFI_STORES]; /* the back end's: each ends all copies into a store */

    /* For the multi-device epoch in hand. */
    uint32_t wanted;          /* by its tasks */
    struct stfi_buffer lacks; /* what they want and the stores have no memory for */
    uint32_t last_operand;    /* the latest that names it, plus one, while it is prepared */
};

static inline bool stfi_uses_own_copy(const struct stfi_datum *whole, unsigned store) {
    return store == 0 && !(whole->devices.replicas->allocated & STFI_IN(0));
}

/* Where the store's memory that holds this layer ends, or 0 if there is none. */
static inline size_t stfi_held_until(const struct stfi_datum *whole, unsigned store, size_t layer) {
    const struct stfi_replicas *replicas = whole->devices.replicas;
    if (stfi_uses_own_copy(whole, store))
        return whole->copies[STFI_DEVICE] ? replicas->layers.count : 0;
    const struct stfi_slab *slab = stfi_slab_from(&replicas->slabs[store], layer);
    return slab && slab->layers.lower <= layer ? slab->layers.upper : 0;
}

/* The same for the first wanted store that has such memory, which it gives in *store. */
static inline size_t stfi_held_by_wanted(const struct stfi_datum *whole, size_t layer,
                                         unsigned *store) {
    size_t until = 0;
    for (uint32_t left = whole->devices.replicas->wanted; left != 0 && until == 0;
         left &= left - 1) {
        *store = stfi_first_store(left);
        until = stfi_held_until(whole, *store, layer);
    }
    return until;
}

/* For an element that lies `offset` bytes into the whole, and that the store has memory for. */
static inline unsigned char *stfi_address_in(const struct stfi_datum *whole, unsigned store,
                                             size_t offset) {
    const struct stfi_replicas *replicas = whole->devices.replicas;
    if (stfi_uses_own_copy(whole, store))
        return (unsigned char *)whole->copies[STFI_DEVICE] + offset;
    const struct stfi_slab *slab =
        stfi_slab_from(&replicas->slabs[store], offset / replicas->layers.pitch);
    return slab->memory + (offset - stfi_slab_bytes(&replicas->layers, slab->layers).lower);
}

static inline bool stfi_is_scattered(const struct stfi_datum *whole) {
    return whole->devices.replicas && whole->devices.replicas->scattered &&
           (whole->valid & STFI_AT(STFI_DEVICE));
}

/* Whether gathering it would take more of device 0's memory, which may not have room. */
static inline bool stfi_is_distributed(const struct stfi_datum *whole) {
    return stfi_is_scattered(whole) &&
           (!whole->copies[STFI_DEVICE] || !stfi_uses_own_copy(whole, 0));
}

/* Whether it is wrapped device memory, and a freeze may be writing another copy of it. */
static inline bool stfi_is_wrapped_but_lent(const struct stfi_datum *whole) {
    return whole->memory == STFI_MEMORY_DEVICE && whole->loans.frozen_to_write &&
           whole->devices.replicas && whole->devices.replicas->lent != 0;
}

/* Notes that device 0 is being given new contents, so that no replica is valid. */
static inline void stfi_replicas_outdate(struct stfi_datum *whole) {
    if (whole->devices.replicas)
        whole->devices.replicas->scattered = false;
}

#endif
