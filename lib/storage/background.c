#include "lib/storage/background.h"

#include <stdlib.h>

struct list {
    struct stfi_errand *first;
    struct stfi_errand *last;
};

struct stfi_background {
    struct stfi_storage *storage;
    struct stfi_background_load load;
    struct list pending;
    uint64_t expected; /* arrivals */
    pthread_t thread;

    struct stfi_monitor monitor; /* for the rest */
    struct list launched;
    struct stfi_errand *next_to_run;
    uint64_t arrived;
    uint64_t finished; /* a serial number */
    bool stops;        /* no more will arrive */
};

static void append(struct list *list, struct stfi_errand *errand) {
    errand->next = NULL;
    *(list->first ? &list->last->next : &list->first) = errand;
    list->last = errand;
}

static struct stfi_errand *take_first(struct list *list) {
    struct stfi_errand *errand = list->first;
    list->first = errand->next;
    return errand;
}

/* The thread's side. */

static void run(struct stfi_backend *backend, const struct stfi_errand *errand, bool has_arrived) {
    int code = STFI_CALL_LACKS_DATA;
    if (has_arrived && errand->losses == stfi_gpu_losses(backend)) {
        stfi_callback_begin();
        code = stfi_host_function_call(errand->function,
                                       (stf_host_call){.args = errand->views,
                                                       .arg_count = errand->arg_count,
                                                       .label = errand->label});
        stfi_callback_end();
    }
    if (code != 0)
        stfi_host_failures_add(&backend->host_failures, &errand->name, code, NULL);
}

static void *serve(void *argument) {
    struct stfi_background *background = argument;
    stfi_monitor_enter(&background->monitor);
    while (background->next_to_run || !background->stops) {
        const struct stfi_errand *errand = background->next_to_run;
        if (!errand || (errand->arrival > background->arrived && !background->stops)) {
            stfi_monitor_wait(&background->monitor);
            continue;
        }
        const bool has_arrived = errand->arrival <= background->arrived;
        stfi_monitor_leave(&background->monitor);
        if (errand->arrival != 0) /* otherwise its launch has reported it */
            run(background->storage->backend, errand, has_arrived);
        stfi_monitor_enter(&background->monitor);
        background->finished = errand->serial;
        background->next_to_run = errand->next;
        stfi_monitor_wake_all(&background->monitor);
    }
    stfi_monitor_leave(&background->monitor);
    return NULL;
}

/* On a thread of CUDA's. */
static void note_arrival(void *argument) {
    struct stfi_background *background = argument;
    stfi_monitor_enter(&background->monitor);
    background->arrived++;
    stfi_monitor_wake_all(&background->monitor);
    stfi_monitor_leave(&background->monitor);
}

/* The context's side. */

stf_status stfi_background_create(struct stfi_storage *storage,
                                  struct stfi_background **background) {
    struct stfi_background *made = calloc(1, sizeof *made);
    if (made && stfi_monitor_init(&made->monitor)) {
        made->storage = storage;
        if (stfi_thread_start(&made->thread, serve, made)) {
            *background = made;
            return STF_OK;
        }
        stfi_monitor_destroy(&made->monitor);
    }
    free(made);
    return stfi_fail_host_memory(storage->backend->error, "the thread of background tasks");
}

void stfi_background_add(struct stfi_background *background, struct stfi_errand *errand) {
    append(&background->pending, errand);
    background->load.count++;
    background->load.bytes += errand->bytes;
    background->load.has_pending = true;
}

struct stfi_background_load stfi_background_load(const struct stfi_background *background) {
    return background ? background->load : (struct stfi_background_load){0};
}

static void free_errand(struct stfi_background *background, struct stfi_errand *errand) {
    struct stfi_storage *storage = background->storage;
    for (const struct stfi_errand_arg *arg = errand->args; arg < errand->args + errand->arg_count;
         arg++) {
        struct stfi_datum *snapshot = stfi_table_find(&storage->table, arg->snapshot);
        if (snapshot)
            stfi_storage_end_handle(storage, snapshot);
        if (arg->pinned) /* which cannot fail */
            (void)storage->backend->ops->release(storage->backend, STFI_HOST, arg->size,
                                                 arg->pinned);
    }
    stfi_timeline_give_event(storage, errand->event);
    background->load.count--;
    background->load.bytes -= errand->bytes;
    free(errand);
}

static stf_status queue_copies(struct stfi_storage *storage, struct stfi_errand *errand) {
    struct stfi_backend *backend = storage->backend;
    stf_status status = STF_OK;
    for (size_t i = 0; i < errand->arg_count && status == STF_OK; i++)
        if (errand->args[i].pinned)
            status = stfi_replicas_gather(
                storage, stfi_table_find(&storage->table, errand->args[i].snapshot));
    if (status == STF_OK)
        status = stfi_gpu_record_event(backend, STFI_MAIN_QUEUE, &errand->event);
    if (status == STF_OK)
        status = stfi_gpu_follow_event(backend, STFI_BACKGROUND_QUEUE, errand->event);
    for (size_t i = 0; i < errand->arg_count && status == STF_OK; i++) {
        const struct stfi_errand_arg *arg = &errand->args[i];
        if (!arg->pinned)
            continue;
        const struct stfi_move_request request = {
            .target = arg->pinned,
            .source = stfi_table_find(&storage->table, arg->snapshot)->copies[STFI_DEVICE],
            .traversal.run = arg->size};
        status = stfi_gpu_move(backend, STFI_BACKGROUND_QUEUE, &request);
    }
    return status;
}

static void launch(struct stfi_background *background, struct stfi_errand *errand) {
    struct stfi_storage *storage = background->storage;
    struct stfi_backend *backend = storage->backend;
    errand->serial = ++background->load.launched;
    errand->losses = storage->losses;
    errand->event = stfi_timeline_take_event(&storage->timeline);
    stf_status status = queue_copies(storage, errand);
    if (status == STF_OK)
        status = stfi_gpu_call(backend, STFI_BACKGROUND_QUEUE, note_arrival, background);
    if (status == STF_OK) {
        errand->arrival = ++background->expected;
        status = stfi_gpu_record_event(backend, STFI_BACKGROUND_QUEUE, &errand->event);
    }
    if (errand->arrival == 0)
        stfi_host_failures_add(&backend->host_failures, &errand->name, STFI_CALL_LACKS_DATA,
                               backend->error->message);
    /* No event then says when its memory is free. A fault shows in the next call. */
    if (status != STF_OK)
        (void)stfi_gpu_drain(backend, STFI_BACKGROUND_QUEUE);

    stfi_monitor_enter(&background->monitor);
    append(&background->launched, errand);
    background->next_to_run = background->next_to_run ? background->next_to_run : errand;
    stfi_monitor_wake_all(&background->monitor);
    stfi_monitor_leave(&background->monitor);
}

void stfi_background_end_epoch(struct stfi_background *background, bool has_run) {
    while (background->pending.first)
        (has_run ? launch : free_errand)(background, take_first(&background->pending));
    background->load.has_pending = false;
}

stf_status stfi_background_await(struct stfi_background *background, uint64_t serial, bool blocks,
                                 bool *done) {
    *done = true;
    if (!background)
        return STF_OK;

    /* After a fault nothing arrives, so CUDA is asked first. */
    stf_status status = STF_OK;
    for (const struct stfi_errand *errand = background->launched.first;
         errand && errand->serial <= serial && *done; errand = errand->next)
        if (errand->event)
            status =
                stfi_gpu_await_event(background->storage->backend, errand->event, blocks, done);
    if (status != STF_OK)
        return status;

    stfi_monitor_enter(&background->monitor);
    while (blocks && background->finished < serial)
        stfi_monitor_wait(&background->monitor);
    background->load.ended = background->finished;
    stfi_monitor_leave(&background->monitor);
    while (background->launched.first &&
           background->launched.first->serial <= background->load.ended)
        free_errand(background, take_first(&background->launched));
    *done = background->load.ended >= serial;
    return STF_OK;
}

void stfi_background_destroy(struct stfi_background *background) {
    if (!background)
        return;
    if (!stfi_monitor_is_inherited(&background->monitor)) {
        (void)stfi_gpu_drain(background->storage->backend, STFI_BACKGROUND_QUEUE);
        stfi_monitor_enter(&background->monitor);
        background->stops = true;
        stfi_monitor_wake_all(&background->monitor);
        stfi_monitor_leave(&background->monitor);
        (void)pthread_join(background->thread, NULL); /* fails only for a thread that is not one */
        stfi_monitor_destroy(&background->monitor);
    }
    stfi_background_end_epoch(background, false);
    while (background->launched.first)
        free_errand(background, take_first(&background->launched));
    free(background);
}
