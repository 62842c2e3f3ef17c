/* The phases pass links consecutive groups of tiny loops that depend on each other, such as a
 * multigrid's coarse levels. One block then runs them in turn, as a barrier of its threads costs a
 * fraction of a kernel's launch. */
#include "lib/ir/kernel.h"
#include "lib/passes/passes.h"

/* A body with a loop of its own may need more than one multiprocessor. */
static bool is_tiny(const struct stfi_dag *dag, uint32_t first, uint32_t end) {
    for (const struct stfi_op *op = dag->ops + first; op < dag->ops + end; op++)
        if (!op->fusable || op->loop->size != STFI_TINY || op->loop->description->iterates ||
            stfi_loop_shapes_kernel(op->loop->description))
            return false;
    return first < end;
}

static bool conflict(const struct stfi_dag *dag, const struct stfi_op *earlier,
                     const struct stfi_op *later) {
    STFI_FOR_DATA (a, dag, earlier)
        STFI_FOR_DATA (b, dag, later)
            if (stfi_operands_conflict(dag, a, b))
                return true;
    return false;
}

/* Whether the group at `later` depends on any operation from `first` up to `end`. */
static bool depends(const struct stfi_dag *dag, uint32_t first, uint32_t end, uint32_t later) {
    const uint32_t later_end = stfi_group_end(dag, later);
    for (uint32_t a = end; a-- > first;)
        for (uint32_t b = later; b < later_end; b++)
            if (conflict(dag, &dag->ops[a], &dag->ops[b]))
                return true;
    return false;
}

static bool fits(const struct stfi_dag *dag, uint32_t first, uint32_t end) {
    struct stfi_kernel_size size = {0};
    for (const struct stfi_op *op = dag->ops + first; op < dag->ops + end; op++)
        if (!stfi_kernel_size_add(&size, op->loop->description) ||
            op->loop->description->arithmetic != dag->ops[first].loop->description->arithmetic)
            return false;
    return true;
}

/* An independent group could run beside the others, unless the next needs both. */
static bool continues(const struct stfi_dag *dag, uint32_t first, uint32_t next) {
    const uint32_t end = stfi_group_end(dag, next);
    if (!is_tiny(dag, next, end) || !fits(dag, first, end))
        return false;
    return depends(dag, first, next, next) ||
           (end < dag->op_count && is_tiny(dag, end, stfi_group_end(dag, end)) &&
            depends(dag, first, next, end) && depends(dag, next, end, end));
}

stf_status stfi_pass_phases(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    /* Whoever turns fusion off wants each loop to round as it does alone. */
    if (dag->loop_count < 2 || !stfi_pass_is_on(options->settings, STF_PASS_FUSE))
        return STF_OK;
    for (uint32_t first = 0, end = 0; first < dag->op_count; first = end) {
        end = stfi_group_end(dag, first);
        if (!is_tiny(dag, first, end))
            continue;
        while (end < dag->op_count && continues(dag, first, end)) {
            dag->ops[end].link = STFI_LINK_PHASE;
            end = stfi_group_end(dag, end);
        }
    }
    return STF_OK;
}
