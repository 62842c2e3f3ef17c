#include "lib/plan/hazards.h"

#include <stdlib.h>
#include <string.h>

/* Hazards are per datum, not per copy: a write on the device also waits for readers on the host.
 * A fetch counts as a reader, and as the provider of the copy that it makes. */
struct history {
    uint32_t writer;
    uint32_t provider[STFI_PLACES];
    uint32_t last_read; /* the head of a list of the reads since the write */
};

struct read {
    uint32_t op;
    uint32_t previous;
};

struct tracker {
    struct history *data;
    struct read *reads;    /* by access */
    uint32_t *last_target; /* by operation: the latest one that was given an edge from it */
    struct stfi_edges *edges;
    uint32_t edge_count;
    uint32_t op;
};

static void depend_on(struct tracker *t, uint32_t earlier) {
    if (earlier == STFI_NONE || t->last_target[earlier] == t->op)
        return;
    t->last_target[earlier] = t->op;
    t->edges->from[t->edge_count++] = earlier;
}

static void track_read(struct tracker *t, uint32_t index, const struct stfi_access *access) {
    struct history *history = &t->data[access->datum];
    depend_on(t, history->provider[access->place]); /* read after write */
    if (access->mode == STFI_FETCHES)
        history->provider[access->place] = t->op;
    t->reads[index] = (struct read){t->op, history->last_read};
    history->last_read = index;
}

static void track_write(struct tracker *t, const struct stfi_access *access) {
    struct history *history = &t->data[access->datum];
    for (uint32_t i = history->last_read; i != STFI_NONE; i = t->reads[i].previous)
        depend_on(t, t->reads[i].op); /* write after read */
    if (history->last_read == STFI_NONE)
        depend_on(t, history->writer); /* write after write; any reader already follows it */
    *history = (struct history){t->op, {t->op, t->op}, STFI_NONE};
}

static void track(struct tracker *t, const struct stfi_schedule *schedule) {
    memset(t->data, 0xff, ((size_t)schedule->datum_count + 1) * sizeof *t->data);
    for (t->op = 0; t->op < schedule->op_count; t->op++) {
        const struct stfi_op *op = &schedule->ops[t->op];
        for (uint32_t i = op->first_access; i < op->first_access + op->access_count; i++) {
            if (schedule->accesses[i].mode & STFI_WRITES)
                track_write(t, &schedule->accesses[i]);
            else
                track_read(t, i, &schedule->accesses[i]);
        }
        t->edges->start[t->op + 1] = t->edge_count;
    }
}

bool stfi_plan_hazards(const struct stfi_schedule *schedule, struct stfi_edges *edges) {
    struct tracker t = {
        .data = malloc(((size_t)schedule->datum_count + 1) * sizeof *t.data),
        .reads = calloc((size_t)schedule->access_count + 1, sizeof *t.reads),
        .last_target = calloc((size_t)schedule->op_count + 1, sizeof *t.last_target),
        .edges = edges,
    };
    const bool ok = t.data && t.reads && t.last_target &&
                    stfi_edges_init(edges, schedule->op_count, 2 * (size_t)schedule->access_count);
    if (ok)
        track(&t, schedule);
    free(t.data);
    free(t.reads);
    free(t.last_target);
    return ok;
}
