/* The overlap pass marks the kernels that a programmatic edge may join, so that the second is
 * launched while the first still runs. Lowering uses one where a kernel has no other parent. */
#include "lib/passes/passes.h"

stf_status stfi_pass_overlap(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    (void)options;
    uint32_t segment = 0; /* where the graph that holds the operation starts */
    for (uint32_t i = 0; i < dag->op_count; i++) {
        struct stfi_op *op = &dag->ops[i];
        if (stfi_op_is_direct(op))
            segment = i + 1;
        if (op->kind != STFI_KERNEL || op->placed)
            continue;
        op->may_lead = !op->attributes.cooperative && op->attributes.cluster[0] == 0;
        op->may_follow = op->may_lead && op->attributes.awaits;

        uint32_t parents = 0;
        bool leads = false;
        STFI_FOR_PARENTS (parent, &dag->edges, i) {
            parents += *parent >= segment;
            leads = dag->ops[*parent].may_lead;
        }
        dag->counts.overlapped_kernels += op->may_follow && parents == 1 && leads;
    }
    return STF_OK;
}
