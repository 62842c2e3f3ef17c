#include "lib/api/context.h"

#include "lib/base/process.h"

#include <stdlib.h>

enum { MOST_KEPT = 64 };

/* One whose lock was lost in a fork is left as it is, and contexts do without it. */
struct stf_shared_cache {
    struct stfi_lock lock;
    size_t users; /* the caller's handle, and the contexts that will come back */
    bool destroyed;
    size_t count;
    stf_context *kept[MOST_KEPT]; /* the latest last */
};

stf_status stf_shared_cache_create(stf_shared_cache **cache) {
    if (!cache)
        return STF_ERROR_INVALID_ARGUMENT;
    *cache = calloc(1, sizeof **cache);
    if (*cache && pthread_mutex_init(&(*cache)->lock.mutex, NULL) == 0) {
        (*cache)->users = 1;
        return STF_OK;
    }
    free(*cache);
    *cache = NULL;
    return STF_ERROR_OUT_OF_MEMORY;
}

void stfi_shared_cache_join(stf_shared_cache *cache) {
    if (!stfi_lock_take(&cache->lock))
        return;
    cache->users++;
    stfi_lock_release(&cache->lock);
}

static void unlock_and_leave(stf_shared_cache *cache) {
    const bool last = --cache->users == 0;
    stfi_lock_release(&cache->lock);
    if (!last)
        return;
    (void)pthread_mutex_destroy(&cache->lock.mutex);
    free(cache);
}

static stf_context *take_out(stf_shared_cache *cache, size_t i) {
    stf_context *ctx = cache->kept[i];
    memmove(&cache->kept[i], &cache->kept[i + 1], (--cache->count - i) * sizeof(stf_context *));
    return ctx;
}

/* Those whose CUDA context is gone, as after a reset. They hold no data, so nothing is reported. */
static void drop_lost(stf_shared_cache *cache) {
    for (size_t i = cache->count; i-- > 0;) {
        struct stfi_backend *backend = cache->kept[i]->backend;
        const stf_status status = backend->ops->enter(backend);
        if (status == STF_OK)
            backend->ops->leave(backend);
        else if (status == STF_ERROR_DEVICE_FAULT)
            (void)stf_context_destroy(take_out(cache, i));
    }
}

stf_status stf_shared_cache_destroy(stf_shared_cache *cache) {
    if (!cache || stfi_in_callback())
        return cache ? STF_ERROR_IN_HOST_TASK : STF_OK;
    stf_status status = STF_OK;
    if (!stfi_lock_take(&cache->lock))
        return STF_OK;
    cache->destroyed = true;
    drop_lost(cache);
    while (cache->count > 0) {
        const stf_status destroyed = stf_context_destroy(cache->kept[--cache->count]);
        status = status == STF_OK ? destroyed : status;
    }
    unlock_and_leave(cache);
    return status;
}

stf_context *stfi_shared_cache_take(stf_shared_cache *cache, const stf_context_params *params) {
    stf_context *found = NULL;
    if (!stfi_lock_take(&cache->lock))
        return NULL;
    for (size_t i = cache->count; !found && i-- > 0;) {
        struct stfi_backend *backend = cache->kept[i]->backend;
        if (stfi_gpu_take_over(backend, params))
            found = take_out(cache, i);
    }
    if (!found)
        drop_lost(cache);
    stfi_lock_release(&cache->lock);
    return found;
}

/* What is left is a context as it is when new, with the defaults of its settings. */
static void empty(stf_context *ctx) {
    stfi_threads_destroy(ctx->threads);
    stfi_storage_reset(&ctx->storage);
    stfi_recorder_reset(&ctx->recorder);
    stfi_cache_reset(&ctx->cache);
    memset((char *)ctx + STFI_CONTEXT_OWN_PART, 0, sizeof *ctx - STFI_CONTEXT_OWN_PART);
    for (unsigned device = 0; device < ctx->backend->links.count; device++) {
        struct stfi_memory_account *account = stfi_account_of(ctx->backend, device);
        *account = (struct stfi_memory_account){.held = account->held, .peak = account->held};
    }
    ctx->backend->spill_cap = 0;
    ctx->backend->traffic = (struct stfi_traffic){0};
    stfi_gpu_set_aside(ctx->backend);
}

bool stfi_shared_cache_leave(stf_shared_cache *cache, stf_context *ctx) {
    if (!stfi_lock_take(&cache->lock))
        return false;
    const bool keeps = ctx && !cache->destroyed && cache->count < MOST_KEPT;
    if (keeps) {
        empty(ctx);
        cache->kept[cache->count++] = ctx;
    }
    unlock_and_leave(cache);
    return keeps;
}
