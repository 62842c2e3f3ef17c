/* Answers "does the DAG order u before v?" in constant time, from a summary of constant size per
 * node. Exact answers would take quadratic memory, so this errs one way: "yes" is always true, and
 * a wrong "no" only costs a redundant edge or unshared memory.
 *
 * Three summaries cover each other's blind spots:
 *   window  exact, for the 192 or more nodes before v
 *   lanes   the latest ancestor on each of 16 chains, at any distance
 *   floor   the node below which all are ancestors, as after a wide fork and join */
#ifndef STF_LIB_PLAN_ANCESTRY_H
#define STF_LIB_PLAN_ANCESTRY_H

#include "lib/plan/edges.h"

enum { STFI_WINDOW_WORDS = 4, STFI_LANES = 16 };

/* Each summary counts the node as its own ancestor. */
struct stfi_ancestors {
    uint64_t window[STFI_WINDOW_WORDS]; /* word w has the 64 nodes of block v / 64 - w */
    uint32_t lane_end[STFI_LANES];      /* the latest ancestor in each lane, plus one */
    uint32_t floor;
    uint32_t lane;
    uint32_t chain; /* lanes are reused; this is the first node of the chain that v is on */
};

/* One summary per node, to be freed with free(); NULL when out of memory. */
struct stfi_ancestors *stfi_plan_ancestry(const struct stfi_edges *edges);

/* Whether u is known to be v or an ancestor of v. Needs u <= v. */
static inline bool stfi_precedes(const struct stfi_ancestors *ancestry, uint32_t u, uint32_t v) {
    const struct stfi_ancestors *of_v = &ancestry[v];
    const uint32_t blocks_back = v / 64 - u / 64;
    if (blocks_back < STFI_WINDOW_WORDS)
        return of_v->window[blocks_back] >> u % 64 & 1;
    if (u < of_v->floor)
        return true;
    const uint32_t end = of_v->lane_end[ancestry[u].lane];
    return end > u && ancestry[end - 1].chain == ancestry[u].chain;
}

#endif
