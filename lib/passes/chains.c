/* The chains pass turns a wide task graph into a few chains, or a narrow one into a single chain,
 * if the options ask for that. Otherwise it finds whether that is worth trying; lib/cache/tuner.h
 * times the two forms against each other. */
#include "lib/passes/passes.h"

#include <stdlib.h>

/* Up to this many tiny kernels side by side replay as fast as a few chains of them do. */
enum { NARROW_ENOUGH = 64 };

/* With fewer operations, what branches add to a launch is lost in the noise. */
enum { LEAST_TO_LINE_UP = 16 };

/* Makes each operation follow the one before it on the stream that the streams pass gives it. */
static void chain(const struct stfi_dag *dag, struct stfi_edges *chained) {
    uint32_t tails[STFI_MAX_STREAMS] = {0}; /* plus one */
    for (uint32_t op = 0, count = 0; op < dag->op_count; op++) {
        uint32_t *tail = &tails[dag->ops[op].stream];
        const bool has_stream = !stfi_kind_is_arena(dag->ops[op].kind);
        STFI_FOR_PARENTS (parent, &dag->edges, op)
            if (!has_stream || *parent + 1 != *tail)
                chained->from[count++] = *parent;
        if (has_stream && *tail != 0)
            chained->from[count++] = *tail - 1;
        *tail = has_stream ? op + 1 : *tail;
        chained->start[op + 1] = count;
    }
}

static bool make_chains(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    struct stfi_edges chained;
    if (!stfi_edges_init(&chained, dag->op_count,
                         (size_t)dag->edges.start[dag->op_count] + dag->op_count))
        return false;
    if (options->chains == STFI_FEW_CHAINS)
        (void)stfi_pass_streams(dag, options); /* which cannot fail */
    chain(dag, &chained);
    stfi_edges_free(&dag->edges);
    dag->edges = chained;
    dag->counts.chained_epochs = 1;
    return stfi_edges_prune(&dag->edges);
}

/* A trial builds another graph, which would call the functions of pure stream tasks again. */
static bool find_whether_wide(struct stfi_dag *dag) {
    if (dag->op_count < LEAST_TO_LINE_UP || dag->has_regions || stfi_dag_spills(dag) ||
        dag->host_count + dag->stream_task_count + dag->direct_count != 0)
        return true;
    uint32_t *depths = stfi_edges_depths(&dag->edges);
    uint32_t *at_depth = calloc(dag->op_count, sizeof *at_depth);
    const bool ok = depths && at_depth;
    for (uint32_t op = 0; ok && op < dag->op_count && !dag->could_chain; op++)
        dag->could_chain = ++at_depth[depths[op]] > NARROW_ENOUGH;
    dag->could_line_up = ok && !dag->could_chain && depths[dag->op_count] + 1 < dag->op_count;
    free(depths);
    free(at_depth);
    return ok;
}

stf_status stfi_pass_chains(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    return stfi_pass_result(options->chains != STFI_UNCHAINED ? make_chains(dag, options)
                                                              : find_whether_wide(dag),
                            options);
}
