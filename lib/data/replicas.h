/* Replicas: a datum's copies in the stores besides device 0.
 *
 * To the key and the plan a datum has one device copy. Once a multi-device epoch has used it, that
 * copy is scattered: each element is in the stores that its directory names, and device 0 may have
 * no memory for it at all. It is gathered before anything else uses it. A replica has its datum's
 * layout. */
#ifndef STF_LIB_DATA_REPLICAS_H
#define STF_LIB_DATA_REPLICAS_H

#include "lib/data/datum.h"
#include "lib/data/directory.h"

/* A point in the work of one of the back end's streams. */
struct stfi_mark {
    uint64_t tick; /* 0 for none */
    unsigned id;   /* of the stream */
};

struct stfi_replicas {
    void *copies[STFI_STORES]; /* NULL until needed; device 0's is the datum's */
    bool scattered;            /* if not, the directory is out of date */
    struct stfi_directory directory;
    uint32_t wanted;       /* by the tasks of the multi-device epoch in hand */
    uint32_t last_operand; /* the latest that names it, plus one, while that epoch is prepared */
    struct stfi_mark arrivals[STFI_STORES]; /* the back end's: each ends all copies into a store */
};

static inline unsigned char *stfi_copy_in(const struct stfi_datum *whole, unsigned store) {
    return store == 0 ? whole->copies[STFI_DEVICE] : whole->devices.replicas->copies[store];
}

static inline bool stfi_is_scattered(const struct stfi_datum *whole) {
    return whole->devices.replicas && whole->devices.replicas->scattered &&
           (whole->valid & STFI_AT(STFI_DEVICE));
}

/* Notes that device 0 is being given new contents, so that no replica is valid. */
static inline void stfi_replicas_outdate(struct stfi_datum *whole) {
    if (whole->devices.replicas)
        whole->devices.replicas->scattered = false;
}

#endif
