/* Counts heap allocations, and makes a chosen one fail.
 *
 * The linker routes malloc, calloc, realloc, aligned_alloc and free here from every object of the
 * executable. That is the engine and the test's own code; the simulated runtime, the fixture and
 * shared libraries such as cmocka go around it. */
#ifndef STF_TESTS_SIM_HEAP_H
#define STF_TESTS_SIM_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_usage {
    uint64_t allocations; /* attempts since the process began, realloc included */
    int64_t blocks;       /* live now */
    int64_t bytes;
};
struct heap_usage heap_usage(void);

/* Makes the nth allocation from now, counting from 1, return NULL. */
void heap_fail_allocation(uint64_t nth);

/* For any other pattern: each allocation fails if `refuses` says so. */
void heap_fail_allocations_by(bool (*refuses)(void));

/* Disarms both. Returns whether the nth allocation was made to fail. */
bool heap_stop_failing(void);

/* Counts an attempt, for code that stands in for a library which allocates. */
bool heap_may_allocate(void);

/* Memory that is not counted. It is zeroed, what a resize adds aside, and never NULL: the process
 * ends if there is none. */
void *heap_private_alloc(size_t size);
void *heap_private_aligned(size_t alignment, size_t size);
void *heap_private_resize(void *memory, size_t size);
void heap_private_free(void *memory);

#endif
