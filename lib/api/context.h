/* The context, and what every API function does on its way in and out. The files of this folder
 * are the API's edge; nothing outside it sees the context. */
#ifndef STF_LIB_API_CONTEXT_H
#define STF_LIB_API_CONTEXT_H

#include "lib/api/places.h"
#include "lib/api/pressure.h"
#include "lib/api/threads.h"
#include "lib/base/process.h"
#include "lib/cache/cache.h"
#include "lib/data/wraps.h"
#include "lib/loop/registry.h"
#include "lib/record/cutter.h"
#include "lib/record/recorder.h"
#include "lib/record/recording.h"
#include "lib/storage/background.h"
#include "lib/watch/watch.h"

struct stf_context {
    /* What a shared cache hands from one context to the next, in part. */
    struct stfi_backend *backend;
    struct stfi_recorder recorder;
    struct stfi_storage storage;
    struct stfi_cache cache;
    struct stfi_registry loops;

    /* The rest starts at zero. */
    struct stfi_threads *threads; /* NULL unless it is concurrent */
    struct stfi_watch *watch;     /* NULL unless it is watched */
    size_t open_places;           /* pushed and not popped, by all threads */
    struct stfi_sections sections;
    stf_shared_cache *shared_cache;
    struct stfi_wraps wraps;
    struct stfi_buffer departures;
    bool cache_forced_off;
    struct stfi_pass_settings forced_optimiser; /* by the environment */
    stf_execution execution;
    struct stfi_cutter *cutter; /* NULL unless that is automatic */
    size_t data_count;          /* declared and not destroyed */
    bool polling_is_forced;
    size_t max_background_bytes;        /* 0 for the default */
    struct stfi_background *background; /* NULL until it is needed */
    struct stfi_export *exports;        /* a list */
    uint64_t last_export;
    uint64_t tasks_launched;
    struct stfi_buffer recordings;
    uint32_t first_free_recording; /* a position plus one */
    uint32_t last_recording;       /* its serial number */
    struct stfi_buffer lambdas;    /* the copies that tasks on the host call */
    size_t lambdas_at_next_sweep;  /* beyond the first sweep's */

    /* What the pending epoch has failed with; its status is STF_OK if it has not. A device fault
     * stays here for good, and so fails every later epoch. */
    struct stfi_error epoch_error;

    struct stfi_error error;    /* where inner code writes; it may never be reported */
    struct stfi_error reported; /* the latest that was */
    stf_error_callback on_error;
    void *on_error_user;

    struct stfi_placing placing;
    struct stfi_pressure pressure;
};

#define STFI_CONTEXT_OWN_PART offsetof(struct stf_context, threads)

/* A callback is refused without a turn, as the thread that has one may be waiting for it. */
static inline const stf_context *stfi_take_turn(const stf_context *ctx) {
    if (!ctx || __builtin_expect(!ctx->threads, 1) || stfi_in_callback())
        return NULL;
    return stfi_turn_begin(ctx) ? ctx : NULL;
}

static inline void stfi_drop_turn(const stf_context *const *taken) {
    if (__builtin_expect(*taken != NULL, 0))
        stfi_turn_end(*taken);
}

/* Until the end of the function. */
#define STFI_TAKE_TURN(ctx)                                                                        \
    __attribute__((cleanup(stfi_drop_turn), unused)) const stf_context *const turn =               \
        stfi_take_turn(ctx)

static inline bool stfi_is_lost(const stf_context *ctx) {
    return __builtin_expect(ctx->threads != NULL, 0) && stfi_threads_are_lost(ctx->threads);
}

/* The check that every API function begins with. A failure here is returned and not reported, since
 * there is no context, or it is another thread's, or was so at a fork. */
static inline stf_status stfi_admit(const stf_context *ctx) {
    if (stfi_in_callback())
        return STF_ERROR_IN_HOST_TASK;
    return ctx && !stfi_is_lost(ctx) ? STF_OK : STF_ERROR_INVALID_ARGUMENT;
}

static inline bool stfi_has_faulted(const stf_context *ctx) {
    return ctx->epoch_error.status == STF_ERROR_DEVICE_FAULT;
}

/* Unless `status` is STF_OK, makes ctx->error the context's error. Returns `status`. */
stf_status stfi_report(stf_context *ctx, stf_status status);

/* The same with the function's name in front, unless the error is an earlier call's. */
static inline stf_status stfi_report_in(stf_context *ctx, stf_status status, const char *function) {
    if (status != STF_OK && !ctx->error.announced)
        stfi_error_prefix(&ctx->error, "%s", function);
    return stfi_report(ctx, status);
}

/* Reports a fixed message about a bad argument. */
stf_status stfi_report_invalid(stf_context *ctx, const char *message);

/* Reports ctx->error as the cause of a null handle. */
void stfi_report_null_handle(stf_context *ctx);

/* Fails the pending epoch with ctx->error, unless it has failed already. */
static inline void stfi_fail_epoch(stf_context *ctx) {
    if (ctx->epoch_error.status == STF_OK)
        ctx->epoch_error = ctx->error;
}

/* Makes the error the context's latest, and the calling thread's. */
void stfi_set_reported(stf_context *ctx, const struct stfi_error *error);

/* The environment's STF_COMPILE_FOR, or 0. */
stf_status stfi_read_compile_for(int *capability, struct stfi_error *error);

/* Reports ctx->error as the refusal of the next task, and fails the epoch. If that has failed
 * already, its error is reported instead. `site` may be NULL. */
__attribute__((cold)) stf_status stfi_refuse_task(stf_context *ctx, const stf_site *site);

/* Once no task is running. */
void stfi_free_lambdas(stf_context *ctx);

void stfi_free_recordings(stf_context *ctx);

/* The serial number that the open recording will get. */
static inline uint32_t stfi_next_recording(const stf_context *ctx) {
    return ctx->last_recording % UINT32_MAX + 1;
}

/* The open one counts. */
bool stfi_recording_exists(const stf_context *ctx, uint32_t serial);

bool stfi_recordings_use_text_loop(const stf_context *ctx, uint64_t serial);

/* For exports whose graphs have finished, between enter and leave. */
void stfi_end_exports(stf_context *ctx);

/* Checks and records a background task, once there is room for it. */
stf_status stfi_record_background(stf_context *ctx, const stf_host_params *params,
                                  const stf_arg *args, size_t arg_count);

/* Returns, once, a failure that is not this call's own: that of an epoch which dropped the thread's
 * tasks, or else a host task's, or else the watch's. */
static inline stf_status stfi_take_late_failure(stf_context *ctx) {
    stf_status status =
        ctx->threads ? stfi_threads_take_failure(ctx->threads, &ctx->error) : STF_OK;
    if (status == STF_OK)
        status = stfi_host_failures_take(&ctx->backend->host_failures, &ctx->error);
    return status == STF_OK && ctx->watch ? stfi_watch_take_failure(&ctx->watch, &ctx->error)
                                          : status;
}

/* The calling thread's stack of places. */
static inline struct stfi_place_stack *stfi_callers_stack(stf_context *ctx) {
    return ctx->threads ? &stfi_threads_notes(ctx->threads)->places : &ctx->placing.stack;
}

static inline stf_status stfi_note_sections(stf_context *ctx) {
    return stfi_sections_note(&ctx->sections, &ctx->recorder.epoch, ctx->recorder.keeping,
                              &ctx->error);
}

/* Closes the sections, finishes the reports, and frees the watch. */
stf_status stfi_stop_watching(stf_context *ctx);

void stfi_announce(stf_error_callback callback, void *user, struct stfi_error *error);

/* The datum, or NULL after reporting why `function` cannot use the handle. */
struct stfi_datum *stfi_find_or_report(stf_context *ctx, stf_data handle, const char *function);

/* stfi_admit, and then that. */
static inline stf_status stfi_admit_datum(stf_context *ctx, stf_data handle, const char *function,
                                          struct stfi_datum **datum) {
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    *datum = stfi_find_or_report(ctx, handle, function);
    return *datum ? STF_OK : STF_ERROR_INVALID_HANDLE;
}

/* Readies the back end for queuing work. On success, stfi_leave must follow. */
stf_status stfi_enter(stf_context *ctx);

/* The same for a call that records a task, which cannot promise that nothing was done. */
static inline stf_status stfi_enter_to_record(stf_context *ctx) {
    const stf_status status = stfi_enter(ctx);
    return status == STF_ERROR_CAPTURING ? (ctx->error.status = STF_ERROR_INVALID_ARGUMENT)
                                         : status;
}

/* Passes the status on. */
static inline stf_status stfi_leave(stf_context *ctx, stf_status status) {
    return stfi_backend_leave(ctx->backend, status);
}

/* Ending an epoch. */

/* As stfi_enter, for a call that is about to submit: if it fails, so does the pending epoch, unless
 * the stream is being captured. */
stf_status stfi_enter_to_submit(stf_context *ctx);

/* Launches the pending epoch, or drops it if it has failed. Either way the next one is empty. */
stf_status stfi_submit_pending(stf_context *ctx);

/* One attempt at launching an epoch, which leaves it unsettled. */
stf_status stfi_try_launch(stf_context *ctx, struct stfi_epoch *epoch, struct stfi_job *job);

/* As many as it takes. */
static inline stf_status stfi_launch_making_room(stf_context *ctx, struct stfi_epoch *epoch,
                                                 struct stfi_job *job) {
    const stf_status status = stfi_try_launch(ctx, epoch, job);
    return stfi_is_short(status, job) ? stfi_launch_after_shortage(ctx, epoch, job) : status;
}

/* Launches an epoch whose uses are noted in its data, and settles it. */
stf_status stfi_launch_epoch(stf_context *ctx, struct stfi_epoch *epoch);

/* Empties the pending epoch without running it, and forgets its failure. */
void stfi_drop_pending(stf_context *ctx);

/* The same because of ctx->error, which other threads that had tasks in it are owed. An open
 * recording or region stays failed until it ends. */
void stfi_give_up(stf_context *ctx);

/* Fails if a region or a recording is open. */
stf_status stfi_check_nothing_open(stf_context *ctx);

/* Waits for the submitted epochs, and for their background tasks. */
stf_status stfi_wait_for_all(stf_context *ctx);

/* Whether the datum's contents depend on the pending epoch. A failed epoch may have been meant to
 * write any datum, so its error must not be passed by. */
static inline bool stfi_must_submit_for(const stf_context *ctx, const struct stfi_datum *datum) {
    return datum->use.number != 0 || ctx->epoch_error.status != STF_OK;
}

/* stfi_storage_to_host or stfi_storage_to_device, tried again after making room if need be. */
stf_status stfi_bring(stf_context *ctx, struct stfi_datum *whole, enum stfi_place place,
                      bool contents, void **memory);

/* Leaves; then, if all went well, takes a host task's failure; then reports. */
stf_status stfi_finish(stf_context *ctx, stf_status status);

/* Wrapped memory. These are called between enter and leave. */

/* Says what kind of memory a datum with elements is to have, unless a live datum is in the way. */
stf_status stfi_admit_memory(stf_context *ctx, const void *memory, const struct stfi_layout *layout,
                             bool read_only, enum stfi_memory *kind);

/* Gives back the memory whose work is over, and queues the write-backs that are due. */
stf_status stfi_departures_advance(stf_context *ctx);

/* The same for all that the pending epoch does not use, by waiting. */
stf_status stfi_departures_wait(stf_context *ctx);

/* Submits, and waits, as far as it takes for a departing datum to leave the index of wraps. */
stf_status stfi_departures_hasten(stf_context *ctx, const struct stfi_datum *datum);

/* Calls the callbacks, once the data have been written back and waited for. */
void stfi_departures_end(stf_context *ctx);

/* A shared cache holds contexts that have been destroyed, emptied of all but their back end and
 * what it has cached. A new context takes one over. So a graph serves one context at a time, and
 * contexts that are alive together never wait for each other. */

/* One whose back end suits the settled params, or NULL. */
stf_context *stfi_shared_cache_take(stf_shared_cache *cache, const stf_context_params *params);

/* Each context joins when it has been created, and leaves when it is destroyed. Leaving offers
 * `ctx`, which has no data left and has waited, unless it is NULL. It returns whether that was
 * kept. */
void stfi_shared_cache_join(stf_shared_cache *cache);
bool stfi_shared_cache_leave(stf_shared_cache *cache, stf_context *ctx);

#endif
