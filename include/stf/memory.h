/* Device memory: custom allocators, a cap on usage, spilling, and returning memory to the system.
 *
 * An allocation can fail because of the cap, or because the device is full. The context then frees
 * the following, and tries again:
 *
 * - its idle allocations;
 * - device copies of data that are also valid on the host;
 * - as many of its cached graphs as it must, the least recently used first;
 * - data that the epoch does not use, which it first copies to pinned host memory.
 *
 * An epoch that still does not fit spills: some of its data stay on the host, and come to the
 * device only around the tasks that use them. Tiles then come separately. So a task must reach each
 * tile through the pointer that it gets for that tile, or for one that touches it in memory.
 *
 * If one task's data cannot fit, the call returns STF_ERROR_OUT_OF_MEMORY, and no datum has lost
 * its contents. The message names the task and gives the sizes. stf_counters has the bytes held,
 * their peak, and the bytes spilled.
 *
 * The host back end has no device memory. It accepts everything here, to no effect. */
#ifndef STF_MEMORY_H
#define STF_MEMORY_H

#include <stf/status.h>

STF_BEGIN_C_

/* A stream-ordered allocator, such as RMM's or PyTorch's. If you pass one in stf_context_params, it
 * provides all device memory for data, temporaries and scratch. Its functions are called on the
 * thread of an stf call, with `device` current. They must not call stf. */
typedef struct stf_allocator {
    /* Returns memory that is aligned to 256 bytes, or NULL on failure. The memory must be usable by
     * work that is queued on `stream` from now on. */
    void *(*allocate)(void *user, size_t size, int device, struct CUstream_st *stream);

    /* Frees memory in stream order: work that is already queued on `stream` may still be using
     * it. */
    void (*release)(void *user, void *memory, size_t size, int device, struct CUstream_st *stream);

    /* Optional. Returns idle memory to the system. The context waits for its work before it calls
     * this. */
    void (*trim)(void *user, int device);

    void *user;
    uint64_t reserved[4];
} stf_allocator;

/* Limits the device memory that the context holds on each device for data, temporaries and scratch.
 * 0 removes the cap, and is the default. Wrapped memory and the graphs themselves do not count.
 *
 * The call frees nothing. Memory that is already held stays, even above the cap, until an
 * allocation needs room. Going from no cap to a cap, or back, empties the graph cache when the next
 * epoch is launched. */
STF_API stf_status stf_memory_cap(stf_context *ctx, size_t max_bytes);

/* Limits spilling: it fails with STF_ERROR_OUT_OF_MEMORY rather than take the context's pinned host
 * memory above this. 0 is the default, which is half of the machine's memory. Wrapped memory does
 * not count. The call frees nothing. */
STF_API stf_status stf_memory_spill_cap(stf_context *ctx, size_t max_bytes);

/* Waits for submitted epochs, and returns idle memory to the system. If `copies` is true, it also
 * frees the device copies of data that are valid on the host. Cached graphs and pending tasks
 * stay. */
STF_API stf_status stf_memory_trim(stf_context *ctx, bool copies);

STF_END_C_

#endif
