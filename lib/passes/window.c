#include "lib/passes/window.h"

/* A search that has found room stops after this many blocks, which keeps planning linear. */
enum { MOST_COMPARED = 1024 };

bool stfi_window_clear(struct stfi_window *window, size_t first, size_t limit) {
    const struct stfi_window_block *blocks = stfi_window_blocks(window);
    const size_t offset = first == 0 ? 0 : blocks[first - 1].offset + blocks[first - 1].size;
    const struct stfi_window_block rest = {offset, limit - offset, STFI_NONE};
    window->blocks.size = first * sizeof rest;
    return stfi_buffer_append(&window->blocks, &rest, sizeof rest);
}

struct stfi_window_run stfi_window_find(struct stfi_window *window, size_t size,
                                        stfi_window_price *price, const void *user) {
    const struct stfi_window_block *blocks = stfi_window_blocks(window);
    const size_t count = stfi_window_count(window);
    struct stfi_window_run best = {0};
    uint64_t lowest = STFI_PRICELESS;
    const size_t start = count > MOST_COMPARED ? window->cursor : 0;
    for (size_t i = 0; i < count && (i < MOST_COMPARED || lowest == STFI_PRICELESS); i++) {
        struct stfi_window_run run = {(start + i) % count, (start + i) % count};
        uint64_t dearest = 0;
        size_t room = 0;
        for (; room < size && run.end < count && dearest < lowest; room += blocks[run.end++].size)
            dearest = stfi_larger(dearest, price(user, &blocks[run.end]));
        if (room >= size && dearest < lowest) {
            best = run;
            lowest = dearest;
        }
    }
    window->cursor = best.first;
    return best;
}

bool stfi_window_take(struct stfi_window *window, struct stfi_window_run run, size_t size,
                      uint32_t stay) {
    if (!stfi_buffer_reserve(&window->blocks, sizeof(struct stfi_window_block)))
        return false;
    struct stfi_window_block *blocks = stfi_window_blocks(window);
    const struct stfi_window_block last = blocks[run.end - 1];
    const size_t end = blocks[run.first].offset + size;
    const struct stfi_window_block made[] = {{blocks[run.first].offset, size, stay},
                                             {end, last.offset + last.size - end, last.stay}};
    const size_t made_count = made[1].size != 0 ? 2 : 1;
    const size_t later = stfi_window_count(window) - run.end;
    if (run.first + made_count != run.end)
        memmove(blocks + run.first + made_count, blocks + run.end, later * sizeof *blocks);
    memcpy(blocks + run.first, made, made_count * sizeof *blocks);
    window->blocks.size = (run.first + made_count + later) * sizeof *blocks;
    window->used = stfi_larger(window->used, end);
    return true;
}
