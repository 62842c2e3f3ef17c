/* Device memory for data that outlive their epoch. It comes from the caller's allocator, or else
 * from stream-ordered pools that keep what is freed, and so are not the process's default one. A
 * context takes its first granule from the device's shared pool, and more from a pool of its own.
 */
#ifndef STF_GRAPH_MEMORY_POOL_H
#define STF_GRAPH_MEMORY_POOL_H

#include "graph/memory/shared.h"
#include "lib/exec/backend.h"

/* An arena from the pool, for graphs that cannot use a mem-alloc node. Launches never overlap, so
 * they all share one, which moves when it has to grow. */
struct stfi_shared_arena {
    void *memory;
    size_t size;
    size_t users;
};

struct stfi_pool {
    struct stfi_memory_account *account;
    struct stfi_shortage *shortage; /* NULL unless it is device 0's */
    stf_allocator allocator;        /* all zero unless the caller has given one */
    int guests[STF_MAX_DEVICES];    /* the other GPUs whose kernels may touch its memory */
    unsigned guest_count;
    cudaMemPool_t shared; /* each is NULL until it is needed */
    cudaMemPool_t own;
    struct stfi_shared_arena arena;
    bool used_graph_memory; /* a mem-alloc node was made; what it reserves stays until a trim */
};

/* For memory of the library's own, which is not counted. stfi_pool_free gives it back. */
stf_status stfi_pool_allocate_uncounted(struct stfi_pool *pool, const struct stfi_device *device,
                                        size_t size, void **memory);

stf_status stfi_pool_allocate(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                              void **memory);
stf_status stfi_pool_release(struct stfi_pool *pool, const struct stfi_device *device, size_t size,
                             void *memory);

/* The same, for a caller that must not overwrite an error. */
void stfi_pool_release_quietly(struct stfi_pool *pool, const struct stfi_device *device,
                               size_t size, void *memory);

/* Whether temporaries may come from a mem-alloc node, which knows of no cap and no allocator. */
static inline bool stfi_pool_allows_graph_memory(const struct stfi_pool *pool) {
    return pool->account->cap == 0 && !pool->allocator.allocate;
}

/* Notes that this much is in use besides what is held. */
static inline void stfi_pool_note_peak(const struct stfi_pool *pool, size_t more) {
    if (pool->account->held + more > pool->account->peak)
        pool->account->peak = pool->account->held + more;
}

/* Adds a user. Sets *moved if the arena has a new address, which its other users must be given. */
stf_status stfi_pool_share_arena(struct stfi_pool *pool, const struct stfi_device *device,
                                 size_t size, bool *moved);
void stfi_pool_leave_arena(struct stfi_pool *pool, const struct stfi_device *device);

/* Both follow a wait, and keep the first failure in *status. */
void stfi_pool_trim(struct stfi_pool *pool, const struct stfi_device *device, stf_status *status);
void stfi_pool_destroy(struct stfi_pool *pool, const struct stfi_device *device,
                       stf_status *status);

#endif
