/* The captures pass gives each captured task the stream that it is captured on.
 *
 * A library may keep a workspace for each stream, and count on one stream's work being in order. So
 * tasks that may overlap get different streams. Where there are too few, this adds an edge. */
#include "lib/ir/edges.h"
#include "lib/passes/passes.h"

#include <stdlib.h>

struct assigner {
    const struct stfi_edges *edges;
    const struct stfi_ancestors *ancestry;
    uint32_t *depths; /* by operation, with the added edges */
    uint32_t first;   /* where the graph in hand starts; it follows all that is before */
    uint32_t tails[STFI_CAPTURE_STREAMS]; /* each stream's latest task */
    uint32_t stream_count;
};

static bool is_captured(const struct stfi_op *op) {
    return stfi_kind_is_stream_task(op->kind) && !stfi_op_is_direct(op);
}

static bool follows(const struct assigner *a, uint32_t op, uint32_t earlier) {
    if (earlier < a->first || stfi_precedes(a->ancestry, earlier, op))
        return true;
    for (uint32_t e = a->edges->start[op]; e < a->edges->start[op + 1]; e++)
        if (a->edges->from[e] == earlier)
            return true;
    return false;
}

/* Of the streams whose tasks it follows anyway it takes the deepest, as the shallow ones suit more
 * tasks. Failing that and a new one, it takes the shallowest, which is likely to be free first. */
static uint32_t choose_stream(const struct assigner *a, uint32_t op, bool *needs_edge) {
    uint32_t deepest = STFI_NONE;
    uint32_t shallowest = 0;
    for (uint32_t stream = 0; stream < a->stream_count; stream++) {
        const uint32_t depth = a->depths[a->tails[stream]];
        if ((deepest == STFI_NONE || depth > a->depths[a->tails[deepest]]) &&
            follows(a, op, a->tails[stream]))
            deepest = stream;
        if (depth < a->depths[a->tails[shallowest]])
            shallowest = stream;
    }
    *needs_edge = deepest == STFI_NONE && a->stream_count == STFI_CAPTURE_STREAMS;
    if (deepest != STFI_NONE)
        return deepest;
    return *needs_edge ? shallowest : a->stream_count;
}

/* Returns the task that it must now follow too, or STFI_NONE. */
static uint32_t assign(struct assigner *a, uint32_t number, struct stfi_op *op) {
    bool needs_edge = false;
    const uint32_t stream = choose_stream(a, number, &needs_edge);
    const uint32_t before = needs_edge ? a->tails[stream] : STFI_NONE;
    op->capture_stream = (uint8_t)stream;
    a->tails[stream] = number;
    a->stream_count += stream == a->stream_count;
    return before;
}

static void assign_all(struct assigner *a, struct stfi_op *ops, struct stfi_edges *chained) {
    const struct stfi_edges *edges = a->edges;
    for (uint32_t op = 0; op < edges->node_count; op++) {
        if (stfi_op_is_direct(&ops[op]))
            a->first = op + 1;
        uint32_t *parents = chained->from + chained->start[op];
        uint32_t count = stfi_edges_into(edges, op);
        memcpy(parents, edges->from + edges->start[op], count * sizeof *parents);
        const uint32_t before = is_captured(&ops[op]) ? assign(a, op, &ops[op]) : STFI_NONE;
        if (before != STFI_NONE)
            count = stfi_insert_parent(parents, count, before);
        for (uint32_t i = 0; i < count; i++)
            if (a->depths[parents[i]] >= a->depths[op])
                a->depths[op] = a->depths[parents[i]] + 1;
        chained->start[op + 1] = chained->start[op] + count;
    }
}

stf_status stfi_pass_captures(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->stream_task_count < 2)
        return STF_OK;
    const uint32_t count = dag->edges.node_count;
    struct stfi_ancestors *ancestry = stfi_find_ancestry(&dag->edges);
    struct assigner a = {
        .edges = &dag->edges, .ancestry = ancestry, .depths = calloc(count, sizeof *a.depths)};
    struct stfi_edges chained;
    const bool ok =
        ancestry && a.depths &&
        stfi_edges_init(&chained, count, (size_t)dag->edges.start[count] + dag->stream_task_count);
    if (ok) {
        assign_all(&a, dag->ops, &chained);
        stfi_edges_free(&dag->edges);
        dag->edges = chained;
    }
    free(a.depths);
    free(ancestry);
    return stfi_pass_result(ok, options);
}
