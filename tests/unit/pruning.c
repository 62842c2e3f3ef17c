/* Ancestry and pruning, against exact reachability. */
#include "closure.h"
#include "keys.h"

#include "lib/ir/dependences.h"
#include "lib/ir/edges.h"
#include "random/dice.h"
#include "support/world.h"

#include <stdlib.h>

enum { EXACT_WINDOW = 192 };

/* Parents lie within `reach` nodes, but for one in twenty. One node in a hundred is a wide join. */
static struct stfi_edges random_dag(struct dice *dice, uint32_t node_count, uint32_t most_parents) {
    const uint32_t reach = DICE_PICK(dice, ((const uint32_t[]){2, 8, 40, 300}));
    const uint32_t usual = dice_between(dice, 1, 4);
    struct stfi_edges edges;
    assert_true(stfi_edges_init(&edges, node_count, (size_t)node_count * most_parents));
    uint32_t count = 0;
    for (uint32_t v = 1; v < node_count; v++) {
        for (uint32_t tries = dice_between(dice, 0, dice_chance(dice, 1) ? most_parents : usual);
             tries > 0; tries--) {
            const uint32_t u =
                v - 1 - dice_below(dice, v < reach || dice_chance(dice, 5) ? v : reach);
            uint32_t e = edges.start[v];
            while (e < count && edges.from[e] != u)
                e++;
            if (e == count)
                edges.from[count++] = u;
        }
        edges.start[v + 1] = count;
    }
    return edges;
}

static void check_ancestry(const struct stfi_ancestors *ancestry, const struct closure *exact) {
    for (uint32_t v = 0; v < exact->node_count; v++) {
        for (uint32_t u = 0; u <= v; u++) {
            const bool said = stfi_precedes(ancestry, u, v);
            if (said != (u == v || closure_has(exact, u, v)) && (said || v - u <= EXACT_WINDOW))
                fail_msg("a wrong %s for %u before %u", said ? "yes" : "no", u, v);
        }
    }
}

/* Frees the edges, and returns how many redundant ones pruning left. */
static size_t check_pruning(struct stfi_edges *edges) {
    struct stfi_ancestors *ancestry = stfi_find_ancestry(edges);
    assert_non_null(ancestry);
    struct closure before = closure_of(edges);
    assert_true(stfi_edges_prune(edges));
    const struct stfi_edges kept = *edges;
    struct closure after = closure_of(&kept);
    check_ancestry(ancestry, &before);
    assert_closures_equal(&before, &after);
    for (uint32_t v = 0; v < kept.node_count; v++)
        for (uint32_t e = kept.start[v] + 1; e < kept.start[v + 1]; e++)
            assert_true(kept.from[e - 1] < kept.from[e]);

    const size_t redundant = count_redundant(&kept, &after);
    closure_free(&before);
    closure_free(&after);
    stfi_edges_free(edges);
    free(ancestry);
    return redundant;
}

static void every_graph_of_six_nodes_is_pruned_fully(void **state) {
    enum { NODES = 6, PAIRS = NODES * (NODES - 1) / 2 };
    (void)state;
    for (uint32_t mask = 0; mask < 1U << PAIRS; mask++) {
        struct stfi_edges edges;
        assert_true(stfi_edges_init(&edges, NODES, PAIRS));
        for (uint32_t v = 1, pair = 0, count = 0; v < NODES; edges.start[++v] = count)
            for (uint32_t u = v; u-- > 0;)
                if (mask >> pair++ & 1)
                    edges.from[count++] = u;
        assert_int_equal(check_pruning(&edges), 0);
    }
}

static void small_random_graphs_are_pruned_fully(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct dice dice = {seed, 0};
        struct stfi_edges edges = random_dag(&dice, dice_between(&dice, 0, EXACT_WINDOW), 32);
        assert_int_equal(check_pruning(&edges), 0);
    }
}

static void large_random_graphs_keep_their_order(void **state) {
    (void)state;
    size_t given = 0;
    size_t left = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct dice dice = {seed, 0};
        struct stfi_edges edges = random_dag(&dice, dice_between(&dice, 300, 1500), 200);
        struct closure exact = closure_of(&edges);
        given += count_redundant(&edges, &exact);
        closure_free(&exact);
        left += check_pruning(&edges);
    }
    assert_true(left < given / 4);
}

static void common_patterns_are_pruned_fully_at_length(void **state) {
    (void)state;
    for (const struct pattern *pattern = patterns; pattern < patterns + PATTERN_COUNT; pattern++) {
        key_begin();
        pattern->build(3000);
        struct stfi_dag dag = plan_through(key_end(), (struct stfi_pass_options){0}, "dependences");
        struct stfi_edges edges = dag.edges;
        dag.edges = (struct stfi_edges){0};
        stfi_dag_free(&dag);
        const size_t redundant = check_pruning(&edges);
        if (pattern->prunes_fully && redundant != 0)
            fail_msg("%s: %zu redundant edges remain", pattern->name, redundant);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_graph_of_six_nodes_is_pruned_fully),
        cmocka_unit_test(small_random_graphs_are_pruned_fully),
        cmocka_unit_test(large_random_graphs_keep_their_order),
        cmocka_unit_test(common_patterns_are_pruned_fully_at_length),
    };
    RUN_SUITE(argc, argv, tests);
}
