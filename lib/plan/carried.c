#include "lib/plan/carried.h"

#include "lib/plan/hazards.h"
#include "lib/plan/prune.h"

#include <stdlib.h>

enum { MAX_ACCESSES = 1024 };

bool stfi_can_carry(const struct stfi_plan *plan, const uint32_t *states, uint32_t first,
                    uint32_t end) {
    const struct stfi_schedule *schedule = &plan->schedule;
    const uint32_t start = schedule->ops[first].first_access;
    const uint32_t stop = schedule->ops[end].first_access;
    if (first == end || stop - start > MAX_ACCESSES)
        return false;

    for (uint32_t i = start; i < stop; i++) {
        const uint32_t datum = schedule->accesses[i].datum;
        if (datum < schedule->datum_count && (states[datum] & STFI_STATE_TILE))
            return false;
    }
    return true;
}

/* Temporaries that share bytes of the arena are one datum here, as one iteration's last tenant
 * comes before the next one's first. */
static bool are_same_memory(const struct stfi_plan *plan, const uint32_t *states, uint32_t a,
                            uint32_t b) {
    return a == b ||
           (stfi_state_size_class(states[a]) != 0 && stfi_state_size_class(states[b]) != 0 &&
            plan->arena.offsets[a] == plan->arena.offsets[b]);
}

/* A datum is numbered by the body's first access to its memory. The access that makes the markers
 * barriers becomes a write to a datum of the operation's own. */
static void renumber(const struct stfi_plan *plan, const uint32_t *states,
                     const struct stfi_access *body, uint32_t count, struct stfi_access *out) {
    const uint32_t barrier = plan->schedule.datum_count;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = body[i];
        out[i].datum = 0;
        if (body[i].datum == barrier)
            out[i] = (struct stfi_access){i, STFI_WRITES, STFI_DEVICE};
        while (out[i].datum < i &&
               (body[out[i].datum].datum == barrier ||
                !are_same_memory(plan, states, body[out[i].datum].datum, body[i].datum)))
            out[i].datum++;
    }
}

bool stfi_plan_carried(const struct stfi_plan *plan, const uint32_t *states, uint32_t first,
                       uint32_t end, struct stfi_edges *edges) {
    const struct stfi_op *ops = plan->schedule.ops;
    const uint32_t op_count = end - first;
    const uint32_t start = ops[first].first_access;
    const uint32_t count = ops[end].first_access - start;
    const struct stfi_schedule twice = {
        .ops = calloc(2 * (size_t)op_count, sizeof *twice.ops),
        .op_count = 2 * op_count,
        .accesses = calloc(2 * (size_t)count, sizeof *twice.accesses),
        .access_count = 2 * count,
        .datum_count = count,
    };
    struct stfi_edges hazards = {0};
    struct stfi_ancestors *ancestry = NULL;
    if (twice.ops && twice.accesses) {
        renumber(plan, states, plan->schedule.accesses + start, count, twice.accesses);
        memcpy(twice.accesses + count, twice.accesses, count * sizeof *twice.accesses);
        for (uint32_t i = 0; i < op_count; i++) {
            twice.ops[i] = twice.ops[op_count + i] = ops[first + i];
            twice.ops[i].first_access -= start;
            twice.ops[op_count + i].first_access = twice.ops[i].first_access + count;
        }
        if (stfi_plan_hazards(&twice, &hazards))
            ancestry = stfi_plan_ancestry(&hazards);
    }
    const bool ok = ancestry && stfi_plan_prune(&hazards, ancestry, edges);
    free(ancestry);
    stfi_edges_free(&hazards);
    free(twice.ops);
    free(twice.accesses);
    return ok;
}
