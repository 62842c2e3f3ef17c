/* The edges of a DAG whose nodes are numbered in an order that it allows. */
#ifndef STF_LIB_PLAN_EDGES_H
#define STF_LIB_PLAN_EDGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Node v comes after from[start[v]] up to from[start[v + 1]], which are distinct and below v. */
struct stfi_edges {
    uint32_t node_count;
    uint32_t *start;
    uint32_t *from;
};

/* Room for `capacity` edges; start[0] is 0. Returns false when out of memory. */
bool stfi_edges_init(struct stfi_edges *edges, uint32_t node_count, size_t capacity);
void stfi_edges_free(struct stfi_edges *edges);

static inline uint32_t stfi_edges_into(const struct stfi_edges *edges, uint32_t node) {
    return edges->start[node + 1] - edges->start[node];
}

/* Adds one to a rising list that has room for it, and returns the new count. */
static inline uint32_t stfi_insert_parent(uint32_t *parents, uint32_t count, uint32_t parent) {
    uint32_t position = count;
    for (; position > 0 && parents[position - 1] > parent; position--)
        parents[position] = parents[position - 1];
    parents[position] = parent;
    return count + 1;
}

#endif
