#include "graph/spread/executable.h"

#include "graph/spread/courier.h"
#include "graph/spread/issue.h"
#include "graph/spread/memory.h"
#include "lib/base/ranking.h"

#include <stdlib.h>

/* All but the served words is working space for a launch. The arrays are by operation. */
struct spread_executable {
    struct stfi_executable base;
    uint32_t *served_words;
    struct stfi_moment *done;
    struct stfi_ranked *order;
    uint32_t *host_positions; /* among the host calls of its stretch */
    uint32_t *host_ops;
    struct stfi_binding *bindings;
    unsigned char *values;
};

static struct spread_executable *spread_of(struct stfi_executable *executable) {
    return (struct spread_executable *)executable;
}

void stfi_spread_discard(struct stfi_executable *executable) {
    struct spread_executable *space = spread_of(executable);
    free(space->served_words);
    free(space->done);
    free(space->order);
    free(space->host_positions);
    free(space->host_ops);
    free(space->bindings);
    free(space->values);
    free(space);
}

/* Sets, for each whole that a device task names, the word of an argument that does. */
static void note_words(struct stfi_key key, uint32_t task_start, uint32_t *by_datum) {
    const struct stfi_task task = stfi_key_task(key, task_start);
    for (uint32_t i = 0; task.kind != STFI_HOST_CALL && i < task.arg_count; i++)
        if (stfi_arg_mode(task.args[i]) != 0)
            by_datum[stfi_key_whole(key, stfi_arg_number(task.args[i]))] =
                (uint32_t)(task.args + i - key.words);
}

/* See struct stfi_spread_issuer. NULL when out of memory. */
static uint32_t *find_served_words(const struct stfi_job *job) {
    const struct stfi_schedule *schedule = &job->plan->schedule;
    uint32_t *words = calloc((size_t)schedule->op_count + schedule->datum_count, sizeof *words);
    for (uint32_t i = 0; words && i < schedule->op_count; i++) {
        const struct stfi_op *op = &schedule->ops[i];
        uint32_t *by_datum = words + schedule->op_count;
        if (i == 0 || op->task_start != op[-1].task_start)
            note_words(job->key, op->task_start, by_datum);
        if (op->kind != STFI_FETCH_BLOCK && op->kind != STFI_FETCH_WALK)
            continue;
        const uint32_t word =
            by_datum[stfi_key_whole(job->key, schedule->accesses[op->first_access].datum)];
        words[i] = word > op->task_start ? word : 0;
    }
    return words;
}

stf_status stfi_spread_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                             struct stfi_executable **executable) {
    const size_t count = job->plan->schedule.op_count;
    struct spread_executable *made = malloc(sizeof *made);
    if (!made)
        return stfi_fail_host_memory(lowering->device->error, "a plan's streams");
    *made = (struct spread_executable){
        .base.bytes = count * (sizeof *made->done + sizeof *made->order + 3 * sizeof(uint32_t)) +
                      job->binding_size + job->value_size,
        .base.is_spread = true,
        .served_words = find_served_words(job),
        .done = calloc(count, sizeof *made->done),
        .order = calloc(count, sizeof *made->order),
        .host_positions = calloc(count, sizeof *made->host_positions),
        .host_ops = calloc(count, sizeof *made->host_ops),
        .bindings = malloc(job->binding_size + 1),
        .values = malloc(job->value_size + 1),
    };
    if (!made->served_words || !made->done || !made->order || !made->host_positions ||
        !made->host_ops || !made->bindings || !made->values) {
        stfi_spread_discard(&made->base);
        return stfi_fail_host_memory(lowering->device->error, "a plan's streams");
    }
    *executable = &made->base;
    return STF_OK;
}

/* A generated kernel was recorded with tickets on device 0. */
static stf_status give_tickets(struct stfi_spread_lanes *lanes, const struct stfi_job *job,
                               unsigned char *values) {
    const struct stfi_schedule *schedule = &job->plan->schedule;
    for (const struct stfi_op *op = schedule->ops; op < schedule->ops + schedule->op_count; op++) {
        const struct stfi_spread_task *task = &job->spread->tasks[op->task];
        if (op->kind != STFI_KERNEL || task->tickets == 0 || task->device == 0)
            continue;
        const stf_status status = stfi_tickets_ensure(lanes, task->device);
        if (status != STF_OK)
            return status;
        memcpy(values + task->tickets, &lanes->team->members[task->device].tickets, sizeof(void *));
    }
    return STF_OK;
}

static void raise_to(struct stfi_ranked *item, double rank) {
    if (item->rank < rank)
        item->rank = rank;
}

/* An operation is at least as urgent as any that waits for it, so parents still come first. Direct
 * ones keep their order too, which the caller's streams, or other processes, can see. */
static void put_in_order(struct stfi_ranked *order, const struct stfi_job *job, uint32_t first,
                         uint32_t end) {
    const struct stfi_edges *edges = &job->plan->edges;
    for (uint32_t op = first; op < end; op++)
        order[op] =
            (struct stfi_ranked){job->spread->tasks[job->plan->schedule.ops[op].task].urgency, op};
    if (!job->spread->has_urgencies)
        return;
    double next_direct = 0;
    for (uint32_t op = end; op-- > first;) {
        if (stfi_op_is_direct(&job->plan->schedule.ops[op])) {
            raise_to(&order[op], next_direct);
            next_direct = order[op].rank;
        }
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
            if (edges->from[e] >= first)
                raise_to(&order[edges->from[e]], order[op].rank);
    }
    stfi_sort_ranked(order + first, end - first);
}

static stf_status issue_in_order(struct stfi_spread_issuer *spread, struct spread_executable *space,
                                 uint32_t first, uint32_t end) {
    const struct stfi_edges *edges = &spread->issuer.placed.job->plan->edges;
    stf_status status = STF_OK;
    put_in_order(space->order, spread->issuer.placed.job, first, end);
    for (uint32_t i = first; i < end && status == STF_OK; i++) {
        const uint32_t op = space->order[i].index;
        struct stfi_moment after = {0};
        for (uint32_t e = edges->start[op]; e < edges->start[op + 1]; e++)
            if (edges->from[e] >= first) /* the fork follows all others */
                stfi_moment_merge(&after, &space->done[edges->from[e]]);
        spread->issuer.host_count = space->host_positions[op];
        status = stfi_spread_issue(spread, op, &after, &space->done[op]);
    }
    return status;
}

/* Issues the operations from *op up to the next marker or the end, and joins the lanes there. */
static stf_status take_stretch(struct stfi_spread_issuer *spread, struct spread_executable *space,
                               uint32_t *op) {
    const struct stfi_job *job = spread->issuer.placed.job;
    struct stfi_host_queue *queue = spread->issuer.lowering->host_queue;
    const uint32_t first = *op;
    while (*op < job->plan->schedule.op_count &&
           !stfi_kind_marks(job->plan->schedule.ops[*op].kind))
        ++*op;
    const struct stfi_host_ops hosts = stfi_host_ops_list(job->plan, first, *op, space->host_ops);
    for (uint32_t i = 0; i < hosts.count; i++)
        space->host_positions[hosts.ops[i]] = i;

    stf_status status = stfi_host_queue_open(queue, job, hosts);
    if (status == STF_OK)
        status = stfi_lanes_fork(spread->lanes);
    if (status == STF_OK && first == 0)
        stfi_timing_start(&spread->timing, spread->lanes);
    if (status == STF_OK)
        status = issue_in_order(spread, space, first, *op);
    status = stfi_lanes_join(spread->lanes, status);
    if (status == STF_OK)
        stfi_host_queue_close(queue, hosts);
    return status;
}

/* Work that the caller queues after the epoch may read wrapped device memory. */
static stf_status gather_wrapped(struct stfi_spread_issuer *spread) {
    const struct stfi_job *job = spread->issuer.placed.job;
    stf_status status = STF_OK;
    for (uint32_t i = 0; i < job->plan->schedule.datum_count && status == STF_OK; i++)
        if (job->states[i] & STFI_STATE_USERS_DEVICE)
            status = stfi_gather(spread->lanes, stfi_spread_datum(job->spread, i));
    return status;
}

stf_status stfi_spread_launch(struct stfi_lowering *lowering, struct stfi_spread_lanes *lanes,
                              struct stfi_executable *executable, struct stfi_job *job) {
    struct spread_executable *space = spread_of(executable);
    struct stfi_job own = *job;
    own.bindings = memcpy(space->bindings, job->bindings, job->binding_size);
    own.values = memcpy(space->values, job->values, job->value_size);
    stf_status status = stfi_admit_placed_streams(lowering->device, job);
    if (status == STF_OK)
        status = give_tickets(lanes, job, space->values);
    if (status != STF_OK)
        return status;

    struct stfi_spread_issuer spread = {
        .issuer = {.lowering = lowering, .placed = {&own, NULL}},
        .lanes = lanes,
        .bindings = space->bindings,
        .served_words = space->served_words,
        .timing.probe = job->probe && job->probe->timed ? job->probe : NULL,
    };
    uint32_t op = 0;
    status = take_stretch(&spread, space, &op);
    while (status == STF_OK && op < job->plan->schedule.op_count) {
        status = stfi_spread_issue_marker(&spread, &op);
        if (status == STF_OK)
            status = take_stretch(&spread, space, &op);
    }
    if (status == STF_OK)
        status = gather_wrapped(&spread);
    stfi_timing_end(&spread.timing, lowering->device);
    lowering->backend->traffic.spread_epochs += status == STF_OK;
    return stfi_issuer_finish(&spread.issuer, job, status);
}
