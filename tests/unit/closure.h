/* Reachability by brute force: one bit for each pair of nodes. */
#ifndef STF_TESTS_UNIT_CLOSURE_H
#define STF_TESTS_UNIT_CLOSURE_H

#include "lib/ir/edges.h"

struct closure {
    size_t node_count;
    size_t row_words;
    uint64_t *rows;
};

struct closure closure_create(size_t node_count);

/* Needs u < v, and every edge into u to have been added. */
void closure_add(struct closure *closure, size_t u, size_t v);

/* Also checks that each node's edges are distinct and come from earlier nodes. */
struct closure closure_of(const struct stfi_edges *edges);

/* Whether a path of at least one edge leads from u to v. */
static inline bool closure_has(const struct closure *closure, size_t u, size_t v) {
    return closure->rows[v * closure->row_words + u / 64] >> u % 64 & 1;
}

void assert_closures_equal(const struct closure *a, const struct closure *b);

/* The edges that another path implies. */
size_t count_redundant(const struct stfi_edges *edges, const struct closure *closure);

void closure_free(struct closure *closure);

#endif
