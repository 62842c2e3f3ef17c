/* The fates pass finds what the tasks before and after a loop do with each of its data, so that a
 * stencil kernel can leave out loads and stores. It runs only in an epoch that has a stencil. */
#include "lib/passes/passes.h"

#include <stdlib.h>

/* By whole datum. A backward walk goes through stretches of operations with no marker between
 * them, and what it has found holds only within one. */
struct future {
    uint32_t first_op; /* that names it, plus one */
    uint32_t last_op;
    uint32_t stretch;
    uint32_t era;   /* in which the overwriter runs: no origin moves within one */
    uint32_t datum; /* that it overwrites */
    struct stfi_fate fate;
};

struct walk {
    struct stfi_dag *dag;
    struct future *futures;
    uint32_t stretch;
    uint32_t era;
};

static struct future *future_of(const struct walk *w, uint32_t datum) {
    return &w->futures[w->dag->data[datum].whole];
}

static bool is_temporary(const struct stfi_dag *dag, uint32_t datum) {
    return dag->data[dag->data[datum].whole].size_class != 0;
}

static void find_first_uses(struct walk *w) {
    struct stfi_dag *dag = w->dag;
    uint32_t depth = 0;
    for (uint32_t number = 0; number < dag->op_count; number++) {
        const struct stfi_op *op = &dag->ops[number];
        depth += stfi_kind_opens_region(op->kind);
        STFI_FOR_DATA (operand, dag, op) {
            struct future *future = future_of(w, operand->datum);
            future->first_op = future->first_op != 0 ? future->first_op : number + 1;
            future->last_op = number + 1;
            dag->fates[operand - dag->operands].is_new =
                depth == 0 && future->first_op == number + 1 && is_temporary(dag, operand->datum) &&
                dag->data[dag->data[operand->datum].whole].valid == 0;
        }
        depth -= op->kind == STFI_REGION_END;
    }
}

/* Whether the loop does nothing with the datum's whole but to overwrite its box in the datum. */
static bool only_overwrites(const struct stfi_dag *dag, const struct stfi_op *op, uint32_t datum) {
    if (!op->loop || op->loop->box == 0 || stfi_loop_skips_points(op->loop->description))
        return false;
    const stf_loop_source *source = stfi_loop_source(op->loop);
    STFI_FOR_DATA (operand, dag, op) {
        const size_t n = (size_t)(operand - stfi_operands(dag, op));
        if (dag->data[operand->datum].whole == dag->data[datum].whole &&
            (n >= source->param_count || operand->datum != datum ||
             !stfi_param_overwrites(source->params[n].kind)))
            return false;
    }
    return true;
}

static struct stfi_overwriter as_overwriter(const struct stfi_dag *dag, const struct stfi_op *op,
                                            const struct stfi_operand *operand) {
    const unsigned indexing = stfi_indexings_before(stfi_loop_source(op->loop),
                                                    (size_t)(operand - stfi_operands(dag, op)));
    return (struct stfi_overwriter){op->loop->box, (uint8_t)op->loop->description->rank,
                                    op->loop->size, op->loop->further >> indexing & 1,
                                    stfi_frame_start(dag, op)};
}

static struct stfi_fate fate_of(const struct walk *w, uint32_t datum) {
    const struct future *future = future_of(w, datum);
    struct stfi_fate fate = {0};
    if (future->stretch == w->stretch) {
        fate.dies = future->fate.dies;
        if (future->datum == datum && future->era == w->era)
            fate.overwriter = future->fate.overwriter;
    }
    return fate;
}

/* Of two overwriters with no read between them, the larger saves more. */
static void step_back(struct walk *w, const struct stfi_op *op) {
    struct stfi_dag *dag = w->dag;
    STFI_FOR_DATA (operand, dag, op) {
        struct stfi_fate *own = &dag->fates[operand - dag->operands];
        const bool is_new = own->is_new;
        *own = fate_of(w, operand->datum);
        own->is_new = is_new;
    }
    STFI_FOR_DATA (operand, dag, op) {
        struct future *future = future_of(w, operand->datum);
        struct stfi_fate fate = {0};
        if (only_overwrites(dag, op, operand->datum)) {
            fate = fate_of(w, operand->datum);
            fate.dies |=
                operand->mode == STFI_WRITES && dag->data[operand->datum].whole == operand->datum;
            if (fate.overwriter.box == 0 || fate.overwriter.size <= op->loop->size)
                fate.overwriter = as_overwriter(dag, op, operand);
        }
        *future = (struct future){future->first_op, future->last_op, w->stretch,
                                  w->era,           operand->datum,  fate};
    }
    w->era += op->loop && op->loop->follows_move;
}

/* For operations with no marker among them. A temporary that has its last use there dies after
 * them, unless they run again: then its fate is what they do with it first. So they are walked
 * twice. Within another region, that holds only if nothing else names it. */
static void walk_stretch(struct walk *w, uint32_t first, uint32_t end, uint32_t depth) {
    const struct stfi_dag *dag = w->dag;
    const bool is_body = first != 0 && end != dag->op_count &&
                         stfi_kind_opens_region(dag->ops[first - 1].kind) &&
                         dag->ops[end].kind == STFI_REGION_END;
    w->stretch++;
    for (int round = 0; round < 1 + is_body; round++) {
        for (const struct stfi_op *op = dag->ops + first; op < dag->ops + end; op++) {
            STFI_FOR_DATA (operand, dag, op) {
                struct future *future = future_of(w, operand->datum);
                const bool ends_here =
                    is_temporary(dag, operand->datum) && future->last_op <= end &&
                    (depth == 0 || (is_body && (depth == 1 || future->first_op > first)));
                if (!ends_here || round == 0) {
                    future->stretch = w->stretch;
                    future->fate = (struct stfi_fate){.dies = ends_here};
                }
            }
        }
        const uint32_t era = w->era;
        for (uint32_t number = end; number-- > first;)
            step_back(w, &dag->ops[number]);
        w->era += w->era != era; /* the body's end does not have the origins of its start */
    }
}

stf_status stfi_pass_fates(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    bool has_stencil = false;
    for (uint32_t i = 0; i < dag->loop_count; i++)
        has_stencil |= dag->loops[i].description->is_stencil;
    if (!has_stencil)
        return STF_OK;
    struct walk w = {.dag = dag, .futures = calloc(dag->datum_count, sizeof *w.futures)};
    dag->fates = calloc(dag->operand_count, sizeof *dag->fates);
    const bool ok = w.futures && dag->fates;
    if (ok)
        find_first_uses(&w);
    uint32_t depth = 0;
    for (uint32_t end = dag->op_count; ok;) {
        uint32_t first = end;
        while (first != 0 && !stfi_kind_is_marker(dag->ops[first - 1].kind))
            first--;
        walk_stretch(&w, first, end, depth);
        if (first == 0)
            break;
        end = first - 1;
        depth += dag->ops[end].kind == STFI_REGION_END;
        depth -= stfi_kind_opens_region(dag->ops[end].kind);
    }
    free(w.futures);
    return stfi_pass_result(ok, options);
}
