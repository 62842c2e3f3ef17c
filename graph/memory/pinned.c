#include "graph/memory/pinned.h"

#include <string.h>

enum { SLAB_BYTES = 256 * 1024, MAX_SMALL_BYTES = SLAB_BYTES / 4 };

/* A large chunk also serves this many classes below its own, which is down to half its size. So it
 * has its class in a header, whose size keeps the alignment. */
enum { CLASSES_SERVED = 4, HEADER_BYTES = 256 };

static size_t free_count(const struct stfi_pinned_class *size_class) {
    return size_class->free.size / sizeof(void *);
}

static stf_status open_pool(struct stfi_pinned *pinned) {
    const struct stfi_device *device = pinned->device;
    stf_status status = stfi_shared_pool(device, STFI_PINNED_POOL, &pinned->pool);
    for (unsigned i = 0; status == STF_OK && pinned->pool && i < pinned->guest_count; i++)
        status = stfi_pool_let_in(pinned->pool, pinned->guests[i], device->error);
    pinned->opened = status == STF_OK;
    return status;
}

/* A stream with no other work makes the memory ready at once. Making one takes microseconds. */
static stf_status take_from_pool(const struct stfi_pinned *pinned, size_t size, void **memory) {
    struct stfi_error *error = pinned->device->error;
    cudaStream_t stream = NULL;
    stf_status status = stfi_device_make_stream(pinned->device, &stream);
    if (status == STF_OK)
        status = STFI_CUDA(error, cudaMallocFromPoolAsync, memory, size, pinned->pool, stream);
    if (status == STF_OK) {
        status = stfi_cuda_check(error, "cudaStreamSynchronize", stfi_stream_synchronise(stream));
        if (status != STF_OK)
            (void)stfi_cuda_try(cudaFreeAsync(*memory, stream));
    }
    STFI_DISCARD(pinned->device, cudaStreamDestroy, stream);
    return status;
}

static stf_status pin(struct stfi_pinned *pinned, size_t size, void **memory) {
    struct stfi_error *error = pinned->device->error;
    stf_status status = pinned->opened ? STF_OK : open_pool(pinned);
    if (status == STF_OK)
        status = pinned->pool ? take_from_pool(pinned, size, memory)
                              : STFI_CUDA(error, cudaHostAlloc, memory, size, cudaHostAllocDefault);
    if (status != STF_OK)
        stfi_error_prefix(error, "allocating %zu bytes of pinned host memory", size);
    return status;
}

static void unpin(const struct stfi_pinned *pinned, void *memory, stf_status *status) {
    const struct stfi_device *device = pinned->device;
    if (pinned->pool)
        stfi_cuda_keep_first(status, device->error, "cudaFreeAsync",
                             stfi_pool_free(device, memory));
    else
        STFI_CLEAN_UP(device, status, cudaFreeHost, memory);
    ++*pinned->unpinnings;
}

static stf_status cut_from_slab(struct stfi_pinned *pinned, size_t size, void **chunk) {
    if (pinned->slab_left < size) {
        void **slab = stfi_buffer_extend(&pinned->slabs, sizeof *slab);
        if (!slab)
            return stfi_fail_host_memory(pinned->device->error, "the pool of pinned memory");
        const stf_status status = pin(pinned, SLAB_BYTES, slab);
        if (status != STF_OK) {
            pinned->slabs.size -= sizeof *slab;
            return status;
        }
        pinned->slab_next = *slab;
        pinned->slab_left = SLAB_BYTES;
        *pinned->bytes += SLAB_BYTES;
    }
    *chunk = pinned->slab_next;
    pinned->slab_next += size;
    pinned->slab_left -= size;
    return STF_OK;
}

/* NULL if there is none. */
static unsigned char *reuse(struct stfi_pinned_class *size_class, bool idle) {
    void **stack = size_class->free.bytes;
    const size_t count = free_count(size_class);
    const size_t usable = idle ? size_class->idle_count : count;
    if (usable == 0)
        return NULL;
    void *chunk = stack[usable - 1];
    stack[usable - 1] = stack[count - 1];
    size_class->free.size -= sizeof *stack;
    size_class->idle_count -= usable == size_class->idle_count;
    return chunk;
}

/* Returns whether the class, which is of large chunks, had a released one. */
static bool drop_one(struct stfi_pinned *pinned, unsigned number, stf_status *status) {
    unsigned char *chunk = reuse(&pinned->classes[number], false);
    if (chunk) {
        pinned->classes[number].chunk_count--;
        *pinned->bytes -= stfi_size_class_bytes(number);
        unpin(pinned, chunk - HEADER_BYTES, status);
    }
    return chunk != NULL;
}

/* The new chunk replaces a released one that it can serve for, so a buffer that grows leaves no
 * trail. Without a pool that would wait for the device, and is left to a trim. */
static stf_status pin_large(struct stfi_pinned *pinned, unsigned number, void **chunk) {
    const unsigned small = stfi_size_class(MAX_SMALL_BYTES);
    stf_status status = STF_OK;
    for (unsigned i = number - 1; pinned->pool && i > small && i + CLASSES_SERVED >= number; i--)
        if (drop_one(pinned, i, &status))
            break;
    void *memory = NULL;
    if (status == STF_OK)
        status = pin(pinned, HEADER_BYTES + stfi_size_class_bytes(number), &memory);
    if (status != STF_OK)
        return status;
    *chunk = (unsigned char *)memcpy(memory, &number, sizeof number) + HEADER_BYTES;
    *pinned->bytes += stfi_size_class_bytes(number);
    return STF_OK;
}

stf_status stfi_pinned_allocate(struct stfi_pinned *pinned, size_t size, bool idle, void **chunk) {
    const unsigned number = stfi_size_class(size);
    const bool large = size > MAX_SMALL_BYTES;
    const unsigned last = number + (large ? CLASSES_SERVED : 0);
    for (unsigned i = number; i <= last && i < STFI_SIZE_CLASSES; i++) {
        *chunk = reuse(&pinned->classes[i], idle);
        if (*chunk)
            return STF_OK;
    }

    /* Reserved now, so that releasing cannot fail. */
    struct stfi_pinned_class *size_class = &pinned->classes[number];
    if (!stfi_buffer_reserve(&size_class->free, (size_class->chunk_count + 1) * sizeof(void *)))
        return stfi_fail_host_memory(pinned->device->error, "the pool of pinned memory");
    const stf_status status = large ? pin_large(pinned, number, chunk)
                                    : cut_from_slab(pinned, stfi_size_class_bytes(number), chunk);
    size_class->chunk_count += status == STF_OK;
    return status;
}

void stfi_pinned_release(struct stfi_pinned *pinned, size_t size, bool idle, void *chunk) {
    unsigned number = stfi_size_class(size);
    if (size > MAX_SMALL_BYTES) {
        unsigned char *header = (unsigned char *)chunk - HEADER_BYTES;
        if (stfi_device_is_lost(pinned->device)) { /* the header may be unmapped */
            unpin(pinned, header, &(stf_status){STF_OK});
            return;
        }
        memcpy(&number, header, sizeof number);
    }
    struct stfi_pinned_class *size_class = &pinned->classes[number];
    void **stack = size_class->free.bytes;
    stack[free_count(size_class)] = chunk;
    if (idle) {
        stack[free_count(size_class)] = stack[size_class->idle_count];
        stack[size_class->idle_count++] = chunk;
    }
    size_class->free.size += sizeof chunk;
    pinned->any_busy = true;
}

void stfi_pinned_note_idle(struct stfi_pinned *pinned) {
    for (int i = 0; pinned->any_busy && i < STFI_SIZE_CLASSES; i++)
        pinned->classes[i].idle_count = free_count(&pinned->classes[i]);
    pinned->any_busy = false;
}

static void drop_large_chunks(struct stfi_pinned *pinned, stf_status *status) {
    for (unsigned i = stfi_size_class(MAX_SMALL_BYTES) + 1; i < STFI_SIZE_CLASSES; i++)
        while (drop_one(pinned, i, status)) {
        }
}

/* A pool gives back only what a wait has shown to be free. */
static void trim_pool(const struct stfi_pinned *pinned, size_t keep, stf_status *status) {
    if (!pinned->pool)
        return;
    STFI_CLEAN_UP(pinned->device, status, cudaStreamSynchronize, pinned->device->stream);
    STFI_CLEAN_UP(pinned->device, status, cudaMemPoolTrimTo, pinned->pool, keep);
}

void stfi_pinned_trim(struct stfi_pinned *pinned, stf_status *status) {
    drop_large_chunks(pinned, status);
    trim_pool(pinned, 0, status);
}

void stfi_pinned_destroy(struct stfi_pinned *pinned, stf_status *status) {
    drop_large_chunks(pinned, status);
    for (size_t i = 0; i < pinned->slabs.size / sizeof(void *); i++)
        unpin(pinned, ((void **)pinned->slabs.bytes)[i], status);
    trim_pool(pinned, STFI_POOL_GRANULE, status);
    stfi_buffer_free(&pinned->slabs);
    for (int i = 0; i < STFI_SIZE_CLASSES; i++)
        stfi_buffer_free(&pinned->classes[i].free);
}
