#include "graph/memory/pinned.h"

enum { SLAB_BYTES = 256 * 1024, MAX_SMALL_BYTES = SLAB_BYTES / 4 };

static size_t free_count(const struct stfi_pinned_class *size_class) {
    return size_class->free.size / sizeof(void *);
}

static stf_status pin(size_t size, void **block, struct stfi_error *error) {
    const stf_status status = STFI_CUDA(error, cudaHostAlloc, block, size, cudaHostAllocDefault);
    if (status != STF_OK)
        stfi_error_prefix(error, "allocating %zu bytes of pinned host memory", size);
    return status;
}

static stf_status cut_from_slab(struct stfi_pinned *pool, size_t size, void **block,
                                struct stfi_error *error) {
    if (pool->slab_left < size) {
        void **slab = stfi_buffer_extend(&pool->slabs, sizeof *slab);
        if (!slab)
            return stfi_fail_host_memory(error, "the pool of pinned memory");
        const stf_status status = pin(SLAB_BYTES, slab, error);
        if (status != STF_OK) {
            pool->slabs.size -= sizeof *slab;
            return status;
        }
        pool->slab_next = *slab;
        pool->slab_left = SLAB_BYTES;
    }
    *block = pool->slab_next;
    pool->slab_next += size;
    pool->slab_left -= size;
    return STF_OK;
}

stf_status stfi_pinned_allocate(struct stfi_pinned *pool, size_t size, bool idle, void **block,
                                struct stfi_error *error) {
    struct stfi_pinned_class *size_class = &pool->classes[stfi_size_class(size)];
    void **stack = size_class->free.bytes;
    const size_t count = free_count(size_class);
    const size_t usable = idle ? size_class->idle_count : count;
    if (usable > 0) {
        *block = stack[usable - 1];
        stack[usable - 1] = stack[count - 1];
        size_class->free.size -= sizeof *stack;
        size_class->idle_count -= usable == size_class->idle_count;
        return STF_OK;
    }

    /* Reserved now, so that releasing cannot fail. */
    if (!stfi_buffer_reserve(&size_class->free, (size_class->block_count + 1) * sizeof *stack))
        return stfi_fail_host_memory(error, "the pool of pinned memory");
    const size_t bytes = stfi_size_class_bytes(stfi_size_class(size));
    const stf_status status = bytes <= MAX_SMALL_BYTES ? cut_from_slab(pool, bytes, block, error)
                                                       : pin(bytes, block, error);
    size_class->block_count += status == STF_OK;
    return status;
}

void stfi_pinned_release(struct stfi_pinned *pool, size_t size, void *block) {
    struct stfi_pinned_class *size_class = &pool->classes[stfi_size_class(size)];
    ((void **)size_class->free.bytes)[free_count(size_class)] = block;
    size_class->free.size += sizeof block;
    pool->any_busy = true;
}

void stfi_pinned_note_idle(struct stfi_pinned *pool) {
    for (int i = 0; pool->any_busy && i < STFI_SIZE_CLASSES; i++)
        pool->classes[i].idle_count = free_count(&pool->classes[i]);
    pool->any_busy = false;
}

static void unpin_all(struct stfi_buffer *blocks, stf_status *status, struct stfi_error *error) {
    for (size_t i = 0; i < blocks->size / sizeof(void *); i++)
        STFI_CUDA_ANYWAY(status, error, cudaFreeHost, ((void **)blocks->bytes)[i]);
    blocks->size = 0;
}

void stfi_pinned_trim(struct stfi_pinned *pool, stf_status *status, struct stfi_error *error) {
    for (unsigned i = stfi_size_class(MAX_SMALL_BYTES) + 1; i < STFI_SIZE_CLASSES; i++) {
        struct stfi_pinned_class *size_class = &pool->classes[i];
        size_class->block_count -= free_count(size_class);
        size_class->idle_count = 0;
        unpin_all(&size_class->free, status, error);
    }
}

void stfi_pinned_destroy(struct stfi_pinned *pool, stf_status *status, struct stfi_error *error) {
    stfi_pinned_trim(pool, status, error);
    unpin_all(&pool->slabs, status, error);
    stfi_buffer_free(&pool->slabs);
    for (int i = 0; i < STFI_SIZE_CLASSES; i++)
        stfi_buffer_free(&pool->classes[i].free);
}
