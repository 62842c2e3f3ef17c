/* The regions pass links each region's markers, and finds the regions that the host must drive. It
 * then counts the operations that a CUDA graph cannot simply hold. */
#include "lib/passes/passes.h"

/* What a conditional node's body can hold. What a stream task captures shows only later. Spills
 * are left out, as copies there do not overlap kernels. */
static bool fits_conditional(const struct stfi_op *op, enum stfi_driven driven) {
    return !stfi_op_is_direct(op) && op->kind != STFI_HOST_CALL && op->spill_move == 0 &&
           (driven == STFI_DRIVES_NO_MORE || !stfi_kind_is_stream_task(op->kind));
}

static void link_markers(struct stfi_op *ops, uint32_t op_count, enum stfi_driven driven) {
    uint32_t open[STFI_MAX_DEPTH];
    uint32_t depth = 0;
    for (uint32_t i = 0; i < op_count; i++) {
        if (stfi_kind_opens_region(ops[i].kind)) {
            open[depth++] = i;
            ops[i].partner = i;
            ops[i].host_driven = driven == STFI_DRIVES_ALL;
        } else if (depth > 0 && stfi_kind_is_marker(ops[i].kind)) {
            struct stfi_op *opening = &ops[open[depth - 1]];
            struct stfi_op *previous = &ops[opening->partner];
            previous->partner = i;
            if (ops[i].kind == STFI_REGION_END) {
                ops[i].partner = open[--depth];
                ops[i].host_driven = previous->host_driven = opening->host_driven;
            }
        } else if (!fits_conditional(&ops[i], driven)) {
            for (uint32_t d = 0; d < depth; d++)
                ops[open[d]].host_driven = true;
        }
    }
}

stf_status stfi_pass_regions(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->has_regions)
        link_markers(dag->ops, dag->op_count,
                     options->target == STFI_FOR_GRAPH ? options->drives_regions : STFI_DRIVES_ALL);
    dag->has_partners = true;
    dag->stretch_end = dag->op_count;
    for (uint32_t i = dag->op_count; i-- > 0;) {
        struct stfi_op *op = &dag->ops[i];
        if (op->host_driven) {
            op->stretch_end = dag->stretch_end;
            dag->stretch_end = i;
        }
        dag->host_count += op->kind == STFI_HOST_CALL;
        dag->stream_task_count += stfi_kind_is_stream_task(op->kind);
        dag->direct_count += stfi_op_is_direct(op);
        dag->recaptures |= op->kind == STFI_STREAM_CAPTURED;
    }
    return STF_OK;
}
