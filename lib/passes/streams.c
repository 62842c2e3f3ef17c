/* The streams pass gives each operation one of a few streams. An operation follows a parent on that
 * parent's stream where it can, which needs no event. All streams join at each marker. Spills have
 * a stream for each direction to themselves, so that they never queue behind a task. */
#include "lib/passes/passes.h"

#include <string.h>

enum { SPILL_STREAM = 1, FIRST_AFTER_SPILLS = SPILL_STREAM + STFI_PLACES };

static bool takes_stream(const struct stfi_op *op) {
    return !stfi_kind_is_arena(op->kind) && !stfi_kind_is_marker(op->kind);
}

/* `tails` has each stream's latest operation, plus one. Parents come in rising order. Taking the
 * earliest that ends a stream leaves the later ones to the tasks recorded next, which keeps each
 * column of a stencil on its stream. */
static uint8_t choose_stream(const struct stfi_dag *dag, const uint32_t *tails, uint32_t op) {
    if (dag->ops[op].placed)
        return STFI_CALLERS_STREAM;
    if (dag->ops[op].spill_move != 0)
        return SPILL_STREAM + stfi_accesses(dag, &dag->ops[op])->place;
    STFI_FOR_PARENTS (parent, &dag->edges, op)
        if (!dag->ops[*parent].placed && dag->ops[*parent].spill_move == 0 &&
            tails[dag->ops[*parent].stream] == *parent + 1)
            return dag->ops[*parent].stream;
    unsigned stalest = 0;
    for (unsigned stream = stfi_dag_spills(dag) ? FIRST_AFTER_SPILLS : 1; stream < STFI_MAX_STREAMS;
         stream++)
        stalest = tails[stream] < tails[stalest] ? stream : stalest;
    return (uint8_t)stalest;
}

stf_status stfi_pass_streams(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    (void)options;
    uint32_t tails[STFI_CALLERS_STREAM + 1] = {0};
    uint32_t first = 0; /* the operation after the latest marker */
    dag->stream_count = stfi_dag_spills(dag) ? FIRST_AFTER_SPILLS : 1;
    for (uint32_t i = 0; i < dag->op_count; i++) {
        struct stfi_op *op = &dag->ops[i];
        if (stfi_kind_is_marker(op->kind)) {
            memset(tails, 0, sizeof tails);
            first = i + 1;
        }
        if (!takes_stream(op))
            continue;

        op->stream = choose_stream(dag, tails, i);
        tails[op->stream] = i + 1;
        dag->stream_count += !op->placed && op->stream == dag->stream_count;
        dag->forks |= op->stream != 0;
        STFI_FOR_PARENTS (parent, &dag->edges, i)
            if (*parent >= first && takes_stream(&dag->ops[*parent]) &&
                (dag->ops[*parent].stream != op->stream || op->placed))
                dag->ops[*parent].last_waiter = i;
    }
    return STF_OK;
}
