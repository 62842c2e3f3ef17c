/* The memory pass: packs an epoch's temporaries into one block, the arena. Two temporaries share
 * bytes only where the DAG already orders every use of one before the first use of the other, so
 * packing adds no edge and costs no parallelism. */
#ifndef STF_LIB_PLAN_ARENA_H
#define STF_LIB_PLAN_ARENA_H

#include "lib/plan/ancestry.h"
#include "lib/plan/schedule.h"

struct stfi_arena {
    size_t size;     /* 0 with no temporaries; over STFI_MAX_BYTES if the true size is */
    size_t *offsets; /* by datum, multiples of 256; to be freed with free() */
};

/* `states` are the key's. Returns false when out of memory, with nothing to free. */
bool stfi_plan_arena(const struct stfi_schedule *schedule, const uint32_t *states,
                     const struct stfi_edges *edges, const struct stfi_ancestors *ancestry,
                     struct stfi_arena *arena);

#endif
