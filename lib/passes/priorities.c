/* The priorities pass marks the operations on a longest path as urgent. The key has no durations,
 * so the longest paths are those with the most operations. */
#include "lib/passes/passes.h"

#include <stdlib.h>

static bool takes_priority(const struct stfi_op *op) {
    return (op->kind == STFI_KERNEL || stfi_kind_is_stream_task(op->kind)) &&
           !stfi_op_is_direct(op);
}

/* Urgency helps only where there is much else to overtake, and would upset the user's priorities.
 */
static void mark_urgent(struct stfi_dag *dag, const uint32_t *depths) {
    struct stfi_op *ops = dag->ops;
    uint32_t urgent = 0;
    uint32_t others = 0;
    bool has_priorities = false;
    for (uint32_t op = dag->op_count; op-- > 0;) {
        ops[op].urgent |= depths[op] == depths[dag->op_count];
        STFI_FOR_PARENTS (parent, &dag->edges, op)
            ops[*parent].urgent |= ops[op].urgent && depths[*parent] + 1 == depths[op];
        ops[op].urgent &= takes_priority(&ops[op]);
        urgent += ops[op].urgent;
        others += !ops[op].urgent && takes_priority(&ops[op]);
        has_priorities |= ops[op].kind == STFI_KERNEL && ops[op].attributes.priority != 0;
    }
    if (!has_priorities && others >= urgent) {
        dag->counts.urgent_tasks = urgent;
        return;
    }
    for (uint32_t op = 0; op < dag->op_count; op++)
        ops[op].urgent = false;
}

stf_status stfi_pass_priorities(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (options->chains != STFI_UNCHAINED)
        return STF_OK;
    uint32_t *depths = stfi_edges_depths(&dag->edges);
    const bool ok = depths != NULL;
    if (ok)
        mark_urgent(dag, depths);
    free(depths);
    return stfi_pass_result(ok, options);
}
