#include "heap.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The names that the linker's --wrap option uses. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
void *real_aligned_alloc(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void real_free(void *memory) __asm__("__real_free");
void *counted_malloc(size_t size) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *counted_realloc(void *memory, size_t size) __asm__("__wrap_realloc");
void *counted_aligned_alloc(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void counted_free(void *memory) __asm__("__wrap_free");

static _Atomic uint64_t attempts;
static _Atomic uint64_t doomed_attempt; /* 0: none */
static bool (*_Atomic judge)(void);
static _Atomic int64_t live_blocks;
static _Atomic int64_t live_bytes;

bool heap_may_allocate(void) {
    bool (*const refuses)(void) = judge;
    return ++attempts != doomed_attempt && !(refuses && refuses());
}

static void *count_block(void *memory) {
    if (memory) {
        live_blocks++;
        live_bytes += (int64_t)malloc_usable_size(memory);
    }
    return memory;
}

static void discount_block(void *memory) {
    if (memory) {
        live_blocks--;
        live_bytes -= (int64_t)malloc_usable_size(memory);
    }
}

void *counted_malloc(size_t size) {
    return heap_may_allocate() ? count_block(real_malloc(size)) : NULL;
}

void *counted_calloc(size_t count, size_t size) {
    return heap_may_allocate() ? count_block(real_calloc(count, size)) : NULL;
}

void *counted_aligned_alloc(size_t alignment, size_t size) {
    return heap_may_allocate() ? count_block(real_aligned_alloc(alignment, size)) : NULL;
}

void *counted_realloc(void *memory, size_t size) {
    if (!heap_may_allocate())
        return NULL;
    discount_block(memory);
    void *moved = real_realloc(memory, size);
    count_block(moved || size == 0 ? moved : memory);
    return moved;
}

void counted_free(void *memory) {
    discount_block(memory);
    real_free(memory);
}

struct heap_usage heap_usage(void) {
    return (struct heap_usage){attempts, live_blocks, live_bytes};
}

void heap_fail_allocation(uint64_t nth) {
    doomed_attempt = attempts + nth;
}

void heap_fail_allocations_by(bool (*refuses)(void)) {
    judge = refuses;
}

bool heap_stop_failing(void) {
    judge = NULL;
    uint64_t doomed = atomic_exchange(&doomed_attempt, 0);
    return doomed != 0 && doomed <= attempts;
}

static void *require(void *memory) {
    if (!memory) {
        (void)fputs("the simulated runtime is out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *heap_private_alloc(size_t size) {
    return require(real_calloc(1, size ? size : 1));
}

void *heap_private_aligned(size_t alignment, size_t size) {
    /* Unlike aligned_alloc this takes the exact size, so a sanitizer sees the smallest overrun. */
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, size ? size : 1) != 0)
        memory = NULL;
    return memset(require(memory), 0, size);
}

void *heap_private_resize(void *memory, size_t size) {
    return require(real_realloc(memory, size ? size : 1));
}

void heap_private_free(void *memory) {
    real_free(memory);
}
