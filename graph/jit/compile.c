#define _GNU_SOURCE /* sched_getaffinity */

#include "graph/jit/compile.h"

#include "graph/jit/programs.h"
#include "lib/base/process.h"
#include "lib/base/size.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* NVRTC's front end runs on one thread at a time, and takes about as long for a translation unit as
 * the rest does for a kernel. So n kernels are done soonest in about the root of n units, and
 * checks in one. A long kernel counts as several. The first units have longer to run, and take a
 * share of all that is left. */
enum { MOST_THREADS = 16, MOST_IN_UNIT = 256, SHARES = 5, LARGE_UNIT = 8, LONG_KERNEL = 8 };

struct request {
    struct stfi_program *program;
    struct stfi_compiled *compiled;
    bool is_lacking; /* and in no unit yet */
    bool has_failed_alone;
};

struct batch {
    struct request *requests;
    size_t count;
    size_t lacking; /* how many of them are */
    size_t threads;
    size_t least_unit;
    pthread_mutex_t mutex; /* for taking units */
    size_t first_lacking;
};

static size_t count_cores(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return MOST_THREADS; /* there are too many for the set */
    return stfi_smaller((size_t)CPU_COUNT(&cores), MOST_THREADS);
}

static bool may_share_unit(struct request *const *unit, size_t size, const struct request *other) {
    for (size_t i = 0; i < size; i++)
        if (unit[i]->program->alone || other->program->alone ||
            (unit[i]->program->calls_subroutine && other->program->calls_subroutine) ||
            memcmp(&unit[i]->compiled->options, &other->compiled->options,
                   sizeof other->compiled->options) != 0 ||
            strcmp(unit[i]->program->kernel, other->program->kernel) == 0)
            return false;
    return true;
}

/* Locks what it takes. It leaves out what another thread is compiling, or has compiled since. */
static void take(struct batch *batch, struct request *request, struct request **unit,
                 size_t *size) {
    if (!request->is_lacking || !may_share_unit(unit, *size, request))
        return;
    request->is_lacking = false;
    batch->lacking--;
    if (!stfi_lock_try(&request->compiled->lock))
        return;
    if (request->compiled->is_done)
        stfi_lock_release(&request->compiled->lock);
    else
        unit[(*size)++] = request;
}

/* A unit can hold only one kernel that calls a subroutine, so it starts with one of those. */
static size_t take_unit(struct batch *batch, struct request **unit) {
    size_t size = 0;
    (void)pthread_mutex_lock(&batch->mutex);
    while (batch->first_lacking < batch->count && !batch->requests[batch->first_lacking].is_lacking)
        batch->first_lacking++;
    const size_t share = batch->lacking / stfi_smaller(batch->threads, SHARES);
    const size_t most = stfi_smaller(stfi_larger(share, batch->least_unit), MOST_IN_UNIT);
    for (size_t i = batch->first_lacking; i < batch->count && size == 0; i++)
        if (batch->requests[i].program->calls_subroutine)
            take(batch, &batch->requests[i], unit, &size);
    for (size_t i = batch->first_lacking; i < batch->count && size < most; i++)
        take(batch, &batch->requests[i], unit, &size);
    (void)pthread_mutex_unlock(&batch->mutex);
    return size;
}

/* Whatever fails here is tried again by the calling thread, which can report it. */
static void *work(void *user) {
    struct request *unit[MOST_IN_UNIT];
    struct stfi_compiled *programs[MOST_IN_UNIT];
    for (size_t size = 0; (size = take_unit(user, unit)) != 0;) {
        struct stfi_error ignored;
        for (size_t i = 0; i < size; i++)
            programs[i] = unit[i]->compiled;
        unit[0]->has_failed_alone =
            stfi_compiled_make(programs, size, &ignored) == STF_ERROR_COMPILE && size == 1;
        for (size_t i = 0; i < size; i++)
            stfi_lock_release(&programs[i]->lock);
    }
    return NULL;
}

/* Kernels that cannot share a unit pay for the front end in any case, so each gets a thread. */
static size_t count_threads(const struct batch *batch, size_t cores) {
    size_t kernels = 0;
    size_t apart = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct stfi_program *program = batch->requests[i].program;
        if (!batch->requests[i].is_lacking)
            continue;
        kernels += program->is_long ? LONG_KERNEL : 1;
        apart += program->alone || program->calls_subroutine;
    }
    size_t count = 1;
    while (count < stfi_smaller(cores, batch->lacking) &&
           (count * count < kernels || count < apart))
        count++;
    return count;
}

/* The threads last only for the call, and take none of the program's signals. */
static void work_on_threads(struct batch *batch, size_t cores) {
    const size_t count = count_threads(batch, cores);
    batch->least_unit = stfi_smaller(stfi_divide_up(batch->lacking, count), LARGE_UNIT);
    batch->threads = count;
    pthread_t threads[MOST_THREADS];
    size_t started = 0;
    while (started + 1 < count && stfi_thread_start(&threads[started], work, batch))
        started++;
    (void)work(batch);
    while (started != 0)
        (void)pthread_join(threads[--started], NULL); /* fails only for a thread that is not one */
}

/* Does not wait for a thread that is compiling it. */
static bool is_at_hand(struct stfi_compiled *compiled) {
    if (!stfi_lock_try(&compiled->lock))
        return false;
    if (!compiled->is_done)
        stfi_compiled_recall(compiled);
    const bool is_done = compiled->is_done;
    stfi_lock_release(&compiled->lock);
    return is_done;
}

/* With `kernel`, also loads it. */
static stf_status finish(struct stfi_compiled *compiled, const void **kernel,
                         struct stfi_error *error) {
    if (!stfi_lock_take(&compiled->lock))
        return stfi_fail(error, STF_ERROR_COMPILE, STFI_FORKED_WHILE_COMPILING);
    stf_status status = compiled->is_done ? STF_OK : stfi_compiled_make(&compiled, 1, error);
    if (status == STF_OK && kernel) {
        status = stfi_compiled_load(compiled, error);
        *kernel = compiled->kernel;
    }
    stfi_lock_release(&compiled->lock);
    return status;
}

static stf_status conclude(const struct request *request, struct stfi_error *error) {
    struct stfi_program *program = request->program;
    if (program->optional && request->compiled->options.syntax_only)
        return STF_OK;
    const stf_status status = program->optional && request->has_failed_alone
                                  ? STF_ERROR_COMPILE
                                  : finish(request->compiled, NULL, error);
    program->failed = status == STF_ERROR_COMPILE;
    if (status == STF_OK) {
        program->facts = request->compiled->facts;
        program->from_disk = request->compiled->from_disk;
    }
    return program->failed && program->optional ? STF_OK : status;
}

static stf_status compile_all(struct stfi_program *const *programs, size_t count, int capability,
                              bool syntax_only, struct stfi_error *error) {
    struct batch batch = {.requests = calloc(count, sizeof *batch.requests),
                          .mutex = PTHREAD_MUTEX_INITIALIZER};
    stf_status status = batch.requests ? STF_OK : stfi_fail_host_memory(error, "a compiled loop");
    const size_t cores = syntax_only ? 1 : count_cores();
    for (size_t i = 0; i < count && status == STF_OK; i++) {
        struct request *request = &batch.requests[batch.count];
        request->program = programs[i];
        status =
            stfi_compiled_join(programs[i], capability, syntax_only, &request->compiled, error);
        batch.count += status == STF_OK;
        batch.lacking += request->is_lacking = status == STF_OK && !is_at_hand(request->compiled);
    }
    if (status == STF_OK && batch.lacking > 1)
        work_on_threads(&batch, cores);
    for (size_t i = 0; i < batch.count; i++) {
        status = status == STF_OK ? conclude(&batch.requests[i], error) : status;
        stfi_compiled_leave(batch.requests[i].compiled);
    }
    (void)pthread_mutex_destroy(&batch.mutex);
    free(batch.requests);
    return status;
}

stf_status stfi_cuda_compile(struct stfi_program *const *programs, size_t count, int capability,
                             struct stfi_error *error) {
    return compile_all(programs, count, capability, false, error);
}

stf_status stfi_cuda_check_syntax(struct stfi_program *const *programs, size_t count,
                                  int capability, struct stfi_error *error) {
    return compile_all(programs, count, capability, true, error);
}

bool stfi_cuda_knows_syntax(const struct stfi_program *program, int capability) {
    struct stfi_compiled *compiled = NULL;
    struct stfi_error ignored; /* checking meets it again */
    if (stfi_compiled_join(program, capability, true, &compiled, &ignored) != STF_OK)
        return false;
    const bool knows = is_at_hand(compiled);
    stfi_compiled_leave(compiled);
    return knows;
}

stf_status stfi_program_load(const struct stfi_program *program, int capability,
                             const void **kernel, struct stfi_error *error) {
    struct stfi_compiled *compiled = NULL;
    stf_status status = stfi_compiled_join(program, capability, false, &compiled, error);
    if (status != STF_OK)
        return status;
    (void)is_at_hand(compiled);
    status = finish(compiled, kernel, error);
    stfi_compiled_leave(compiled);
    return status;
}
