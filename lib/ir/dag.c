#include "lib/ir/dag.h"

#include <stdlib.h>

void stfi_dag_free(struct stfi_dag *dag) {
    free(dag->ops);
    free(dag->operands);
    free(dag->data);
    free(dag->loops);
    free(dag->accesses);
    stfi_buffer_free(&dag->fusion.pieces);
    stfi_buffer_free(&dag->fusion.launches);
    stfi_buffer_free(&dag->fusion.sources);
    free(dag->fusion.values);
    free(dag->notes);
    free(dag->fates);
    free(dag->spill.origins);
    stfi_buffer_free(&dag->spill.moves);
    stfi_edges_free(&dag->edges);
    *dag = (struct stfi_dag){0};
}

size_t stfi_dag_bytes(const struct stfi_dag *dag) {
    return dag->op_count * (sizeof *dag->ops + sizeof *dag->edges.start) +
           dag->operand_count * sizeof *dag->operands +
           dag->access_count * (sizeof *dag->accesses + sizeof *dag->edges.from) +
           dag->datum_count * sizeof *dag->data + dag->loop_count * sizeof *dag->loops +
           dag->fusion.pieces.capacity + dag->fusion.launches.capacity +
           dag->fusion.sources.capacity + dag->spill.moves.capacity +
           (dag->spill.origins ? dag->operand_count * sizeof *dag->spill.origins : 0) +
           (dag->fusion.values ? dag->value_size + dag->fusion.recorded_size : 0) +
           (dag->notes ? dag->task_count * sizeof *dag->notes : 0);
}

void stfi_pass_counts_add(struct stfi_pass_counts *total, const struct stfi_pass_counts *more) {
    total->fused_loops += more->fused_loops;
    total->register_temporaries += more->register_temporaries;
    total->folded_loops += more->folded_loops;
    total->resident_regions += more->resident_regions;
    total->chained_epochs += more->chained_epochs;
    total->overlapped_kernels += more->overlapped_kernels;
    total->kernel_fills += more->kernel_fills;
    total->urgent_tasks += more->urgent_tasks;
    total->unfusable_epochs += more->unfusable_epochs;
    total->phased_loops += more->phased_loops;
    total->batched_kernels += more->batched_kernels;
    total->stencil_loops += more->stencil_loops;
}

stf_status stfi_accesses_add(struct stfi_buffer *accesses, struct stfi_access access) {
    if (accesses->size / sizeof access == STFI_MAX_ACCESSES)
        return STF_ERROR_TOO_LARGE;
    struct stfi_access *added = stfi_buffer_extend(accesses, sizeof access);
    if (!added)
        return STF_ERROR_OUT_OF_MEMORY;
    *added = access;
    return STF_OK;
}

size_t stfi_value_start(const struct stfi_dag *dag, const struct stfi_op *op, size_t position) {
    const struct stfi_operand *operands = stfi_operands(dag, op);
    size_t start = op->value_start + sizeof(struct stfi_call);
    for (size_t n = 0; n < position; n++)
        start += operands[n].mode == 0 ? stfi_padded(operands[n].size) : 0;
    return start;
}
