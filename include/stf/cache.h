/* The cache of instantiated graphs.
 *
 * An epoch is a cache hit if an earlier epoch had the same structure. stf then patches the graph
 * nodes whose values have changed, and launches the graph again. An epoch's structure includes:
 *
 * - the kinds of its tasks, and their order;
 * - which arguments name the same datum, and their access modes;
 * - each datum's kind of memory, and where its contents are valid;
 * - whether each grid and each datum is empty;
 * - which data are temporaries. Each must also fit the room that the cached graph has for it.
 *
 * Functions, grid sizes, argument bytes, and the addresses and lengths of data are only values, so
 * changing them is still a hit. stf_context_counters reports the hits and misses.
 *
 * A new structure normally gets its graph at once. It runs in order, without a graph of its own, if
 * the context's recent graphs have gone unused, or if it has over 32,768 tasks. It then gets its
 * graph when it comes again, unless it has over 250,000. An epoch with regions, stream tasks or
 * tasks on a stream of yours always gets a graph, and so does a watched one. */
#ifndef STF_CACHE_H
#define STF_CACHE_H

#include <stf/status.h>

STF_BEGIN_C_

/* Describes an epoch with a new structure to stf_cache_params.admit. Later releases may add fields.
 */
typedef struct stf_cache_candidate {
    size_t tasks;
    size_t bytes; /* the size of its cache entry, estimated as for stf_counters.cache_bytes */
    const char *miss_reason;
} stf_cache_candidate;

typedef struct stf_cache_params {
    /* Builds every epoch from scratch. The environment variable STF_CACHE=off forces this. */
    bool disabled;

    /* When either limit is exceeded, the least recently used entry is evicted. The newest entry
     * always stays. A structure that comes again does not evict one that has been used since it
     * last came, so a cycle that is too long for the cache keeps most of its hits. */
    size_t max_entries; /* by default any number that have come twice, and 64 that have not */
    size_t max_bytes;   /* default 1 GiB, as stf_counters.cache_bytes estimates it */

    /* The most executable graphs, or variants, that one entry may hold. The default is 4, and the
     * limit is 16.
     *
     * Variants help when an epoch alternates between sets of addresses, as it does with swapped
     * buffers. A set gets its own variant once patching for it has cost as much as instantiating
     * one. */
    unsigned max_variants;

    /* Optional. Decides whether to cache an epoch with a new structure. If it returns false, the
     * epoch is not cached, and so evicts nothing. If it can run in order, no graph is built for it.
     * It is called inside stf_submit, and must not call stf. */
    bool (*admit)(void *user, const stf_cache_candidate *candidate);
    void *admit_user;

    uint64_t reserved[6];
} stf_cache_params;

/* Replaces all of the cache's settings, and evicts entries to meet the new limits. NULL restores
 * the defaults. */
STF_API stf_status stf_cache_configure(stf_context *ctx, const stf_cache_params *params);

/* Drops every cached graph, and all that the context knows about kernels. It then waits for
 * submitted epochs, and returns idle memory to the system. Pending tasks stay pending.
 *
 * If you unload a shared library whose kernels the context has run:
 *
 * - Before the unload, destroy the data and recordings that the library made. Their sites point to
 *   its strings.
 * - After the unload, call this. */
STF_API stf_status stf_cache_flush(stf_context *ctx);

/* The reason for the latest cache miss, such as "task 14 'halo': argument 2 is now written", or ""
 * if there has been none. The context owns the text, and its next miss replaces it. */
STF_API const char *stf_cache_miss_reason(const stf_context *ctx);

/* A cache that outlives contexts, so that a function which creates a context on every call still
 * gets hits. Pass it in stf_context_params.shared_cache. Any number of threads may do so at once.
 *
 * A context that is destroyed leaves its graphs and its idle memory in the shared cache. A new
 * context takes over that set if the two contexts agree in all of these:
 *
 * - the devices and the CUDA context;
 * - the back end, the allocator and max_in_flight;
 * - whether they borrow a stream, and that stream's priority.
 *
 * Contexts that are alive at the same time each have their own set, so their work can overlap. The
 * cache keeps up to 64 sets. Counters and settings are not passed on.
 *
 * A context leaves nothing if stf_context_destroy fails, or if it has made loops with
 * stf_loop_create. The kernels and loops that a context has run must outlive the shared cache. */
typedef struct stf_shared_cache stf_shared_cache;

/* Creates an empty shared cache, which you must destroy. On failure *cache is NULL. */
STF_API stf_status stf_shared_cache_create(stf_shared_cache **cache);

/* Frees the shared cache, with the graphs and the memory in it. Contexts that were created with it
 * may still be alive, and keep working. NULL is accepted. */
STF_API stf_status stf_shared_cache_destroy(stf_shared_cache *cache);

STF_END_C_

#endif
