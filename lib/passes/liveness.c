/* The liveness pass finds the values that nothing will read: the datum is a temporary that has had
 * its last use, or a later loop overwrites all of it first. A fused kernel need not store them. */
#include "lib/passes/passes.h"

#include <stdlib.h>

static bool overwrites(const struct stfi_dag *dag, const struct stfi_operand *operand) {
    return operand->pattern == STFI_PER_ELEMENT && operand->mode == STFI_WRITES &&
           dag->data[operand->datum].whole == operand->datum;
}

/* It walks backwards through stretches of operations that have no marker between them. What lies
 * past a marker may not run, or may come after another iteration. */
stf_status stfi_pass_liveness(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->loop_count < 2)
        return STF_OK;
    uint32_t *dead_in = calloc((size_t)dag->datum_count + 1, sizeof *dead_in); /* a stretch, or 0 */
    if (!dead_in)
        return stfi_pass_result(false, options);
    uint32_t stretch = 1;
    for (uint32_t datum = 0; datum < dag->datum_count; datum++)
        dead_in[datum] = dag->data[datum].size_class != 0 ? stretch : 0;

    for (uint32_t number = dag->op_count; number-- > 0;) {
        const struct stfi_op *op = &dag->ops[number];
        stretch += stfi_kind_is_marker(op->kind);
        struct stfi_operand *operands = dag->operands + op->first_operand;
        for (struct stfi_operand *own = operands; own < operands + op->operand_count; own++)
            own->dies =
                own->pattern == STFI_PER_ELEMENT && dead_in[dag->data[own->datum].whole] == stretch;
        STFI_FOR_DATA (operand, dag, op)
            if (overwrites(dag, operand))
                dead_in[operand->datum] = stretch;
        STFI_FOR_DATA (operand, dag, op)
            if (!overwrites(dag, operand))
                dead_in[dag->data[operand->datum].whole] = 0;
    }
    free(dead_in);
    return STF_OK;
}
