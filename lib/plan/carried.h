/* The edges between two iterations of a loop's body. With them, unrolled copies of the body overlap
 * as far as their data allow, where a barrier would make each wait for all of the one before. */
#ifndef STF_LIB_PLAN_CARRIED_H
#define STF_LIB_PLAN_CARRIED_H

#include "lib/plan/plan.h"

/* Whether the operations from `first` up to `end`, which hold no marker, are few and plain enough.
 * Tiles are not: a change of phase between two iterations has no join. */
bool stfi_can_carry(const struct stfi_plan *plan, const uint32_t *states, uint32_t first,
                    uint32_t end);

/* Makes the edges of two copies of those operations, numbered from 0. Every operation follows its
 * own earlier copy. Returns false when out of memory, with nothing to free. */
bool stfi_plan_carried(const struct stfi_plan *plan, const uint32_t *states, uint32_t first,
                       uint32_t end, struct stfi_edges *edges);

#endif
