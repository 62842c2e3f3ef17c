/* The rules that every pass must leave the task graph with. Each check returns the rule that an
 * operation breaks, or NULL. */
#include "lib/ir/dag.h"

/* The order of a graph up to this size is checked against its accesses, pair by pair. That shares
 * no code with the dependence analysis. */
enum { MOST_COMPARED = 64 };

struct verifier {
    const struct stfi_dag *dag;
    uint32_t open[STFI_MAX_DEPTH]; /* each open region's opening marker */
    uint32_t depth;
    uint64_t ancestors[MOST_COMPARED];
};

static const char *check_operands(const struct stfi_dag *dag, const struct stfi_op *op) {
    if ((size_t)op->first_operand + op->operand_count > dag->operand_count ||
        (size_t)op->first_access + op->access_count > dag->access_count)
        return "its operands or accesses are out of range";
    if (op->task >= dag->task_count || op->value_start + op->value_size > dag->value_size)
        return "its task or its values are out of range";
    STFI_FOR_DATA (operand, dag, op) {
        if (operand->datum >= dag->datum_count)
            return "an operand is no datum";
        if (operand->pattern == STFI_VALUE || (operand->pattern != STFI_WHOLE && !op->loop))
            return "an operand's pattern does not suit it";
    }
    for (uint32_t i = 0; i < op->access_count; i++)
        if (stfi_accesses(dag, op)[i].datum >= stfi_accessed_count(dag))
            return "an access is to no datum";
    if (op->spill_move != 0 && stfi_spill_move(dag, op)->origin + stfi_spill_move(dag, op)->start +
                                       stfi_spill_move(dag, op)->size >
                                   stfi_smaller(dag->spill.window_size, dag->spill.window_limit))
        return "it spills past the end of the window";
    if (op->link != STFI_LINK_NONE && !op->loop && op->kind != STFI_REGION_END)
        return "it shares a kernel, but is no loop";
    return NULL;
}

static const char *check_nesting(struct verifier *v, uint32_t number) {
    const struct stfi_op *ops = v->dag->ops;
    const struct stfi_op *op = &ops[number];
    if (!stfi_kind_is_marker(op->kind))
        return NULL;
    if (!v->dag->has_regions)
        return "it is a marker in an epoch with no regions";
    if (stfi_kind_opens_region(op->kind)) {
        if (v->depth == STFI_MAX_DEPTH)
            return "its region is nested too deeply";
        v->open[v->depth++] = number;
        return NULL;
    }
    if (v->depth == 0)
        return "no region is open";
    const uint32_t opening = v->open[v->depth - 1];
    if (op->kind == STFI_REGION_ELSE)
        return ops[opening].kind == STFI_REGION_IF ? NULL : "it is an else with no if";
    v->depth--;
    const bool linked = op->partner == opening && ops[opening].partner <= number &&
                        stfi_region_end(ops, opening) == number &&
                        op->host_driven == ops[opening].host_driven;
    return !v->dag->has_partners || linked ? NULL : "its region's markers disagree";
}

static bool conflict(const struct stfi_dag *dag, uint32_t earlier, uint32_t later) {
    STFI_FOR_ACCESSES (a, dag, &dag->ops[earlier]) {
        STFI_FOR_ACCESSES (b, dag, &dag->ops[later]) {
            const bool provides = a->mode == STFI_FETCHES && a->place == b->place;
            if (a->datum == b->datum && a->mode != STFI_NAMES && b->mode != STFI_NAMES &&
                (((a->mode | b->mode) & STFI_WRITES) || provides))
                return true;
        }
    }
    return false;
}

static const char *check_order(struct verifier *v, uint32_t number) {
    const struct stfi_dag *dag = v->dag;
    if (!dag->edges.start)
        return NULL;
    if (dag->edges.node_count != dag->op_count)
        return "the edges are of another graph";
    const bool is_small = dag->op_count <= MOST_COMPARED && dag->access_count <= 16 * MOST_COMPARED;
    STFI_FOR_PARENTS (parent, &dag->edges, number) {
        if (*parent >= number)
            return "it follows an operation that is not before it";
        if (is_small)
            v->ancestors[number] |= v->ancestors[*parent] | (uint64_t)1 << *parent;
    }
    for (uint32_t earlier = 0; is_small && earlier < number; earlier++)
        if (!(v->ancestors[number] >> earlier & 1) && conflict(dag, earlier, number))
            return "it may run beside an operation that it conflicts with";
    return NULL;
}

stf_status stfi_dag_verify(const struct stfi_dag *dag, struct stfi_error *error) {
    struct verifier v = {.dag = dag};
    for (uint32_t i = 0; i < dag->op_count; i++) {
        const char *broken = check_operands(dag, &dag->ops[i]);
        broken = broken ? broken : check_nesting(&v, i);
        broken = broken ? broken : check_order(&v, i);
        if (!broken && i + 1 == dag->op_count && v.depth != 0)
            broken = "it is the last, and a region is open";
        if (broken)
            return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "operation %u: %s", i, broken);
    }
    return STF_OK;
}
