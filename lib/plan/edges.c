#include "lib/plan/edges.h"

#include <stdlib.h>

bool stfi_edges_init(struct stfi_edges *edges, uint32_t node_count, size_t capacity) {
    edges->node_count = node_count;
    edges->start = calloc((size_t)node_count + 1, sizeof *edges->start);
    edges->from = calloc(capacity + 1, sizeof *edges->from);
    if (edges->start && edges->from)
        return true;
    stfi_edges_free(edges);
    return false;
}

void stfi_edges_free(struct stfi_edges *edges) {
    free(edges->start);
    free(edges->from);
    *edges = (struct stfi_edges){0};
}
