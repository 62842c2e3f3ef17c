/* The cache's entries: lookup by key, and eviction of the least recently used. */
#ifndef STF_LIB_CACHE_CACHE_H
#define STF_LIB_CACHE_CACHE_H

#include "lib/cache/history.h"
#include "lib/cache/tuner.h"

#include <stf/cache.h>

enum { STFI_MOST_ON_TRUST = 64, STFI_MISS_REASON_BYTES = 512 };

/* One key, which follows the struct, and the forms in which it runs. */
struct stfi_entry {
    uint64_t hash;
    struct stfi_key key;
    struct stfi_tuner tuner;
    size_t counted_bytes;
    struct stfi_entry *newer;
    struct stfi_entry *older;
    struct stfi_entry *branches[2];
    uint64_t last_launch; /* on the history's clock */
    bool has_returned;
    struct stfi_entry **trusted_at; /* its place among the trusted, or NULL */
    uint64_t unchecked_wraps;       /* not forgotten since its last launch */
};

struct stfi_cache {
    struct stfi_backend *backend;
    stf_cache_params settings; /* with the defaults filled in, but for max_entries */
    struct stfi_pass_settings optimiser;

    /* What the entries were made under.  */
    struct stfi_pass_settings made_with;
    bool made_under_cap;
    bool made_polled;
    struct stfi_entry *root; /* of a tree, in which the bits of a key's hash choose the branches */
    struct stfi_entry *newest;
    struct stfi_entry *oldest;
    size_t entry_count;
    size_t bytes;
    struct stfi_history history;

    /* With no limit on entries, one that has not come again goes when so many others have come. */
    struct stfi_entry *trusted[STFI_MOST_ON_TRUST];
    size_t next_trusted;

    struct stfi_kernel_table kernels; /* emptying the cache leaves them */

    /* The rest starts at zero in each context. */
    bool refuses_newest;    /* it was only needed for its one launch */
    unsigned hungry_passes; /* those that added to the memory of the latest launch, if it failed */
    unsigned denied_passes; /* an entry that is added now does without these */
    uint64_t hits;
    uint64_t misses;
    uint64_t patched_nodes;
    uint64_t instantiations;
    uint64_t evictions;
    struct stfi_pass_counts counts;
    char miss_reason[STFI_MISS_REASON_BYTES];
};

static inline size_t stfi_cache_most_entries(const struct stfi_cache *cache) {
    return cache->settings.max_entries != 0 ? cache->settings.max_entries : SIZE_MAX;
}

/* Evicts and drops variants down to the new limits. Zero fields take their defaults. */
void stfi_cache_configure(struct stfi_cache *cache, const stf_cache_params *settings);

/* Restores the default settings and clears the counts. The entries stay. */
void stfi_cache_reset(struct stfi_cache *cache);

struct stfi_lookup {
    struct stfi_entry *entry; /* NULL if the key differs from all. It becomes the newest */
    enum stfi_fit fit;
    uint64_t hash; /* of the key, unless it fits */
};

struct stfi_lookup stfi_cache_find(struct stfi_cache *cache, struct stfi_key key);

/* Adds a copy of the key as the newest entry, with no form yet. It replaces an entry that the key
 * outgrows, and has room for the temporaries of both. NULL when out of memory. */
struct stfi_entry *stfi_cache_add(struct stfi_cache *cache, struct stfi_key key,
                                  struct stfi_lookup found);

/* Destroys the entry. This is not counted as an eviction. */
void stfi_cache_remove(struct stfi_cache *cache, struct stfi_entry *entry);

/* To be called when an entry's variants have changed. */
void stfi_cache_recount(struct stfi_cache *cache, struct stfi_entry *entry);

enum stfi_forgetting { STFI_ALL_GRAPHS, STFI_WITH_COPY_NODES };

/* Drops the executables that may have a memcpy node, a captured one too, on wrapped memory that is
 * about to be given back. Such a node holds on to the allocation and not just its address: once
 * that is freed, the driver can crash launching the graph, though a new allocation has the same
 * address. Keys and plans stay. */
void stfi_cache_forget_wraps(struct stfi_cache *cache, uint64_t wraps, enum stfi_forgetting which);

void stfi_cache_enforce_limits(struct stfi_cache *cache);

/* Evicts up to so many of the least recently used. */
void stfi_cache_evict(struct stfi_cache *cache, size_t count);

/* Evicts the entries whose temporaries take more than this, and so may hold a shared arena. */
void stfi_cache_evict_temporaries(struct stfi_cache *cache, size_t bytes);

/* Destroys the entries, and forgets the history. */
void stfi_cache_clear(struct stfi_cache *cache);

/* Clears it if the entries were made under other settings. */
void stfi_cache_drop_outdated(struct stfi_cache *cache);

static inline struct stfi_planner stfi_cache_planner(struct stfi_cache *cache) {
    return (struct stfi_planner){cache->backend, &cache->kernels, cache->optimiser};
}

/* Launching a job through the cache:
 *
 *     key ─┬─ hit ──> patch ─────────> launch
 *          └─ miss ─> plan ─┬─ build ─> launch
 *                           └─ run in order
 */

/* Sets job->plan, which lives until stfi_cache_enforce_limits; call that next. A failure
 * counts as neither a hit nor a miss, and has launched nothing unless it sets job->ran_in_part. */
stf_status stfi_cache_launch(struct stfi_cache *cache, struct stfi_job *job);

/* Counts an epoch that ran without the cache as a miss. */
void stfi_cache_count_bypass(struct stfi_cache *cache, const char *reason);

#endif
