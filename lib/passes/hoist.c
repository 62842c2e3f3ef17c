/* The hoist pass readies a multi-device epoch for fusion. The parts of two loops on a grid are
 * recorded loop by loop. It moves each loop up behind the latest one that has its box and its
 * device, if it depends on nothing in between. The group pass then finds the two side by side.
 *
 * Operations are in runs, which are numbered from 1 in their order. */
#include "lib/passes/passes.h"

#include <stdlib.h>

/* The latest runs that have read and written something. */
struct latest {
    uint32_t read;
    uint32_t write;
};

struct history {
    struct latest own;

    /* Of a whole, with its tiles. Only those of one split are known to be disjoint. */
    struct latest all;
    struct latest before; /* the present split came into use */
    uint32_t split;       /* plus one, which is 0 for the whole itself */
};

struct hoister {
    const struct stfi_dag *dag;
    struct history *data;
    uint32_t *run_of_box;
    uint32_t run_count;
    uint32_t floor; /* the run of the latest marker, which nothing passes */
};

static uint32_t later(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static uint32_t last_conflict(struct latest latest, unsigned mode) {
    return later(latest.write, mode & STFI_WRITES ? latest.read : 0);
}

static void note(struct latest *latest, unsigned mode, uint32_t run) {
    uint32_t *own = mode & STFI_WRITES ? &latest->write : &latest->read;
    *own = later(*own, run);
}

/* The first run that it may end. One that reaches its data through another split could not be fused
 * with it. */
static uint32_t earliest_run(const struct hoister *h, const struct stfi_op *op) {
    uint32_t earliest = h->floor + 1;
    STFI_FOR_DATA (operand, h->dag, op) {
        const struct stfi_dag_datum *datum = &h->dag->data[operand->datum];
        const struct history *whole = &h->data[datum->whole];
        const struct latest others = whole->split == datum->split + 1 ? whole->before : whole->all;
        earliest = later(earliest, last_conflict(others, operand->mode) + 1);
        earliest = later(earliest, last_conflict(h->data[operand->datum].own, operand->mode));
    }
    return earliest;
}

static void note_uses(const struct hoister *h, const struct stfi_op *op, uint32_t run) {
    STFI_FOR_DATA (operand, h->dag, op) {
        const struct stfi_dag_datum *datum = &h->dag->data[operand->datum];
        struct history *whole = &h->data[datum->whole];
        if (whole->split != datum->split + 1)
            whole->before = whole->all;
        whole->split = datum->split + 1;
        note(&whole->all, operand->mode, run);
        note(&h->data[operand->datum].own, operand->mode, run);
    }
}

static uint32_t choose_run(struct hoister *h, const struct stfi_op *op) {
    const uint32_t box = op->loop && !op->placed ? op->loop->box : 0;
    uint32_t run = h->run_of_box[box];
    if (box == 0 || run < earliest_run(h, op))
        run = h->run_of_box[box] = ++h->run_count;
    if (stfi_kind_is_marker(op->kind))
        h->floor = run;
    note_uses(h, op, run);
    return run;
}

stf_status stfi_pass_hoist(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    if (dag->loop_count < 2)
        return STF_OK;
    uint32_t last_box = 0;
    for (uint32_t i = 0; i < dag->loop_count; i++)
        last_box = later(last_box, dag->loops[i].box);
    struct hoister h = {.dag = dag,
                        .data = calloc((size_t)dag->datum_count + 1, sizeof *h.data),
                        .run_of_box = calloc((size_t)last_box + 1, sizeof *h.run_of_box)};
    uint32_t *runs = calloc(dag->op_count, sizeof *runs);                 /* by operation */
    uint32_t *starts = calloc((size_t)dag->op_count + 2, sizeof *starts); /* by run */
    struct stfi_op *ordered = calloc((size_t)dag->op_count + 1, sizeof *ordered);
    const bool ok = h.data && h.run_of_box && runs && starts && ordered;
    if (ok) {
        for (uint32_t i = 0; i < dag->op_count; i++) {
            runs[i] = choose_run(&h, &dag->ops[i]);
            starts[runs[i] + 1]++;
        }
        for (uint32_t run = 1; run <= h.run_count; run++)
            starts[run + 1] += starts[run];
        for (uint32_t i = 0; i < dag->op_count; i++)
            ordered[starts[runs[i]]++] = dag->ops[i];
        memcpy(dag->ops, ordered, dag->op_count * sizeof *ordered);
    }
    free(h.data);
    free(h.run_of_box);
    free(runs);
    free(starts);
    free(ordered);
    return stfi_pass_result(ok, options);
}
