#include "lib/watch/serial.h"

#include "lib/watch/inputs.h"
#include "lib/watch/outputs.h"

#include <stdlib.h>

struct serial {
    struct stfi_backend *backend;
    const struct stfi_run *run;
    struct stfi_checks checks;
    struct stfi_placed_job placed;
    struct stfi_driver driver;
    uint8_t *touched; /* by datum: places */
    struct stfi_buffer elements;
    bool started;
};

/* Memory that nothing has written holds whatever was there, which would differ between runs in the
 * checksum of a datum that is written in part. A temporary's bytes are its own only from its first
 * use, so this waits for that. */
static stf_status zero_if_fresh(struct serial *s, uint32_t datum, enum stfi_place place) {
    const uint32_t number = stfi_key_whole(s->run->recorded, datum);
    const struct stfi_datum *whole = stfi_run_datum(s->run, number);
    if (whole->memory != STFI_MEMORY_OWNED || whole->valid != 0 || whole->layout.span == 0 ||
        (s->touched[number] & STFI_AT(place)))
        return STF_OK;
    s->touched[number] |= whole->unified ? STFI_AT_BOTH : STFI_AT(place);
    void *memory = stfi_job_address(s->placed, number, place);
    return memory ? stfi_contents_zero(s->backend,
                                       (struct stfi_contents){memory, place, &whole->layout})
                  : STF_OK;
}

static stf_status zero_fresh_data(struct serial *s, const struct stfi_op *op) {
    const struct stfi_schedule *schedule = &s->run->job->plan->schedule;
    const struct stfi_access *accesses = schedule->accesses + op->first_access;
    stf_status status = STF_OK;
    for (const struct stfi_access *a = accesses; a < accesses + op->access_count; a++)
        for (unsigned place = 0; place < STFI_PLACES && status == STF_OK; place++)
            if (a->datum < schedule->datum_count && (a->place == place || a->mode == STFI_FETCHES))
                status = zero_if_fresh(s, a->datum, place);
    return status;
}

static stf_status run_op(struct serial *s, uint32_t op) {
    s->started = true;
    const stf_status status = s->backend->ops->run_op(s->backend, s->placed, op);
    return status == STF_OK ? s->backend->ops->wait(s->backend) : status;
}

static stf_status take_turn(struct serial *s, const struct stfi_op *op, uint32_t number) {
    const struct stfi_turn turn = {s->run, s->placed, &s->driver, op->task,
                                   stfi_key_task(s->run->recorded, op->task_start)};
    stf_status status = stfi_inputs_keep(s->backend, &turn, &s->elements);
    if (status == STF_OK && op->kind != STFI_NOTHING)
        status = run_op(s, number);
    if (status == STF_OK)
        status = stfi_inputs_compare(s->backend, &turn, &s->elements, s->checks.finding);
    if (status == STF_OK && s->checks.outputs)
        status =
            stfi_outputs_write(s->checks.outputs, s->checks.dump, s->backend, &turn, &s->elements);
    if (status == STF_ERROR_DEVICE_FAULT)
        stfi_error_prefix(s->backend->error, "%s", stfi_job_task_name(s->run->job, op->task).text);
    return status;
}

static stf_status step(struct serial *s, uint32_t *next) {
    const uint32_t number = (*next)++;
    const struct stfi_op *op = &s->run->job->plan->schedule.ops[number];
    if (stfi_op_joins(op) || stfi_kind_is_arena(op->kind))
        return STF_OK;
    stf_status status = zero_fresh_data(s, op);
    if (status != STF_OK)
        return status;
    if (!stfi_kind_marks(op->kind))
        return stfi_op_fetches(op) ? run_op(s, number) : take_turn(s, op, number);
    *next = number;
    s->started = true;
    status = stfi_drive(&s->driver, s->backend, s->placed, next);
    return status == STF_OK ? s->backend->ops->wait(s->backend) : status;
}

static stf_status run_all(struct serial *s) {
    stf_status status = s->backend->ops->wait(s->backend);
    for (uint32_t next = 0; next < s->run->job->plan->schedule.op_count && status == STF_OK;)
        status = step(s, &next);
    return status;
}

static stf_status run_in_arena(struct serial *s, size_t size) {
    struct stfi_backend *backend = s->backend;
    void *arena = NULL;
    stf_status status = backend->ops->allocate(backend, STFI_DEVICE, size, false, &arena);
    if (status != STF_OK) {
        stfi_error_prefix(backend->error, "for temporaries");
        return status;
    }
    s->placed.arena = arena;
    status = run_all(s);
    const struct stfi_error first = *backend->error;
    const stf_status released = backend->ops->release(backend, STFI_DEVICE, size, arena);
    if (status != STF_OK)
        *backend->error = first;
    return status != STF_OK ? status : released;
}

stf_status stfi_serial_launch(struct stfi_backend *backend, const struct stfi_run *run,
                              struct stfi_job *job, struct stfi_checks checks) {
    const stf_status refusal =
        backend->ops->check_job ? backend->ops->check_job(backend, job) : STF_OK;
    if (refusal != STF_OK)
        return refusal;
    struct serial s = {.backend = backend, .run = run, .checks = checks, .placed.job = job};
    s.touched = calloc((size_t)job->plan->schedule.datum_count + 1, sizeof *s.touched);
    if (!s.touched)
        return stfi_fail_host_memory(backend->error, "checking");
    const size_t arena_size = job->plan->arena.size;
    const stf_status status = arena_size != 0 ? run_in_arena(&s, arena_size) : run_all(&s);
    job->ran_in_part = status != STF_OK && s.started;
    free(s.touched);
    stfi_buffer_free(&s.elements);
    return status;
}
