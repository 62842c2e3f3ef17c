/* Bounding a graph's width, against exact reachability. */
#include "closure.h"

#include "lib/passes/passes.h"
#include "random/dice.h"
#include "support/world.h"

enum { WIDE = 3 * STFI_MAX_WIDTH + 5, MOST_NODES = 2 * WIDE + 2 };

static uint32_t depths[MOST_NODES];

static struct stfi_edges begin(uint32_t node_count) {
    struct stfi_edges edges;
    assert_true(stfi_edges_init(&edges, node_count, 4 * (size_t)node_count));
    return edges;
}

static void add_node(struct stfi_edges *edges, uint32_t v) {
    edges->start[v + 1] = edges->start[v];
    depths[v] = 0;
}

static void add_edge(struct stfi_edges *edges, uint32_t u, uint32_t v) {
    edges->from[edges->start[v + 1]++] = u;
    depths[v] = depths[u] >= depths[v] ? depths[u] + 1 : depths[v];
}

/* The new order must be exactly the old one with the promised edges added. */
static void bound_and_check(struct stfi_edges *edges) {
    struct closure expected = closure_create(edges->node_count);
    for (uint32_t v = 0; v < edges->node_count; v++) {
        for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++)
            closure_add(&expected, edges->from[e], v);
        for (uint32_t u = v, seen = 0; u-- > 0;)
            if (depths[u] == depths[v] && ++seen == STFI_MAX_WIDTH)
                closure_add(&expected, u, v);
    }
    assert_true(stfi_bound_width(edges, depths, edges->node_count));
    struct closure found = closure_of(edges);
    assert_closures_equal(&expected, &found);
    closure_free(&expected);
    closure_free(&found);
    for (uint32_t v = 0; v < edges->node_count; v++)
        for (uint32_t e = edges->start[v] + 1; e < edges->start[v + 1]; e++)
            assert_true(edges->from[e - 1] < edges->from[e]);
}

static void a_fork_and_join_becomes_chains(void **state) {
    (void)state;
    struct stfi_edges edges = begin(WIDE + 2);
    add_node(&edges, 0);
    for (uint32_t v = 1; v <= WIDE; v++) {
        add_node(&edges, v);
        add_edge(&edges, 0, v);
    }
    add_node(&edges, WIDE + 1);
    for (uint32_t u = 1; u <= WIDE; u++)
        add_edge(&edges, u, WIDE + 1);
    bound_and_check(&edges);
    assert_int_equal(stfi_edges_into(&edges, WIDE + 1), STFI_MAX_WIDTH);
    assert_int_equal(edges.start[WIDE + 2], WIDE + STFI_MAX_WIDTH);
    stfi_edges_free(&edges);
}

/* Parents come from a few strides, so that nodes a width apart often share them. */
static void random_graphs_gain_only_the_promised_order(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct dice dice = {seed, 0};
        const uint32_t roots = dice_between(&dice, STFI_MAX_WIDTH - 1, WIDE);
        const uint32_t stride = DICE_PICK(&dice, ((const uint32_t[]){1, 64, STFI_MAX_WIDTH / 2}));
        struct stfi_edges edges = begin(MOST_NODES);
        for (uint32_t v = 0; v < MOST_NODES; v++) {
            add_node(&edges, v);
            const uint32_t end = dice_chance(&dice, 10) ? v : roots;
            uint32_t u = stride * dice_below(&dice, 4);
            for (int i = 0; v >= roots && i < 4 && u < end; i++) {
                add_edge(&edges, u, v);
                u += stride * dice_between(&dice, 1, end / stride / 2 + 1);
            }
        }
        bound_and_check(&edges);
        stfi_edges_free(&edges);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_and_join_becomes_chains),
        cmocka_unit_test(random_graphs_gain_only_the_promised_order),
    };
    RUN_SUITE(argc, argv, tests);
}
