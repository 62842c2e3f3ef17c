/* A pool of pinned host memory, for the host copies of data. CUDA takes milliseconds to pin a
 * block, and freeing one waits for the whole device, so released blocks are kept until a trim.
 *
 * A released block may still be in use by queued work. That is harmless to its next user if that is
 * queued work too; the calling thread gets only blocks released before the last wait. */
#ifndef STF_GRAPH_MEMORY_PINNED_H
#define STF_GRAPH_MEMORY_PINNED_H

#include "graph/device/check.h"
#include "lib/base/buffer.h"
#include "lib/base/size_class.h"

struct stfi_pinned_class {
    struct stfi_buffer free; /* a stack of blocks, with room for all that exist */
    size_t block_count;
    size_t idle_count; /* how many at the bottom of the stack no work uses */
};

/* All zero is an empty pool. */
struct stfi_pinned {
    struct stfi_pinned_class classes[STFI_SIZE_CLASSES];
    bool any_busy;

    /* Small blocks are cut from slabs, which stay until the pool is destroyed. */
    struct stfi_buffer slabs;
    unsigned char *slab_next;
    size_t slab_left;
};

stf_status stfi_pinned_allocate(struct stfi_pinned *pool, size_t size, bool idle, void **block,
                                struct stfi_error *error);
void stfi_pinned_release(struct stfi_pinned *pool, size_t size, void *block);

/* To be called after each wait for the stream. */
void stfi_pinned_note_idle(struct stfi_pinned *pool);

/* Both follow a wait, and keep the first failure in *status. */
void stfi_pinned_trim(struct stfi_pinned *pool, stf_status *status, struct stfi_error *error);
void stfi_pinned_destroy(struct stfi_pinned *pool, stf_status *status, struct stfi_error *error);

#endif
