/* The window: the one allocation through which an epoch's data spill. It is a row of blocks. Each
 * knows the stay that has it or had it last, since whatever comes next must wait for that. */
#ifndef STF_LIB_PASSES_WINDOW_H
#define STF_LIB_PASSES_WINDOW_H

#include "lib/ir/dag.h"

struct stfi_window_block {
    size_t offset, size;
    uint32_t stay; /* STFI_NONE if nothing has used it */
};

struct stfi_window {
    struct stfi_buffer blocks;
    size_t cursor; /* the block at which the next search starts */
    size_t used;   /* the end of the highest bytes ever taken */
};

#define STFI_PRICELESS UINT64_MAX

/* What it costs to take a block. */
typedef uint64_t stfi_window_price(const void *user, const struct stfi_window_block *block);

/* Blocks by their positions. */
struct stfi_window_run {
    size_t first, end;
};

static inline struct stfi_window_block *stfi_window_blocks(const struct stfi_window *window) {
    return window->blocks.bytes;
}

static inline size_t stfi_window_count(const struct stfi_window *window) {
    return window->blocks.size / sizeof(struct stfi_window_block);
}

/* Makes the bytes from this block up to `limit` one unused block. It and stfi_window_take return
 * false when out of memory. */
bool stfi_window_clear(struct stfi_window *window, size_t first, size_t limit);

/* The run with room for `size` whose dearest block is cheapest. It is empty if there is none. */
struct stfi_window_run stfi_window_find(struct stfi_window *window, size_t size,
                                        stfi_window_price *price, const void *user);

/* Makes the first `size` bytes of the run one block, at the run's first position. */
bool stfi_window_take(struct stfi_window *window, struct stfi_window_run run, size_t size,
                      uint32_t stay);

#endif
