/* Device memory: where it comes from, a cap on it, and giving it back.
 *
 * When an allocation fails, at the cap or because the device is full, the context drops its cached
 * graphs, its idle blocks, and device copies of data that are also valid on the host, and tries
 * again. If that fails too, the call returns STF_ERROR_OUT_OF_MEMORY with the sizes and the largest
 * data, and no datum has lost its contents. stf_counters has the bytes held and their peak.
 *
 * The host back end has no device memory, and accepts all of this to no effect. */
#ifndef STF_MEMORY_H
#define STF_MEMORY_H

#include <stf/status.h>

STF_BEGIN_C_

/* A stream-ordered allocator, such as RMM's or PyTorch's, for stf_context_params. It then provides
 * all device memory for data, temporaries and scratch. Its functions are called on the thread of an
 * stf call, with `device` current, and must not call stf. */
typedef struct stf_allocator {
    /* Memory that is aligned to 256 bytes, for work queued on `stream` from now on; or NULL. */
    void *(*allocate)(void *user, size_t size, int device, struct CUstream_st *stream);

    /* Work that is already queued on `stream` may still be using the memory. */
    void (*release)(void *user, void *memory, size_t size, int device, struct CUstream_st *stream);

    /* Optional. Asked to return idle memory to the system, after the context has waited. */
    void (*trim)(void *user, int device);

    void *user;
    uint64_t reserved[4];
} stf_allocator;

/* Bounds the device memory that the context holds on each device for data, temporaries and scratch;
 * 0 lifts the bound. Wrapped memory and the graphs themselves do not count. Setting or lifting one
 * empties the cache. What is held already stays, also above the cap, until something needs room. */
STF_API stf_status stf_memory_cap(stf_context *ctx, size_t max_bytes);

/* Waits for submitted epochs, and returns idle memory to the system. Cached graphs and pending
 * tasks stay. With `copies`, device copies of data that are also valid on the host go too. */
STF_API stf_status stf_memory_trim(stf_context *ctx, bool copies);

STF_END_C_

#endif
