/* The cache of instantiated graphs.
 *
 * An epoch hits when an earlier one had the same structure: the same kinds of task in the same
 * order, naming data in the same pattern and modes. Values may differ: functions, grids, argument
 * bytes, addresses and lengths. Also part of the structure are each datum's kind of memory and
 * where it is valid, whether a grid or datum is empty, and a temporary's size, rounded up. A hit
 * patches the nodes whose values changed and launches. stf_context_counters has the cache's
 * counters. */
#ifndef STF_CACHE_H
#define STF_CACHE_H

#include <stf/status.h>

STF_BEGIN_C_

/* An epoch of a new structure, which has just been launched. Later releases may add fields. */
typedef struct stf_cache_candidate {
    size_t tasks;
    size_t bytes; /* that it would take, as stf_counters.cache_bytes estimates them */
    const char *miss_reason;
} stf_cache_candidate;

typedef struct stf_cache_params {
    /* Build every epoch anew. The environment variable STF_CACHE=off forces this. */
    bool disabled;

    /* Past either limit the least recently used entry goes. The newest always stays. */
    size_t max_entries; /* default 64 */
    size_t max_bytes;   /* default 1 GiB, as stf_counters.cache_bytes estimates it */

    /* Executables per entry. When an entry's addresses recur, as swapped buffers do, each set gets
     * an executable of its own once patching between them has cost as much as making one. Default
     * 4, at most 16. */
    unsigned max_variants;

    /* Optional. Returning false keeps the epoch out of the cache, so that it evicts nothing. It is
     * called in stf_submit, and must not call stf. */
    bool (*admit)(void *user, const stf_cache_candidate *candidate);
    void *admit_user;

    uint64_t reserved[6];
} stf_cache_params;

/* Replaces all settings, and evicts down to the new limits. NULL restores the defaults. */
STF_API stf_status stf_cache_configure(stf_context *ctx, const stf_cache_params *params);

/* Drops every cached graph and what is known about kernels, and returns idle memory to the
 * system, for which it waits for submitted epochs. Pending tasks stay pending. Call it after
 * unloading a library whose kernels the context has run, and before that destroy the data and
 * recordings that it made, whose sites point into it. */
STF_API stf_status stf_cache_flush(stf_context *ctx);

/* Why the latest miss was one, such as "task 14 'halo': argument 2 is now written"; "" before the
 * first. The text is the context's, and its next miss replaces it. */
STF_API const char *stf_cache_miss_reason(const stf_context *ctx);

/* A cache that outlives contexts, so that a function which creates one on each call still hits.
 * Name it in stf_context_params. Any threads may do so at once.
 *
 * A context that is destroyed leaves its graphs and its idle memory there. The next one to be
 * created for the same devices, back end, allocator and max_in_flight takes them over, if both or
 * neither borrow a stream. Contexts that are alive together each have a set of their own, so that
 * they overlap; the cache keeps up to 64 sets. Counters and settings are each context's own. A
 * context leaves nothing if it has failed in its destroy, or has made loops from text. Kernels and
 * loops that a context has run must outlive the cache. */
typedef struct stf_shared_cache stf_shared_cache;

STF_API stf_status stf_shared_cache_create(stf_shared_cache **cache);

/* Frees all that it holds. Contexts that were created with it may live on. NULL is accepted. */
STF_API stf_status stf_shared_cache_destroy(stf_shared_cache *cache);

STF_END_C_

#endif
