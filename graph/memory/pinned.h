/* Pinned host memory, for the host copies of data. CUDA takes milliseconds to pin a chunk, and a
 * new address means patching, so released chunks are kept until a trim, or until a larger one takes
 * their place.
 *
 * A released chunk may still be in use by queued work. That is harmless to its next user if that is
 * queued work too; the calling thread gets only chunks released before the last wait. */
#ifndef STF_GRAPH_MEMORY_PINNED_H
#define STF_GRAPH_MEMORY_PINNED_H

#include "graph/memory/shared.h"
#include "lib/base/size.h"

#include <stf/place.h>

struct stfi_pinned_class {
    struct stfi_buffer free; /* a stack of chunks, with room for all that exist */
    size_t chunk_count;
    size_t idle_count; /* how many at the bottom of the stack no work uses */
};

/* All zero after the first five fields is an empty one. */
struct stfi_pinned {
    const struct stfi_device *device;
    size_t *bytes;               /* that it has, headers aside */
    uint64_t *unpinnings;        /* counts the chunks that go back to CUDA */
    int guests[STF_MAX_DEVICES]; /* the context's other GPUs */
    unsigned guest_count;

    /* Chunks come from this pool, or if it is NULL from cudaHostAlloc. */
    bool opened;
    cudaMemPool_t pool;

    struct stfi_pinned_class classes[STFI_SIZE_CLASSES];
    bool any_busy;

    /* Small chunks are cut from slabs, which stay until the end. */
    struct stfi_buffer slabs;
    unsigned char *slab_next;
    size_t slab_left;
};

stf_status stfi_pinned_allocate(struct stfi_pinned *pinned, size_t size, bool idle, void **chunk);
/* `idle` says that no queued work uses it. */
void stfi_pinned_release(struct stfi_pinned *pinned, size_t size, bool idle, void *chunk);

/* To be called after each wait for the stream. */
void stfi_pinned_note_idle(struct stfi_pinned *pinned);

/* Both follow a wait, and keep the first failure in *status. */
void stfi_pinned_trim(struct stfi_pinned *pinned, stf_status *status);
void stfi_pinned_destroy(struct stfi_pinned *pinned, stf_status *status);

#endif
