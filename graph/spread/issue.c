#include "graph/spread/issue.h"

#include "graph/spread/courier.h"

/* An argument that has copies. */
struct operand {
    const struct stfi_datum *whole;
    const struct stfi_datum *datum;
    uint32_t number;
    unsigned mode;
    unsigned store;
};

static const struct stfi_job *job_of(const struct stfi_spread_issuer *spread) {
    return spread->issuer.placed.job;
}

/* Steps through a task's operands. *next starts at 0. */
static bool next_operand(const struct stfi_job *job, const struct stfi_op *op, uint32_t *next,
                         struct operand *operand) {
    const struct stfi_task task = stfi_key_task(job->key, op->task_start);
    while (task.kind != STFI_HOST_CALL && *next < task.arg_count) {
        const uint32_t *word = &task.args[(*next)++];
        const struct stfi_datum *whole = stfi_spread_whole(job->spread, *word);
        if (!whole)
            continue;
        const uint32_t number = stfi_arg_number(*word);
        *operand =
            (struct operand){whole, stfi_spread_datum(job->spread, number), number,
                             stfi_arg_mode(*word), job->spread->stores[word - job->key.words]};
        return true;
    }
    return false;
}

static struct stfi_parts parts_of(const struct stfi_datum *whole, const struct stfi_datum *datum) {
    return stfi_parts_of(&whole->layout, datum->offset, &datum->layout);
}

static struct stfi_courier courier_for(const struct stfi_spread_issuer *spread,
                                       const struct stfi_datum *whole,
                                       const struct stfi_moment *after, struct stfi_moment *done) {
    return (struct stfi_courier){spread->lanes, whole, after, done};
}

/* Brings the inputs, and binds every operand to its store. */
static stf_status prepare(struct stfi_spread_issuer *spread, const struct stfi_op *op,
                          const struct stfi_moment *after, struct stfi_moment *ready) {
    stf_status status = STF_OK;
    struct operand operand;
    for (uint32_t next = 0;
         status == STF_OK && next_operand(job_of(spread), op, &next, &operand);) {
        spread->bindings[operand.number].copies[STFI_DEVICE] =
            stfi_copy_in(operand.whole, operand.store) + operand.datum->offset;
        /* A marker writes its outputs only at some of its passes. */
        if (!(operand.mode & STFI_READS) && !stfi_kind_marks(op->kind))
            continue;
        const struct stfi_courier courier = courier_for(spread, operand.whole, after, ready);
        const struct stfi_parts parts = parts_of(operand.whole, operand.datum);
        for (unsigned i = 0; i < parts.count && status == STF_OK; i++)
            status = stfi_courier_bring(&courier, &parts.of[i], operand.store);
    }
    return status;
}

static stf_status note_writes(const struct stfi_spread_issuer *spread, const struct stfi_op *op) {
    struct operand operand;
    for (uint32_t next = 0; next_operand(job_of(spread), op, &next, &operand);) {
        if (!(operand.mode & STFI_WRITES))
            continue;
        const struct stfi_parts parts = parts_of(operand.whole, operand.datum);
        for (unsigned i = 0; i < parts.count; i++)
            if (!stfi_directory_write(&operand.whole->replicas->directory, &parts.of[i],
                                      operand.store))
                return stfi_fail_host_memory(spread->issuer.lowering->device->error,
                                             "a datum's directory");
    }
    return STF_OK;
}

/* Where the task that the fetch serves wants the datum, or else where any task does. */
static unsigned upload_store(const struct stfi_spread_issuer *spread, const struct stfi_op *op,
                             const struct stfi_datum *whole) {
    const struct stfi_job *job = job_of(spread);
    const uint32_t word = spread->served_words[stfi_job_op_number(job, op)];
    return word != 0 ? job->spread->stores[word] : stfi_first_store(whole->replicas->wanted);
}

static stf_status fetch(struct stfi_spread_issuer *spread, const struct stfi_op *op,
                        const struct stfi_moment *after, struct stfi_moment *done) {
    const struct stfi_job *job = job_of(spread);
    const struct stfi_access *access = &job->plan->schedule.accesses[op->first_access];
    const struct stfi_datum *datum = stfi_spread_datum(job->spread, access->datum);
    const struct stfi_datum *whole = stfi_table_whole(job->spread->table, datum);
    const struct stfi_courier courier = courier_for(spread, whole, after, done);
    const struct stfi_parts parts = parts_of(whole, datum);
    stf_status status = STF_OK;
    for (unsigned i = 0; i < parts.count && status == STF_OK; i++)
        status = access->place == STFI_HOST
                     ? stfi_courier_download(&courier, &parts.of[i])
                     : stfi_courier_upload(&courier, &parts.of[i], upload_store(spread, op, whole));
    return status;
}

static stf_status blame(const struct stfi_spread_issuer *spread, const struct stfi_op *op,
                        stf_status status) {
    if (status != STF_OK)
        stfi_error_prefix(spread->issuer.lowering->device->error, "%s",
                          stfi_job_task_name(job_of(spread), op->task).text);
    return status;
}

/* A task on a stream of the caller's is on device 0, and forks from its lane and joins it again. */
static stf_status issue_on(struct stfi_spread_issuer *spread, const struct stfi_op *op,
                           cudaStream_t lane) {
    struct stfi_device *device = spread->issuer.lowering->device;
    cudaStream_t stream = op->placed ? stfi_placed_stream(device, job_of(spread), op) : lane;
    stf_status status = blame(spread, op, stfi_device_link(device, lane, stream));
    if (status != STF_OK)
        return status;
    if (job_of(spread)->probe)
        stfi_probe_push(job_of(spread), op);
    status = stfi_issue(&spread->issuer, op, stream);
    if (job_of(spread)->probe)
        stfi_probe_pop(job_of(spread));
    return status == STF_OK ? blame(spread, op, stfi_device_link(device, stream, lane)) : status;
}

static stf_status issue_task(struct stfi_spread_issuer *spread, uint32_t number,
                             const struct stfi_moment *after, struct stfi_moment *done) {
    const struct stfi_job *job = job_of(spread);
    const struct stfi_op *op = &job->plan->schedule.ops[number];
    const unsigned lane = op->kind == STFI_HOST_CALL
                              ? STFI_HOST_LANE
                              : stfi_task_lane(job->spread->tasks[op->task].device);
    cudaStream_t stream = NULL;
    stf_status status = prepare(spread, op, after, done);
    if (status == STF_OK)
        status = stfi_lane_open(spread->lanes, lane, done, &stream);
    if (status != STF_OK)
        return blame(spread, op, status);

    stfi_timing_stamp(&spread->timing, lane, stream, number, false);
    status = issue_on(spread, op, stream);
    if (status != STF_OK)
        return status;
    stfi_timing_stamp(&spread->timing, lane, stream, number, true);

    struct stfi_mark mark = {0};
    status = stfi_lane_mark(spread->lanes, lane, &mark);
    *done = (struct stfi_moment){0}; /* the mark follows all that it held */
    stfi_moment_add(done, mark);
    return blame(spread, op, status == STF_OK ? note_writes(spread, op) : status);
}

stf_status stfi_spread_issue(struct stfi_spread_issuer *spread, uint32_t op,
                             const struct stfi_moment *after, struct stfi_moment *done) {
    const struct stfi_op *issued = &job_of(spread)->plan->schedule.ops[op];
    *done = *after;
    if (issued->kind == STFI_FETCH_BLOCK || issued->kind == STFI_FETCH_WALK)
        return blame(spread, issued, fetch(spread, issued, after, done));
    return issued->kind == STFI_NOTHING ? STF_OK : issue_task(spread, op, after, done);
}

stf_status stfi_spread_issue_marker(struct stfi_spread_issuer *spread, uint32_t *op) {
    const struct stfi_op *marker = &job_of(spread)->plan->schedule.ops[*op];
    const struct stfi_moment after = {0};
    struct stfi_moment ready = {0};
    stf_status status = stfi_lanes_fork(spread->lanes);
    if (status == STF_OK)
        status = prepare(spread, marker, &after, &ready);
    status = blame(spread, marker, stfi_lanes_join(spread->lanes, status));
    if (status == STF_OK)
        status = stfi_issue_marker(&spread->issuer, op);
    return status == STF_OK ? blame(spread, marker, note_writes(spread, marker)) : status;
}
