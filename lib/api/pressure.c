#include "lib/api/context.h"

#include "lib/exec/spill_space.h"
#include "lib/storage/eviction.h"

enum { LARGEST_NAMED = 3 };

stf_status stfi_release_idle_memory(stf_context *ctx) {
    stf_status status = stfi_storage_reap(&ctx->storage);
    for (int place = 0; place < STFI_PLACES && status == STF_OK; place++)
        status = stfi_spill_space_release(ctx->backend, place);
    if (status == STF_OK)
        status = stfi_storage_wait(&ctx->storage);
    stfi_epoch_trim(&ctx->recorder.epoch);
    return status == STF_OK ? ctx->backend->ops->trim(ctx->backend) : status;
}

stf_status stfi_release_spare_copies(stf_context *ctx) {
    const stf_status status = stfi_storage_drop_spare_copies(&ctx->storage);
    return status == STF_OK ? stfi_release_idle_memory(ctx) : status;
}

void stfi_pressure_reset(struct stfi_pressure *pressure) {
    stfi_spill_choices_clear(&pressure->choices);
    *pressure = (struct stfi_pressure){0};
}

static size_t or_unlimited(size_t limit) {
    return limit != 0 ? limit : SIZE_MAX;
}

/* What the context is sure never to hold more than. */
static size_t ceiling_of(const struct stfi_backend *backend) {
    return stfi_smaller(or_unlimited(backend->memory.cap),
                        backend->has_allocator ? SIZE_MAX : backend->device_size);
}

static bool eviction_may_help(const stf_context *ctx) {
    const struct stfi_shortage shortage = ctx->backend->shortage;
    const size_t evictable = stfi_evictable_bytes(&ctx->storage);
    if (shortage.kind == STFI_SHORT_OF_PINNED || evictable == 0)
        return false;
    return shortage.kind == STFI_SHORT_OF_OTHER ||
           shortage.bytes <= stfi_add_bytes(ceiling_of(ctx->backend), evictable);
}

static uint32_t epoch_number(const stf_context *ctx) {
    return (uint32_t)(ctx->cache.hits + ctx->cache.misses + 1);
}

/* A sixteenth of what is held at first, and twice as much each time. */
static stf_status evict_more(stf_context *ctx) {
    const size_t bytes = (ctx->backend->memory.held / 16 + 1)
                         << stfi_smaller(ctx->pressure.evictions++, 4);
    return stfi_evict_unused(&ctx->storage, bytes, epoch_number(ctx));
}

/* Finished background tasks give their copies back. */
bool stfi_make_room(stf_context *ctx, unsigned *attempts, stf_status *status) {
    struct stfi_backend *backend = ctx->backend;
    if (*status != STF_ERROR_OUT_OF_MEMORY)
        return false;
    const enum stfi_shortage_kind kind = backend->shortage.kind;
    if (*attempts == 0)
        ctx->pressure.evictions = 0;
    const bool evicts = *attempts != 0 && ctx->cache.entry_count == 0;
    if (evicts && !eviction_may_help(ctx))
        return false;
    ctx->pressure.device_was_short = evicts && kind != STFI_SHORT_OF_CAP;
    backend->shortage.kind = STFI_SHORT_OF_OTHER;

    stfi_cache_evict(&ctx->cache, ((size_t)1 << stfi_smaller((*attempts)++, 32)) / 2);
    *status = evicts ? evict_more(ctx) : STF_OK;
    if (*status == STF_OK)
        *status = stfi_wait_for_all(ctx);
    if (*status == STF_OK && kind == STFI_SHORT_OF_PINNED)
        *status = stfi_storage_drop_stale_host_copies(&ctx->storage);
    if (*status == STF_OK)
        *status = stfi_release_spare_copies(ctx);
    return *status == STF_OK;
}

/* Limits. */

static size_t limit_of(const stf_context *ctx) {
    return stfi_smaller(or_unlimited(ctx->backend->memory.cap), or_unlimited(ctx->pressure.limit));
}

/* What the context could hold, going by the device's free memory. */
struct capacity {
    size_t most;
    size_t safe; /* which leaves some for graphs, kernels' stacks and libraries */
};

static stf_status find_capacity(stf_context *ctx, struct capacity *capacity) {
    size_t unused = 0;
    size_t total = 0;
    const stf_status status = stfi_gpu_memory_info(ctx->backend, &unused, &total);
    const size_t bytes = ctx->backend->memory.held + unused;
    *capacity =
        (struct capacity){bytes + ctx->cache.bytes, bytes - stfi_smaller(bytes / 8, total / 64)};
    return status;
}

/* Spilling. */

static bool can_spill(const stf_context *ctx, const struct stfi_epoch *epoch) {
    return stfi_has_gpu(ctx->backend) &&
           (!stfi_epoch_names_places(epoch) || (ctx->watch && ctx->watch->check));
}

/* A task that needs more than the budget is not helped by evictions, which that counts on. */
static stf_status spill_within(stf_context *ctx, struct stfi_epoch *epoch, struct stfi_job *job,
                               size_t budget, size_t *least) {
    stf_status status = STF_OK;
    unsigned attempts = 0;
    do {
        stfi_cache_evict_temporaries(&ctx->cache, budget / 16);
        status = stfi_spilling_begin(&ctx->pressure.choices, epoch, &ctx->storage, budget, least);
        if (status == STF_OK)
            status = stfi_try_launch(ctx, epoch, job);
        stfi_spilling_end(epoch, &ctx->storage);
        if (*least > budget && *least != SIZE_MAX && attempts != 0 && ctx->cache.entry_count == 0)
            break;
    } while (!job->ran_in_part && stfi_make_room(ctx, &attempts, &status));
    if (status == STF_OK && budget != ctx->backend->memory.cap)
        ctx->pressure.limit = budget;
    return status;
}

/* Nothing says how much an allocator has, or what CUDA will take. So a budget that proves too large
 * shrinks, by more each time, and only the ceiling refuses a task without a try. If no budget will
 * do, the first error stands. */
static stf_status spill(stf_context *ctx, struct stfi_epoch *epoch, struct stfi_job *job,
                        size_t budget) {
    const struct stfi_shortage *shortage = &ctx->backend->shortage;
    size_t least = 0;
    stf_status status = spill_within(ctx, epoch, job, budget, &least);
    if (!stfi_is_short(status, job))
        return status;
    const struct stfi_error first = ctx->error;
    for (unsigned part = 16; stfi_is_short(status, job);
         part = (unsigned)stfi_larger(part / 2, 2)) {
        if (shortage->kind == STFI_SHORT_OF_PINNED)
            return status;
        if (budget == least || least == SIZE_MAX || least > ceiling_of(ctx->backend)) {
            ctx->error = first;
            break;
        }
        if (shortage->kind == STFI_SHORT_OF_DEVICE)
            budget = stfi_smaller(budget, shortage->bytes);
        budget = stfi_larger(least, budget - stfi_divide_up(budget, part));
        status = spill_within(ctx, epoch, job, budget, &least);
    }
    return status;
}

/* Launching. */

static stf_status explained(stf_context *ctx, const struct stfi_job *job, stf_status status) {
    if (stfi_is_short(status, job))
        stfi_explain_shortage(ctx, NULL);
    return status;
}

/* Frees more for each attempt, unless the epoch's data cannot fit whatever is freed. Running
 * without the passes that take memory comes last, as it can change bits. */
static stf_status try_with_more_room(stf_context *ctx, struct stfi_epoch *epoch,
                                     struct stfi_job *job, size_t lasting) {
    stf_status status = STF_ERROR_OUT_OF_MEMORY;
    for (unsigned attempts = 0; !job->ran_in_part && stfi_make_room(ctx, &attempts, &status);) {
        struct capacity capacity = {.most = SIZE_MAX};
        if (attempts == 1 && can_spill(ctx, epoch) && !ctx->backend->has_allocator)
            status = find_capacity(ctx, &capacity);
        if (status != STF_OK)
            return status;
        if (lasting > capacity.most) {
            ctx->backend->shortage = (struct stfi_shortage){STFI_SHORT_OF_DEVICE, lasting};
            return STF_ERROR_OUT_OF_MEMORY;
        }
        status = stfi_try_launch(ctx, epoch, job);
    }
    if (status == STF_OK && ctx->pressure.device_was_short)
        ctx->pressure.limit = ctx->backend->memory.held;
    if (stfi_is_short(status, job) && ctx->cache.hungry_passes != 0) {
        ctx->cache.denied_passes = ctx->cache.hungry_passes;
        status = stfi_try_launch(ctx, epoch, job);
        ctx->cache.denied_passes = 0;
    }
    return status;
}

static stf_status find_budget(stf_context *ctx, struct stfi_shortage shortage, size_t *budget) {
    *budget = or_unlimited(ctx->backend->memory.cap);
    if (shortage.kind == STFI_SHORT_OF_CAP)
        return STF_OK;
    if (shortage.kind == STFI_SHORT_OF_DEVICE && ctx->backend->has_allocator) {
        *budget = stfi_smaller(*budget, shortage.bytes - 1);
        return STF_OK;
    }
    struct capacity capacity = {0};
    stf_status status = stfi_release_idle_memory(ctx);
    if (status == STF_OK)
        status = find_capacity(ctx, &capacity);
    *budget = stfi_smaller(*budget, capacity.safe);
    return status;
}

/* CUDA does not say whose memory it has run out of, so temporaries are enough of a reason. */
stf_status stfi_launch_after_shortage(stf_context *ctx, struct stfi_epoch *epoch,
                                      struct stfi_job *job) {
    const struct stfi_device_demand demand = stfi_epoch_demand(epoch, &ctx->storage);
    stf_status status = try_with_more_room(ctx, epoch, job, demand.lasting);
    if (!stfi_is_short(status, job))
        return status;
    const struct stfi_shortage shortage = ctx->backend->shortage;
    if (!can_spill(ctx, epoch) || shortage.kind == STFI_SHORT_OF_PINNED ||
        (shortage.kind == STFI_SHORT_OF_OTHER && !demand.has_temporaries)) {
        stfi_explain_shortage(ctx, epoch);
        return status;
    }
    size_t budget = 0;
    status = find_budget(ctx, shortage, &budget);
    return status == STF_OK ? explained(ctx, job, spill(ctx, epoch, job, budget)) : status;
}

/* The window is idle unless an epoch spills. If the data cannot go, the launch may still fit. */
static stf_status make_way(stf_context *ctx, size_t missing) {
    const struct stfi_memory_account *account = &ctx->backend->memory;
    const size_t allowed = limit_of(ctx) - stfi_smaller(limit_of(ctx), missing);
    stf_status status =
        account->held > allowed ? stfi_spill_space_release(ctx->backend, STFI_DEVICE) : STF_OK;
    if (status == STF_OK && account->held > allowed)
        status = stfi_evict_unused(&ctx->storage, account->held - allowed, epoch_number(ctx));
    return status == STF_ERROR_OUT_OF_MEMORY ? STF_OK : status;
}

/* Others may have given memory back. *most is what the epoch's data must exceed to be sure not to
 * fit. */
static stf_status review_limit(stf_context *ctx, size_t *most) {
    struct stfi_pressure *pressure = &ctx->pressure;
    *most = or_unlimited(ctx->backend->memory.cap);
    if (pressure->limit == 0 || pressure->limit >= *most || ctx->backend->has_allocator)
        return STF_OK;
    struct capacity capacity;
    const stf_status status = find_capacity(ctx, &capacity);
    if (status != STF_OK)
        return status;
    *most = stfi_smaller(*most, stfi_larger(capacity.most, pressure->limit));
    if (capacity.safe > pressure->limit + pressure->limit / 8) {
        stfi_spill_choices_clear(&pressure->choices);
        pressure->limit = capacity.safe;
    }
    return STF_OK;
}

stf_status stfi_launch_within_limit(stf_context *ctx, struct stfi_epoch *epoch,
                                    struct stfi_job *job) {
    if (!can_spill(ctx, epoch))
        return stfi_launch_making_room(ctx, epoch, job);
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++)
        stfi_note_epoch_of_use(stfi_epoch_datum(epoch, &ctx->storage, i), epoch_number(ctx));
    const struct stfi_device_demand demand = stfi_epoch_demand(epoch, &ctx->storage);
    size_t most = SIZE_MAX;
    stf_status status = demand.missing != 0 ? review_limit(ctx, &most) : STF_OK;
    if (status != STF_OK)
        return status;
    if (demand.lasting > most || stfi_has_spilled(&ctx->pressure.choices, epoch, &ctx->storage))
        return explained(ctx, job, spill(ctx, epoch, job, limit_of(ctx)));
    status = demand.missing != 0 ? make_way(ctx, demand.missing) : STF_OK;
    return status == STF_OK ? stfi_launch_making_room(ctx, epoch, job) : status;
}

/* Explaining. */

static bool wants_device_memory(const struct stfi_datum *datum) {
    return (datum->use.ways & STFI_WAYS_DEVICE) && datum->memory != STFI_MEMORY_TILE &&
           !datum->copies[STFI_DEVICE] && !datum->devices.avoids_device_0;
}

static void keep_if_large(const struct stfi_datum **largest, const struct stfi_datum *datum) {
    for (int i = 0; i < LARGEST_NAMED && datum; i++) {
        if (largest[i] && largest[i]->layout.span >= datum->layout.span)
            continue;
        const struct stfi_datum *smaller = largest[i];
        largest[i] = datum;
        datum = smaller;
    }
}

void stfi_explain_shortage(stf_context *ctx, const struct stfi_epoch *epoch) {
    const struct stfi_table *table = &ctx->storage.table;
    const struct stfi_datum *largest[LARGEST_NAMED] = {0};
    double wanted = 0;
    for (const struct stfi_datum *datum = table->data; datum < table->data + table->count;
         datum++) {
        const bool wants = epoch && wants_device_memory(datum);
        wanted += wants ? (double)datum->layout.span : 0;
        if (datum->layout.span != 0 && (wants || stfi_storage_owns_copy(datum, STFI_DEVICE)))
            keep_if_large(largest, datum);
    }
    if (ctx->backend->unified || !largest[0])
        return;
    stfi_error_append(&ctx->error, ". The context holds %zu bytes on %s", ctx->backend->memory.held,
                      ctx->backend->links.count > 1 ? "device 0" : "the device");
    if (wanted != 0)
        stfi_error_append(&ctx->error, ", and the epoch's data want up to %.0f more", wanted);
    for (int i = 0; i < LARGEST_NAMED && largest[i]; i++)
        stfi_error_append(&ctx->error, "%s %zu for %s", i == 0 ? ". The largest are" : ",",
                          largest[i]->layout.span, stfi_datum_name(largest[i]).text);
}
