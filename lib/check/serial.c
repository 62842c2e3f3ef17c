#include "lib/check/serial.h"

#include "lib/base/hash.h"
#include "lib/check/contents.h"
#include "lib/check/dry_run.h"
#include "lib/exec/gpu.h"
#include "lib/exec/walker.h"
#include "lib/ir/frame.h"
#include "lib/loop/host.h"
#include "lib/trace/file.h"
#include "lib/trace/run.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One task, just before or after it runs. */
struct check {
    const struct stfi_run *run;
    const struct stfi_walker *walker;
    const struct stfi_op *op;
    const struct stfi_operand *operands;
};

/* Whether the argument is a datum with elements, in a mode that has one of these bits. A task
 * that is empty brings no data to the window. */
static inline bool uses(const struct check *check, uint32_t arg, unsigned modes) {
    const struct stfi_operand operand = check->operands[arg];
    return (operand.mode & modes) && stfi_run_datum(check->run, operand.datum)->layout.span != 0 &&
           !(check->op->empty && check->run->job->plan->data[operand.datum].spills);
}

/* The copy that the task works on. */
static inline struct stfi_contents contents_of(const struct check *check, uint32_t arg) {
    const uint32_t datum = check->operands[arg].datum;
    const enum stfi_place place = stfi_accesses(check->walker->bound.job->plan, check->op)->place;
    return (struct stfi_contents){stfi_job_address(check->walker->bound, check->op, datum, place),
                                  place, &stfi_run_datum(check->run, datum)->layout};
}

struct operand_name {
    char text[800];
};

/* "task 2 'halo' (heat.c:52), iteration 3, argument 1, data 'u' (heat.c:20)". */
static struct operand_name name_operand(const struct check *check, uint32_t arg) {
    char iterations[160] = "";
    for (uint32_t d = 0; d < check->walker->depth; d++) {
        const size_t length = strlen(iterations);
        (void)snprintf(iterations + length, sizeof iterations - length, "%s%" PRId64,
                       d == 0 ? ", iteration " : "/", check->walker->iterations[d]);
    }
    const uint32_t datum = check->operands[arg].datum;
    const struct stfi_datum *whole = stfi_run_whole(check->run, datum);
    struct operand_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%s, argument %u, %s%s",
                   stfi_job_task_name(check->run->job, check->op->task).text, iterations, arg + 1,
                   whole == stfi_run_datum(check->run, datum) ? "" : "a tile of ",
                   stfi_datum_name(whole).text);
    return name;
}

/* Catching a task that changes what it declared only to read. */

static bool must_stay(const struct check *check, uint32_t arg) {
    return uses(check, arg, STFI_READS) && !uses(check, arg, STFI_WRITES) &&
           !stfi_kind_is_transfer(check->op->kind);
}

/* An element of an input may change if it also lies in an output of the task. */
static bool is_in_output(const struct check *check, struct stfi_contents input, size_t element) {
    const size_t size = input.layout->element_size;
    const struct stfi_layout one = {.span = size, .element_size = size, .extent = {1, 1, 1, 1}};
    const uintptr_t address = (uintptr_t)input.memory + stfi_layout_offset(input.layout, element);
    for (uint32_t arg = 0; arg < check->op->operand_count; arg++) {
        if (!uses(check, arg, STFI_WRITES))
            continue;
        const struct stfi_contents output = contents_of(check, arg);
        if (stfi_layouts_overlap(address, &one, (uintptr_t)output.memory, output.layout))
            return true;
    }
    return false;
}

/* Before the task: replaces `kept` with its inputs. */
static stf_status inputs_keep(struct stfi_backend *backend, const struct check *check,
                              struct stfi_buffer *kept) {
    stf_status status = STF_OK;
    kept->size = 0;
    for (uint32_t arg = 0; arg < check->op->operand_count && status == STF_OK; arg++)
        if (must_stay(check, arg))
            status = stfi_contents_read(backend, contents_of(check, arg), kept);
    return status;
}

static void blame(const struct check *check, uint32_t arg, const unsigned char *before,
                  const unsigned char *after, struct stfi_error *finding) {
    const struct stfi_contents input = contents_of(check, arg);
    const size_t size = input.layout->element_size;
    const size_t count = stfi_layout_bytes(input.layout) / size;
    for (size_t i = 0; i < count && finding->status == STF_OK; i++)
        if (memcmp(before + i * size, after + i * size, size) != 0 &&
            !is_in_output(check, input, i))
            stfi_error_set(finding, STF_ERROR_UNDECLARED_WRITE,
                           "%s: it is declared read-only, but the task changed element %zu",
                           name_operand(check, arg).text, i);
}

/* After it: sets `finding`, unless that is set, if an input differs. The status is that of looking.
 */
static stf_status inputs_compare(struct stfi_backend *backend, const struct check *check,
                                 struct stfi_buffer *kept, struct stfi_error *finding) {
    const size_t end = kept->size;
    size_t start = 0;
    for (uint32_t arg = 0; arg < check->op->operand_count && finding->status == STF_OK; arg++) {
        if (!must_stay(check, arg))
            continue;
        const stf_status status = stfi_contents_read(backend, contents_of(check, arg), kept);
        if (status != STF_OK)
            return status;
        const unsigned char *bytes = kept->bytes;
        if (memcmp(bytes + start, bytes + end, kept->size - end) != 0)
            blame(check, arg, bytes + start, bytes + end, finding);
        start += kept->size - end;
        kept->size = end;
    }
    return STF_OK;
}

/* Listing what a task wrote, in a form that depends on neither addresses nor the back end. */

enum { BYTES_PER_LINE = 32 };

/* Each element is one little-endian number, so that an integer reads as itself. */
static void write_elements(struct stfi_file *file, const struct stfi_buffer *elements,
                           size_t size) {
    const unsigned char *bytes = elements->bytes;
    const size_t count = elements->size / size;
    const size_t per_line = size < BYTES_PER_LINE ? BYTES_PER_LINE / size : 1;
    for (size_t i = 0; i < count; i++) {
        if (i % per_line == 0)
            stfi_file_print(file, "%10zu:", i);
        stfi_file_write(file, " ", 1);
        for (size_t b = size; b-- > 0;)
            stfi_file_print(file, "%02x", bytes[i * size + b]);
        if ((i + 1) % per_line == 0 || i + 1 == count)
            stfi_file_write(file, "\n", 1);
    }
}

static bool is_listed(const struct check *check, uint32_t arg) {
    const uint32_t datum = check->operands[arg].datum;
    return uses(check, arg, STFI_WRITES) && !stfi_run_datum(check->run, datum)->unlisted &&
           !stfi_run_whole(check->run, datum)->unlisted;
}

/* After the task. `elements` is working space. */
static stf_status outputs_write(struct stfi_file *file, bool dump, struct stfi_backend *backend,
                                const struct check *check, struct stfi_buffer *elements) {
    for (uint32_t arg = 0; arg < check->op->operand_count; arg++) {
        if (!is_listed(check, arg))
            continue;
        const struct stfi_contents contents = contents_of(check, arg);
        elements->size = 0;
        const stf_status status = stfi_contents_read(backend, contents, elements);
        if (status != STF_OK)
            return status;
        stfi_file_print(file, "%016" PRIx64 " epoch %" PRIu64 ", ",
                        stfi_hash_bytes(elements->bytes, elements->size), check->run->number);
        stfi_write_escaped(file, STFI_IN_LINE, name_operand(check, arg).text);
        stfi_file_write(file, "\n", 1);
        if (dump)
            write_elements(file, elements, contents.layout->element_size);
    }
    return STF_OK;
}

struct serial {
    struct stfi_walker walker;
    struct stfi_backend *backend;
    const struct stfi_run *run;
    struct stfi_checks checks;
    uint8_t *touched; /* by datum: places */
    struct stfi_buffer elements;
    struct stfi_buffer values; /* those of a loop that is being checked, at their usual offset */
};

/* Memory that nothing has written holds whatever was there, which would differ between runs in the
 * checksum of a datum that is written in part. A temporary's bytes are its own only from its first
 * use, so this waits for that. A datum that spills is zeroed on the host, before its first load. */
static stf_status zero_if_fresh(struct serial *s, const struct stfi_op *op, uint32_t datum,
                                enum stfi_place place) {
    const uint32_t number = s->run->job->plan->data[datum].whole;
    const struct stfi_datum *whole = stfi_run_datum(s->run, number);
    if (op->spill_move != 0)
        place = STFI_HOST;
    else if (s->run->job->plan->data[number].spills && (place == STFI_DEVICE || op->empty))
        return STF_OK;
    if (whole->memory != STFI_MEMORY_OWNED || whole->valid != 0 || whole->layout.span == 0 ||
        (s->touched[number] & STFI_AT(place)))
        return STF_OK;
    s->touched[number] |= whole->unified ? STFI_AT_BOTH : STFI_AT(place);
    void *memory = op->spill_move != 0 ? stfi_job_spill_home(s->run->job, op)
                                       : stfi_job_address(s->walker.bound, op, number, place);
    return memory ? stfi_contents_zero(s->backend,
                                       (struct stfi_contents){memory, place, &whole->layout})
                  : STF_OK;
}

static stf_status zero_fresh_data(struct serial *s, const struct stfi_op *op) {
    const struct stfi_dag *plan = s->run->job->plan;
    const struct stfi_access *accesses = plan->accesses + op->first_access;
    stf_status status = STF_OK;
    for (const struct stfi_access *a = accesses; a < accesses + op->access_count; a++)
        for (unsigned place = 0; place < STFI_PLACES && status == STF_OK; place++)
            if (a->datum < plan->datum_count && (a->place == place || a->mode == STFI_FETCHES))
                status = zero_if_fresh(s, op, a->datum, place);
    return status;
}

static stf_status run_job_op(struct serial *s, const struct stfi_job *job, uint32_t op) {
    s->walker.started = true;
    const struct stfi_bound_job bound = {job, s->walker.bound.arena};
    const stf_status status = s->backend->ops->run_op(s->backend, bound, op);
    return status == STF_OK ? s->backend->ops->wait(s->backend) : status;
}

static stf_status run_op(struct serial *s, uint32_t op) {
    return run_job_op(s, s->walker.bound.job, op);
}

static bool is_host_loop(const struct stfi_job *job, const struct stfi_op *op) {
    return op->kind == STFI_HOST_CALL && stfi_job_call(job, op)->function.host == stfi_loop_on_host;
}

static void find_loop_data(const struct check *check, struct stfi_loop_check *loop) {
    for (uint32_t arg = 0; arg < loop->description->loop->source.param_count; arg++) {
        if (check->operands[arg].mode == 0)
            continue;
        loop->data[arg] = stfi_run_datum(check->run, check->operands[arg].datum);
        loop->wholes[arg] = stfi_run_whole(check->run, check->operands[arg].datum);
    }
}

/* The status is that of looking. */
static stf_status note_finding(struct serial *s, const struct check *check,
                               const struct stfi_loop_check *loop) {
    if (loop->lacked_memory)
        return stfi_fail_host_memory(s->backend->error, "checking");
    if (loop->finding.status != STF_OK && s->checks.finding->status == STF_OK)
        stfi_error_set(s->checks.finding, loop->finding.status, "%s: %s",
                       name_operand(check, loop->param).text, loop->finding.message);
    return STF_OK;
}

/* The back end runs the task as usual, but from a copy of its values that names the checker. */
static stf_status run_host_loop(struct serial *s, const struct check *check, uint32_t number) {
    struct stfi_job job = *s->walker.bound.job;
    struct stfi_params params = stfi_job_params(&job, check->op);
    while (stfi_params_next(&params)) /* to the frame, which is the last */
        continue;
    const size_t start = check->op->value_start;
    const size_t end = start + check->op->value_size;
    if (!stfi_buffer_reserve(&s->values, end))
        return stfi_fail_host_memory(s->backend->error, "checking");
    unsigned char *values = s->values.bytes;
    memcpy(values + start, job.values + start, end - start);
    struct stfi_frame_head *head =
        (void *)(values + ((const unsigned char *)params.value - job.values));
    struct stfi_loop_check loop = {.description = head->with.description};
    find_loop_data(check, &loop);
    head->with.counters = &loop;
    ((struct stfi_call *)(void *)(values + start))->function.host = stfi_check_loop_on_host;
    job.values = values;

    const stf_status status = run_job_op(s, &job, number);
    return status == STF_OK ? note_finding(s, check, &loop) : status;
}

static stf_status run_device_loop(struct serial *s, const struct check *check, uint32_t number) {
    struct stfi_loop_check loop = {.description = check->op->loop->description};
    find_loop_data(check, &loop);
    stf_status status = stfi_dry_run(s->backend, s->walker.bound, check->op, &loop);
    const bool replaces_kernel = loop.finding.status != STF_OK;
    s->walker.started |= replaces_kernel;
    if (status == STF_OK)
        status = note_finding(s, check, &loop);
    return status == STF_OK && !replaces_kernel ? run_op(s, number) : status;
}

static stf_status run_task(struct serial *s, const struct check *check, uint32_t number) {
    if (is_host_loop(s->run->job, check->op))
        return run_host_loop(s, check, number);
    if (stfi_has_dry_run(s->run->job, check->op))
        return run_device_loop(s, check, number);
    return run_op(s, number);
}

static stf_status check_task(struct serial *s, const struct stfi_op *op, uint32_t number) {
    const struct check check = {s->run, &s->walker, op, stfi_operands(s->run->job->plan, op)};
    stf_status status = inputs_keep(s->backend, &check, &s->elements);
    if (status == STF_OK && op->kind != STFI_NOTHING)
        status = run_task(s, &check, number);
    if (status == STF_OK)
        status = inputs_compare(s->backend, &check, &s->elements, s->checks.finding);
    if (status == STF_OK && s->checks.outputs)
        status = outputs_write(s->checks.outputs, s->checks.dump, s->backend, &check, &s->elements);
    if (status == STF_ERROR_DEVICE_FAULT)
        return stfi_job_blame(s->run->job, op, status, s->backend->error);
    return status;
}

static stf_status run_stretch(struct stfi_walker *walker, uint32_t first, uint32_t end) {
    struct serial *s = (struct serial *)walker;
    stf_status status = s->backend->ops->wait(s->backend);
    for (uint32_t number = first; number < end && status == STF_OK; number++) {
        const struct stfi_op *op = &s->run->job->plan->ops[number];
        if (stfi_op_joins(op) || stfi_kind_is_arena(op->kind))
            continue;
        status = zero_fresh_data(s, op);
        if (status == STF_OK)
            status = stfi_kind_is_fetch(op->kind) ? run_op(s, number) : check_task(s, op, number);
    }
    return status;
}

static stf_status at_marker(struct stfi_walker *walker, const struct stfi_op *marker, bool after) {
    return after ? STF_OK : zero_fresh_data((struct serial *)walker, marker);
}

static stf_status run_in_arena(struct serial *s, size_t size) {
    struct stfi_backend *backend = s->backend;
    void *arena = NULL;
    stf_status status = backend->ops->allocate(backend, STFI_DEVICE, size, false, &arena);
    if (status != STF_OK) {
        stfi_error_prefix(backend->error, "for temporaries");
        return status;
    }
    s->walker.bound.arena = arena;
    status = stfi_walk_plan(&s->walker);
    const struct stfi_error first = *backend->error;
    const stf_status released = backend->ops->release(backend, STFI_DEVICE, size, arena);
    if (status != STF_OK)
        *backend->error = first;
    return status != STF_OK ? status : released;
}

stf_status stfi_serial_launch(struct stfi_backend *backend, const struct stfi_run *run,
                              struct stfi_job *job, struct stfi_checks checks) {
    const stf_status refusal = stfi_has_gpu(backend) ? stfi_gpu_check_job(backend, job) : STF_OK;
    if (refusal != STF_OK)
        return refusal;
    struct serial s = {.walker = {.backend = backend,
                                  .bound.job = job,
                                  .run_stretch = run_stretch,
                                  .at_marker = at_marker},
                       .backend = backend,
                       .run = run,
                       .checks = checks};
    s.touched = calloc((size_t)job->plan->datum_count + 1, sizeof *s.touched);
    if (!s.touched)
        return stfi_fail_host_memory(backend->error, "checking");
    const size_t arena_size = job->plan->arena_size;
    const stf_status status =
        arena_size != 0 ? run_in_arena(&s, arena_size) : stfi_walk_plan(&s.walker);
    job->ran_in_part = status != STF_OK && s.walker.started;
    free(s.touched);
    stfi_buffer_free(&s.elements);
    stfi_buffer_free(&s.values);
    return status;
}
