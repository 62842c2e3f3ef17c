/* The fills pass turns memset nodes, and small copies to and from the host, into kernels;
 * stf/optimiser.h says why. */
#include "lib/passes/passes.h"

stf_status stfi_pass_fills(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    (void)options;
    dag->fetches_by_kernel = true;
    for (struct stfi_op *op = dag->ops; op < dag->ops + dag->op_count; op++) {
        if (op->kind == STFI_FILL_MEMSET) {
            op->kind = STFI_FILL_KERNEL;
            dag->counts.kernel_fills++;
        }
    }
    return STF_OK;
}
