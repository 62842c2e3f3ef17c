#include "lib/plan/ancestry.h"

#include <stdlib.h>

static void inherit(struct stfi_ancestors *restrict heir,
                    const struct stfi_ancestors *restrict parent, uint32_t blocks_back) {
    for (uint32_t w = blocks_back; w < STFI_WINDOW_WORDS; w++)
        heir->window[w] |= parent->window[w - blocks_back];
    for (int lane = 0; lane < STFI_LANES; lane++) {
        const uint32_t own = heir->lane_end[lane];
        heir->lane_end[lane] = parent->lane_end[lane] > own ? parent->lane_end[lane] : own;
    }
    if (parent->floor > heir->floor)
        heir->floor = parent->floor;
}

/* Extends the latest chain that ends in an ancestor, or else starts one in the stalest lane. */
static void join_lane(struct stfi_ancestors *ancestry, uint32_t v, uint32_t *lane_ends) {
    struct stfi_ancestors *node = &ancestry[v];
    uint32_t stalest = 0;
    uint32_t extended_end = 0;
    for (uint32_t lane = 0; lane < STFI_LANES; lane++) {
        if (lane_ends[lane] < lane_ends[stalest])
            stalest = lane;
        if (lane_ends[lane] == node->lane_end[lane] && lane_ends[lane] > extended_end)
            extended_end = lane_ends[lane];
    }
    node->lane = extended_end ? ancestry[extended_end - 1].lane : stalest;
    node->chain = extended_end ? ancestry[extended_end - 1].chain : v;
    node->lane_end[node->lane] = lane_ends[node->lane] = v + 1;
}

/* The steps are bounded by the node's edges, which keeps the whole pass linear. */
static void raise_floor(struct stfi_ancestors *ancestry, uint32_t v, const uint32_t *last_child,
                        size_t steps) {
    uint32_t *floor = &ancestry[v].floor;
    for (; steps > 0 && *floor < v; steps--, ++*floor)
        if (last_child[*floor] != v && !stfi_precedes(ancestry, *floor, v))
            return;
}

struct stfi_ancestors *stfi_plan_ancestry(const struct stfi_edges *edges) {
    struct stfi_ancestors *ancestry = calloc((size_t)edges->node_count + 1, sizeof *ancestry);
    uint32_t *last_child = calloc((size_t)edges->node_count + 1, sizeof *last_child);
    if (!ancestry || !last_child) {
        free(ancestry);
        free(last_child);
        return NULL;
    }
    uint32_t lane_ends[STFI_LANES] = {0};
    for (uint32_t v = 0; v < edges->node_count; v++) {
        ancestry[v].window[0] = (uint64_t)1 << v % 64;
        for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++) {
            const uint32_t u = edges->from[e];
            inherit(&ancestry[v], &ancestry[u], v / 64 - u / 64);
            last_child[u] = v;
        }
        join_lane(ancestry, v, lane_ends);
        raise_floor(ancestry, v, last_child, 4 * (size_t)stfi_edges_into(edges, v));
    }
    free(last_child);
    return ancestry;
}
