#include "lib/api/context.h"

#include "lib/base/process.h"

#include <stdlib.h>

struct thread {
    pthread_t id;
    uint64_t serial; /* a new thread may get the id of one that has ended */
    bool has_pending_tasks;
    struct stfi_error owed;
    struct stfi_thread_notes notes;
    struct thread *next;
};

struct stfi_threads {
    struct stfi_lock lock; /* recursive */
    unsigned depth;        /* of the calls in this turn */
    bool lingers;          /* the lock is held once more, between calls */
    uint32_t task_count;   /* when the turn began, or the epoch did */
    struct thread *current;
    struct thread *first;

    /* Stands in for any thread that there is no memory for. Its serial is that of the first such
     * thread, which takes over its places and what it is owed once there is memory. */
    struct thread spare;
};

stf_status stfi_threads_create(struct stfi_threads **threads, struct stfi_error *error) {
    struct stfi_threads *made = calloc(1, sizeof *made);
    pthread_mutexattr_t attributes;
    bool ok = made && pthread_mutexattr_init(&attributes) == 0;
    if (ok) {
        ok = pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE) == 0 &&
             pthread_mutex_init(&made->lock.mutex, &attributes) == 0;
        (void)pthread_mutexattr_destroy(&attributes);
    }
    if (!ok) {
        free(made);
        return stfi_fail_host_memory(error, "a context's lock");
    }
    made->first = made->current = &made->spare;
    *threads = made;
    return STF_OK;
}

/* None of the calls on the lock can fail, as it is used here. */
void stfi_threads_destroy(struct stfi_threads *threads) {
    if (!threads)
        return;
    for (unsigned held = threads->depth + threads->lingers; held > 0; held--)
        stfi_lock_release(&threads->lock);
    (void)pthread_mutex_destroy(&threads->lock.mutex);
    while (threads->first != &threads->spare) {
        struct thread *thread = threads->first;
        threads->first = thread->next;
        free(thread);
    }
    free(threads);
}

static struct thread *find_caller(struct stfi_threads *threads) {
    const uint64_t serial = stfi_thread_serial();
    const pthread_t id = pthread_self();
    struct thread *thread = threads->first;
    while (thread != &threads->spare && !pthread_equal(thread->id, id))
        thread = thread->next;
    if (thread != &threads->spare) {
        if (thread->serial != serial)
            *thread = (struct thread){.id = id, .serial = serial, .next = thread->next};
        return thread;
    }
    struct thread *spare = &threads->spare;
    thread = calloc(1, sizeof *thread);
    if (!thread) {
        spare->serial = spare->serial != 0 ? spare->serial : serial;
        return spare;
    }
    if (spare->serial == serial) {
        *thread = *spare;
        *spare = (struct thread){0};
    }
    thread->id = id;
    thread->serial = serial;
    thread->next = threads->first;
    return threads->first = thread;
}

bool stfi_threads_are_lost(struct stfi_threads *threads) {
    return stfi_lock_is_lost(&threads->lock);
}

bool stfi_turn_begin(const stf_context *ctx) {
    struct stfi_threads *threads = ctx->threads;
    if (!stfi_lock_take(&threads->lock))
        return false;
    if (threads->depth++ != 0)
        return true;
    threads->current = find_caller(threads);
    threads->task_count = ctx->recorder.epoch.task_count;
    return true;
}

void stfi_turn_end(const stf_context *ctx) {
    struct stfi_threads *threads = ctx->threads;
    const struct stfi_recorder *recorder = &ctx->recorder;
    const bool lingered = threads->lingers;
    if (--threads->depth == 0) {
        threads->current->has_pending_tasks |= recorder->epoch.task_count > threads->task_count;
        threads->lingers = stfi_recorder_is_mid_statement(recorder);
    }
    /* Read first: after the last unlock, the next thread may be changing them. */
    for (int unlocks = 1 + lingered - threads->lingers; unlocks > 0; unlocks--)
        stfi_lock_release(&threads->lock);
}

struct stfi_thread_notes *stfi_threads_notes(struct stfi_threads *threads) {
    return &threads->current->notes;
}

void stfi_threads_note_refusal(struct stfi_threads *threads) {
    threads->current->has_pending_tasks = true;
}

void stfi_threads_end_epoch(struct stfi_threads *threads, const struct stfi_error *failure) {
    threads->task_count = 0;
    for (struct thread *thread = threads->first; thread; thread = thread->next) {
        if (failure && thread->has_pending_tasks && thread != threads->current &&
            thread->owed.status == STF_OK)
            thread->owed = *failure;
        thread->has_pending_tasks = false;
    }
}

stf_status stfi_threads_take_failure(struct stfi_threads *threads, struct stfi_error *error) {
    struct stfi_error *owed = &threads->current->owed;
    if (owed->status == STF_OK)
        return STF_OK;
    *error = *owed;
    owed->status = STF_OK;
    stfi_error_prefix(error, "this thread's tasks were in an epoch that failed");
    return error->status;
}
