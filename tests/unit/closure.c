#include "closure.h"

#include "support/world.h"

struct closure closure_create(size_t node_count) {
    const size_t row_words = node_count / 64 + 1;
    return (struct closure){node_count, row_words,
                            test_calloc(node_count * row_words + 1, sizeof(uint64_t))};
}

void closure_add(struct closure *closure, size_t u, size_t v) {
    uint64_t *row = closure->rows + v * closure->row_words;
    for (size_t w = 0; w < closure->row_words; w++)
        row[w] |= closure->rows[u * closure->row_words + w];
    row[u / 64] |= (uint64_t)1 << u % 64;
}

struct closure closure_of(const struct stfi_edges *edges) {
    struct closure closure = closure_create(edges->node_count);
    for (uint32_t v = 0; v < edges->node_count; v++) {
        for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++) {
            assert_true(edges->from[e] < v);
            for (uint32_t other = edges->start[v]; other < e; other++)
                if (edges->from[other] == edges->from[e])
                    fail_msg("the edge from %u to %u is there twice", edges->from[e], v);
            closure_add(&closure, edges->from[e], v);
        }
    }
    return closure;
}

void assert_closures_equal(const struct closure *a, const struct closure *b) {
    assert_int_equal(a->node_count, b->node_count);
    for (size_t w = 0; w < a->node_count * a->row_words; w++)
        if (a->rows[w] != b->rows[w])
            fail_msg("the ancestors of node %zu differ", w / a->row_words);
}

size_t count_redundant(const struct stfi_edges *edges, const struct closure *closure) {
    size_t count = 0;
    for (uint32_t v = 0; v < edges->node_count; v++) {
        for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++) {
            bool implied = false;
            for (uint32_t other = edges->start[v]; other < edges->start[v + 1] && !implied; other++)
                implied = closure_has(closure, edges->from[e], edges->from[other]);
            count += implied;
        }
    }
    return count;
}

void closure_free(struct closure *closure) {
    test_free(closure->rows);
}
