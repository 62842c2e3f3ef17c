/* Residents: the data that stay on the device while operations run again and again. Evicting what
 * is needed last would leave other data there after each round. But a region's body, like an epoch
 * that is to be a cache hit, must leave the device as it found it. */
#ifndef STF_LIB_PASSES_RESIDENTS_H
#define STF_LIB_PASSES_RESIDENTS_H

#include "lib/ir/footprints.h"

enum stfi_tenure {
    STFI_TENURE_NONE,     /* it dies within a round */
    STFI_TENURE_POSSIBLE, /* the next round needs it too */
    STFI_TENURE_LIKELY,   /* and it is on the device already */
    STFI_TENURE_GRANTED   /* it has memory outside the room */
};

struct stfi_candidate {
    struct stfi_chunks chunks;
    enum stfi_tenure tenure;
};

/* Grants tenure to the candidates that save most copies for their room, and leaves enough for the
 * rest to pass through. The candidates are disjoint and in rising order, and hold all that the
 * operations need on the device. Returns false when out of memory. */
bool stfi_choose_residents(const struct stfi_footprints *footprints, uint32_t first_op,
                           uint32_t end_op, size_t room, struct stfi_candidate *candidates,
                           uint32_t count);

/* The one that holds this chunk. */
struct stfi_candidate *stfi_candidate_of(struct stfi_candidate *candidates, uint32_t count,
                                         uint32_t chunk);

#endif
