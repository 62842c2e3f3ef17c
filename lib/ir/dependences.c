#include "lib/ir/dependences.h"

#include <stdlib.h>
#include <string.h>

/* Dependences are per datum, not per copy: a write on the device also waits for readers on the
 * host. A fetch counts as a reader, and as the provider of the copy that it makes. */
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
    if (earlier == STFI_NONE || earlier == t->op || t->last_target[earlier] == t->op)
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

static void track(struct tracker *t, uint32_t index, const struct stfi_access *access) {
    if (access->mode & STFI_WRITES)
        track_write(t, access);
    else if (access->mode != STFI_NAMES)
        track_read(t, index, access);
}

static void track_all(struct tracker *t, const struct stfi_dag *dag) {
    memset(t->data, 0xff, stfi_accessed_count(dag) * sizeof *t->data);
    for (t->op = 0; t->op < dag->op_count; t->op++) {
        const struct stfi_op *op = &dag->ops[t->op];
        if (dag->accesses)
            STFI_FOR_ACCESSES (access, dag, op)
                track(t, (uint32_t)(access - dag->accesses), access);
        else
            STFI_FOR_DATA (operand, dag, op)
                track(t, (uint32_t)(operand - dag->operands),
                      &(struct stfi_access){dag->data[operand->datum].whole, operand->mode, 0});
        t->edges->start[t->op + 1] = t->edge_count;
    }
}

bool stfi_find_dependences(const struct stfi_dag *dag, struct stfi_edges *edges) {
    const size_t use_count = dag->accesses ? dag->access_count : dag->operand_count;
    struct tracker t = {
        .data = malloc(stfi_accessed_count(dag) * sizeof *t.data),
        .reads = calloc(use_count + 1, sizeof *t.reads),
        .last_target = calloc((size_t)dag->op_count + 1, sizeof *t.last_target),
        .edges = edges,
    };
    const bool ok =
        t.data && t.reads && t.last_target && stfi_edges_init(edges, dag->op_count, 2 * use_count);
    if (ok)
        track_all(&t, dag);
    free(t.data);
    free(t.reads);
    free(t.last_target);
    return ok;
}

enum { MAX_CARRIED_ACCESSES = 1024 };

bool stfi_can_carry(const struct stfi_dag *plan, uint32_t first, uint32_t end) {
    const uint32_t start = plan->ops[first].first_access;
    const uint32_t stop = plan->ops[end].first_access;
    if (first == end || stfi_dag_spills(plan) || stop - start > MAX_CARRIED_ACCESSES)
        return false;
    for (uint32_t i = start; i < stop; i++) {
        const uint32_t datum = plan->accesses[i].datum;
        if (datum < plan->datum_count && plan->data[datum].whole != datum)
            return false;
    }
    return true;
}

/* Temporaries that share bytes of the arena are one datum here, as the last of them in one
 * iteration comes before the first in the next. */
static bool are_same_memory(const struct stfi_dag_datum *a, const struct stfi_dag_datum *b) {
    return a == b ||
           (a->size_class != 0 && b->size_class != 0 && a->arena_offset == b->arena_offset);
}

/* A datum is numbered by the body's first access to its memory. The access that makes the markers
 * barriers becomes a write to a datum of the operation's own. */
static void renumber(const struct stfi_dag *plan, const struct stfi_access *body, uint32_t count,
                     struct stfi_access *out) {
    const uint32_t barrier = plan->datum_count;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = body[i];
        out[i].datum = 0;
        if (body[i].datum == barrier)
            out[i] = (struct stfi_access){i, STFI_WRITES, STFI_DEVICE};
        while (out[i].datum < i && (body[out[i].datum].datum == barrier ||
                                    !are_same_memory(&plan->data[body[out[i].datum].datum],
                                                     &plan->data[body[i].datum])))
            out[i].datum++;
    }
}

bool stfi_find_carried(const struct stfi_dag *plan, uint32_t first, uint32_t end,
                       struct stfi_edges *edges) {
    const uint32_t op_count = end - first;
    const uint32_t start = plan->ops[first].first_access;
    const uint32_t count = plan->ops[end].first_access - start;
    struct stfi_dag twice = {
        .ops = calloc(2 * (size_t)op_count, sizeof *twice.ops),
        .op_count = 2 * op_count,
        .accesses = calloc(2 * (size_t)count, sizeof *twice.accesses),
        .access_count = 2 * count,
        .datum_count = count,
    };
    bool ok = twice.ops && twice.accesses;
    if (ok) {
        renumber(plan, plan->accesses + start, count, twice.accesses);
        memcpy(twice.accesses + count, twice.accesses, count * sizeof *twice.accesses);
        for (uint32_t i = 0; i < op_count; i++) {
            twice.ops[i] = twice.ops[op_count + i] = plan->ops[first + i];
            twice.ops[i].first_access -= start;
            twice.ops[op_count + i].first_access = twice.ops[i].first_access + count;
        }
        ok = stfi_find_dependences(&twice, &twice.edges) && stfi_edges_prune(&twice.edges);
    }
    if (ok) {
        *edges = twice.edges;
        twice.edges = (struct stfi_edges){0};
    }
    stfi_dag_free(&twice);
    return ok;
}
