#include "graph/stream/executor.h"

#include "graph/stream/in_order.h"
#include "graph/stream/placing.h"
#include "graph/stream/timing.h"
#include "lib/base/ranking.h"
#include "lib/exec/job.h"

#include <stdlib.h>
#include <string.h>

/* In place of a mark's stream: the operation ends on several, and the tick is a moment's number. */
enum { SEVERAL_STREAMS = STFI_STREAM_COUNT };

struct op_state {
    struct stfi_mark done;
    uint32_t host_position; /* among the host calls of its stretch */
};

/* Working space for a launch. */
struct executor {
    struct stfi_executable base;
    struct op_state *progress; /* by operation */
    uint32_t *host_ops;

    /* For several devices. */
    struct stfi_moment *moments;
    struct stfi_ranked *order; /* by operation */
    struct stfi_placing_space placing;
    struct stfi_member_stream *members;
};

struct launch {
    struct stfi_issuer issuer;
    const struct stfi_job *job;
    struct stfi_placed_job placed;
    struct executor *space;
    struct stfi_streams *streams;
    struct stfi_timer timing;
    uint32_t moment_count; /* in the stretch */
};

/* On several devices a fetch is any number of copies, and a join takes no stream's time. */
static bool has_stream(const struct stfi_job *job, const struct stfi_op *op) {
    return !job->assignment || (op->kind != STFI_NOTHING && !stfi_kind_is_fetch(op->kind));
}

void stfi_executor_discard(struct stfi_executable *executable) {
    struct executor *space = (struct executor *)executable;
    free(space->progress);
    free(space->host_ops);
    free(space->moments);
    free(space->order);
    free(space->members);
    free(space->placing.stores);
    free(space->placing.bindings);
    free(space->placing.values);
    free(space);
}

static void *reserve(struct executor *space, size_t count, size_t size, bool *failed) {
    void *memory = calloc(count + 1, size);
    space->base.bytes += count * size;
    *failed |= !memory;
    return memory;
}

stf_status stfi_executor_build(struct stfi_lowering *lowering, const struct stfi_job *job,
                               struct stfi_executable **executable) {
    const struct stfi_dag *plan = job->plan;
    struct executor *made = calloc(1, sizeof *made);
    if (!made)
        return stfi_fail_host_memory(lowering->device->error, "a plan's streams");
    bool failed = false;
    made->progress =
        reserve(made, plan->runs_in_order ? 0 : plan->op_count, sizeof *made->progress, &failed);
    made->host_ops = reserve(made, plan->host_count, sizeof *made->host_ops, &failed);
    if (job->assignment) {
        size_t moments = 0;
        for (uint32_t op = 0; op < plan->op_count; op++)
            moments += !has_stream(job, &plan->ops[op]);
        made->moments = reserve(made, moments, sizeof *made->moments, &failed);
        made->order = reserve(made, plan->op_count, sizeof *made->order, &failed);
        made->members = reserve(made, STF_MAX_DEVICES, sizeof *made->members, &failed);
        made->placing.stores = reserve(made, plan->operand_count, 1, &failed);
        made->placing.bindings = reserve(made, job->binding_size, 1, &failed);
        made->placing.values = reserve(made, plan->value_size, 1, &failed);
    }
    if (failed) {
        stfi_executor_discard(&made->base);
        return stfi_fail_host_memory(lowering->device->error, "a plan's streams");
    }
    *executable = &made->base;
    return STF_OK;
}

static stf_status blame(const struct launch *l, const struct stfi_op *op, stf_status status) {
    return stfi_job_blame(l->job, op, status, l->issuer.lowering->device->error);
}

static unsigned stream_for(const struct stfi_job *job, const struct stfi_op *op) {
    if (!job->assignment)
        return stfi_planned_stream(op->stream);
    return op->kind == STFI_HOST_CALL ? STFI_FIRST_SIDE_STREAM
                                      : stfi_task_stream(stfi_device_of(job->assignment, op));
}

/* The fork follows all that is before the stretch. */
static struct stfi_moment after_parents(const struct launch *l, uint32_t first, uint32_t op) {
    struct stfi_moment after = {0};
    STFI_FOR_PARENTS (parent, &l->job->plan->edges, op) {
        const struct stfi_mark done = l->space->progress[*parent].done;
        if (*parent >= first && done.id == SEVERAL_STREAMS)
            stfi_moment_merge(&after, &l->space->moments[done.tick]);
        else if (*parent >= first)
            stfi_moment_add(&after, done);
    }
    return after;
}

/* Gives the issuer the operation's device, and opens the streams of its other members. */
static stf_status open_members(struct launch *l, const struct stfi_op *op,
                               const struct stfi_moment *ready) {
    const struct stfi_task_extras *extras = &l->job->assignment->extras[op->task];
    const struct stfi_member *members = l->streams->devices->members;
    const unsigned first = stfi_device_of(l->job->assignment, op);
    stf_status status = STF_OK;
    l->issuer.device = members[first].device;
    l->issuer.member_count = extras->members ? extras->member_count : 1;
    for (unsigned m = 0; m < l->issuer.member_count && status == STF_OK; m++) {
        const unsigned device = m == 0 ? first : extras->members[m];
        struct stfi_member_stream *own = &l->issuer.members[m];
        *own =
            (struct stfi_member_stream){NULL, (int)device, members[device].device->context.ordinal};
        if (m != 0)
            status = stfi_stream_open(l->streams, stfi_task_stream(device), ready, &own->stream);
    }
    return status;
}

/* The first member's stream follows the others', so that its end is the operation's. */
static stf_status join_members(const struct launch *l, unsigned id) {
    struct stfi_moment ends = {0};
    for (unsigned m = 1; m < l->issuer.member_count; m++) {
        struct stfi_mark end;
        const stf_status status = stfi_stream_mark(
            l->streams, stfi_task_stream((unsigned)l->issuer.members[m].device), &end);
        if (status != STF_OK)
            return status;
        stfi_moment_add(&ends, end);
    }
    cudaStream_t stream = NULL;
    return stfi_stream_open(l->streams, id, &ends, &stream);
}

static stf_status issue_on_stream(struct launch *l, uint32_t number,
                                  const struct stfi_moment *after) {
    const struct stfi_job *job = l->job;
    const struct stfi_op *op = &job->plan->ops[number];
    struct op_state *progress = &l->space->progress[number];
    const unsigned id = stream_for(job, op);
    struct stfi_moment ready = *after;
    cudaStream_t stream =
        id == STFI_CALLERS_ID ? stfi_placed_stream(l->issuer.lowering->device, job, op) : NULL;
    stf_status status =
        job->assignment ? stfi_copy_inputs(l->streams, &l->placed, op, after, &ready) : STF_OK;
    if (status == STF_OK && job->assignment)
        status = open_members(l, op, &ready);
    if (status == STF_OK)
        status = stfi_stream_open(l->streams, id, &ready, &stream);
    STFI_FOR_PARENTS (parent, &job->plan->edges, number)
        if (status == STF_OK && job->plan->ops[*parent].stream == STFI_CALLERS_STREAM)
            status = stfi_stream_follow(l->streams, id, l->space->progress[*parent].done);
    if (status != STF_OK)
        return blame(l, op, status);

    l->issuer.host_position = progress->host_position;
    stfi_timer_stamp(&l->timing, id, stream, number, false);
    status = stfi_issue(&l->issuer, op, stream);
    if (status != STF_OK)
        return status;
    status = l->issuer.member_count > 1 ? join_members(l, id) : STF_OK;
    if (status != STF_OK)
        return blame(l, op, status);
    stfi_timer_stamp(&l->timing, id, stream, number, true);

    STFI_FOR_PARENTS (parent, &job->plan->edges, number)
        if (job->plan->ops[*parent].last_waiter == number)
            stfi_stream_release(l->streams, l->space->progress[*parent].done);
    progress->done = (struct stfi_mark){0};
    if (op->last_waiter != 0 || op->placed || job->assignment)
        status = stfi_stream_mark(l->streams, id, &progress->done);
    if (status == STF_OK && job->assignment)
        status = stfi_note_outputs(&l->placed, op, l->issuer.lowering->device->error);
    return blame(l, op, status);
}

static stf_status issue_op(struct launch *l, uint32_t first, uint32_t number) {
    const struct stfi_op *op = &l->job->plan->ops[number];
    if (stfi_kind_is_arena(op->kind))
        return STF_OK;
    const struct stfi_moment after = after_parents(l, first, number);
    if (has_stream(l->job, op))
        return issue_on_stream(l, number, &after);

    struct stfi_moment *done = &l->space->moments[l->moment_count];
    l->space->progress[number].done = (struct stfi_mark){l->moment_count++, SEVERAL_STREAMS};
    *done = after;
    if (op->kind == STFI_NOTHING)
        return STF_OK;
    return blame(l, op, stfi_copy_fetched(l->streams, &l->placed, op, &after, done));
}

static void raise_to(struct stfi_ranked *item, double rank) {
    if (item->rank < rank)
        item->rank = rank;
}

/* An operation is at least as urgent as any that waits for it, so parents still come first. Direct
 * ones keep their order too, which the caller's streams, or other processes, can see. */
static void put_in_order(struct stfi_ranked *order, const struct stfi_job *job, uint32_t first,
                         uint32_t end) {
    for (uint32_t op = first; op < end; op++)
        order[op] =
            (struct stfi_ranked){job->assignment->extras[job->plan->ops[op].task].urgency, op};
    double next_direct = 0;
    for (uint32_t op = end; op-- > first;) {
        if (stfi_op_is_direct(&job->plan->ops[op])) {
            raise_to(&order[op], next_direct);
            next_direct = order[op].rank;
        }
        STFI_FOR_PARENTS (parent, &job->plan->edges, op)
            if (*parent >= first)
                raise_to(&order[*parent], order[op].rank);
    }
    stfi_sort_ranked(order + first, end - first);
}

static stf_status run_stretch(struct stfi_walker *walker, uint32_t first, uint32_t end) {
    struct launch *l = (struct launch *)walker;
    const struct stfi_job *job = l->job;
    struct stfi_host_queue *queue = l->issuer.lowering->host_queue;
    const struct stfi_host_ops hosts =
        stfi_host_ops_list(job->plan, first, end, l->space->host_ops);
    for (uint32_t i = 0; i < hosts.count; i++)
        l->space->progress[hosts.ops[i]].host_position = i;
    const bool reorders = job->assignment && job->assignment->has_urgencies;
    if (reorders)
        put_in_order(l->space->order, job, first, end);
    l->moment_count = 0;

    stf_status status = stfi_host_queue_open(queue, job, hosts);
    if (status == STF_OK && (job->plan->forks || job->assignment))
        status = stfi_streams_fork(l->streams);
    if (status == STF_OK && first == 0)
        stfi_timer_start(&l->timing, l->streams);
    for (uint32_t i = first; i < end && status == STF_OK; i++)
        status = issue_op(l, first, reorders ? l->space->order[i].index : i);
    status = stfi_streams_join(l->streams, status);
    if (status == STF_OK)
        stfi_host_queue_close(queue, hosts);
    return status;
}

static stf_status run_in_order(struct stfi_walker *walker, uint32_t first, uint32_t end) {
    struct launch *l = (struct launch *)walker;
    struct stfi_host_queue *queue = l->issuer.lowering->host_queue;
    const struct stfi_host_ops hosts =
        stfi_host_ops_list(l->job->plan, first, end, l->space->host_ops);
    stf_status status = stfi_host_queue_open(queue, l->job, hosts);
    if (status == STF_OK)
        status = stfi_issue_in_order(&l->issuer, first, end);
    if (status == STF_OK)
        stfi_host_queue_close(queue, hosts);
    walker->backend->traffic.in_order_epochs += status == STF_OK;
    return status;
}

/* The walker works on a marker's scalars on device 0. */
static stf_status at_marker(struct stfi_walker *walker, const struct stfi_op *marker, bool after) {
    struct launch *l = (struct launch *)walker;
    if (after)
        return blame(l, marker, stfi_note_outputs(&l->placed, marker, walker->backend->error));
    struct stfi_moment ready = {0};
    stf_status status = stfi_streams_fork(l->streams);
    if (status == STF_OK)
        status = stfi_copy_inputs(l->streams, &l->placed, marker, &(struct stfi_moment){0}, &ready);
    return blame(l, marker, stfi_streams_join(l->streams, status));
}

/* `own` is the launch's job. Work that the caller queues after the epoch may read wrapped device
 * memory, so that is gathered. */
static stf_status walk_on_devices(struct launch *l, struct stfi_job *own) {
    const struct stfi_dag *plan = own->plan;
    struct stfi_placing_space *space = &l->space->placing;
    l->issuer.members = l->space->members;
    l->placed = (struct stfi_placed_job){own, space->stores, space->bindings};
    stf_status status = stfi_placing_begin(l->streams, space, own);
    if (status != STF_OK)
        return stfi_placing_end(l->streams, space, status);

    l->timing.probe = own->probe && own->probe->timed ? own->probe : NULL;
    l->issuer.walker.at_marker = at_marker;
    status = stfi_walk_plan(&l->issuer.walker);
    for (uint32_t i = 0; i < plan->datum_count && status == STF_OK; i++) {
        if (!(plan->data[i].wrapped & STFI_AT(STFI_DEVICE)))
            continue;
        const struct stfi_datum *whole = stfi_assigned_datum(own->assignment, i);
        const struct stfi_part all = stfi_part_all(&whole->layout);
        status = stfi_gather(l->streams, whole, &all, 0);
    }
    stfi_timer_end(&l->timing, l->issuer.lowering->device);
    status = stfi_placing_end(l->streams, space, status);
    l->issuer.walker.backend->traffic.multi_device_epochs += status == STF_OK;
    return status;
}

stf_status stfi_executor_launch(struct stfi_lowering *lowering, struct stfi_streams *streams,
                                struct stfi_executable *executable, struct stfi_job *job) {
    const size_t arena_size = job->assignment ? 0 : job->plan->arena_size; /* see placing.h */
    void *arena = NULL;
    stf_status status = job->assignment ? stfi_admit_streams_on(streams->devices, job)
                                        : stfi_admit_placed_streams(lowering->device, job);
    if (status == STF_OK && !job->plan->runs_in_order)
        status = stfi_streams_reserve(streams, job->plan->stream_count);
    if (status == STF_OK && arena_size != 0) {
        status = stfi_pool_allocate(lowering->pool, lowering->device, arena_size, &arena);
        if (status != STF_OK)
            stfi_error_prefix(lowering->device->error, "for temporaries");
    }
    if (status != STF_OK)
        return status;

    struct stfi_job own = *job;
    struct launch l = {.issuer = stfi_issuer_for(lowering, (struct stfi_bound_job){&own, arena}),
                       .job = &own,
                       .space = (struct executor *)executable,
                       .streams = streams};
    l.issuer.walker.run_stretch = job->plan->runs_in_order ? run_in_order : run_stretch;
    status = job->assignment ? walk_on_devices(&l, &own) : stfi_walk_plan(&l.issuer.walker);
    if (arena && status == STF_OK && !job->plan->runs_in_order)
        return stfi_issuer_finish(
            &l.issuer, job, stfi_pool_release(lowering->pool, lowering->device, arena_size, arena));
    status = stfi_issuer_finish(&l.issuer, job, status);
    if (arena) /* an epoch in order stands for a graph, which cannot fail once it is launched */
        stfi_pool_release_quietly(lowering->pool, lowering->device, arena_size, arena);
    return status;
}
