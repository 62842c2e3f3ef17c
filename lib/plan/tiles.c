#include "lib/plan/tiles.h"

#include <stdlib.h>

struct stfi_tile_state *stfi_tiles_begin(struct stfi_key key) {
    const uint32_t count = stfi_key_datum_count(key);
    struct stfi_tile_state *tiles = calloc((size_t)count + 1, sizeof *tiles);
    if (!tiles)
        return NULL;
    for (uint32_t datum = 0; datum < count; datum++) {
        const uint32_t state = stfi_key_states(key)[datum];
        tiles[datum].phase_split = STFI_NONE;
        tiles[datum].anchor = state & STFI_STATE_USERS_DEVICE ? STFI_DEVICE : STFI_HOST;
        tiles[datum].phase = state & STFI_STATE_TILE ? 0 : 1;
    }
    for (size_t start = 0; stfi_key_has_tiles(key) && start < stfi_key_task_words(key);) {
        const struct stfi_task task = stfi_key_task(key, start);
        for (uint32_t i = 0; i < task.arg_count; i++)
            if (stfi_arg_mode(task.args[i]) != 0 && stfi_kind_place(task.kind) == STFI_DEVICE)
                tiles[stfi_key_whole(key, stfi_arg_number(task.args[i]))].anchor = STFI_DEVICE;
        start = task.end;
    }
    return tiles;
}

void stfi_tiles_end_phase(struct stfi_tile_state *tiles, uint32_t whole) {
    tiles[whole].phase_split = STFI_NONE;
    tiles[whole].phase_writes = false;
    tiles[whole].phase++;
}

void stfi_tiles_enter_phase(struct stfi_builder *builder, struct stfi_tile_state *tiles,
                            uint32_t whole, uint32_t split, bool writes) {
    struct stfi_tile_state *state = &tiles[whole];
    const bool same_split = state->phase_split == split && split != STFI_ANY_PART;
    if (state->phase_split != STFI_NONE && !same_split && (state->phase_writes || writes)) {
        stfi_builder_access(builder, whole, STFI_WRITES, state->anchor);
        stfi_builder_op(builder, STFI_NOTHING);
        stfi_tiles_end_phase(tiles, whole);
    }
    state->phase_split = state->phase_split == STFI_NONE || same_split ? split : STFI_ANY_PART;
    state->phase_writes |= writes;
}

static bool is_away(const struct stfi_builder *builder, const struct stfi_tile_state *tiles,
                    uint32_t whole, enum stfi_place place) {
    return place != tiles[whole].anchor && !(builder->states[whole] & STFI_STATE_UNIFIED);
}

/* A tile's gaps are its neighbours. */
static void fetch_tile(struct stfi_builder *builder, uint32_t tile, uint32_t whole,
                       enum stfi_place place) {
    stfi_builder_access(builder, tile, STFI_FETCHES, place);
    stfi_builder_access(builder, whole, STFI_READS, STFI_DEVICE);
    stfi_builder_op(builder,
                    builder->states[tile] & STFI_STATE_GAPS ? STFI_FETCH_WALK : STFI_FETCH_BLOCK);
}

void stfi_tiles_before(struct stfi_builder *builder, struct stfi_tile_state *tiles, uint32_t tile,
                       enum stfi_place place, bool needs_contents) {
    const uint32_t whole = stfi_key_whole(builder->key, tile);
    stfi_builder_make_valid(builder, whole, tiles[whole].anchor);
    if (needs_contents && stfi_builder_lacks(builder, whole, place) &&
        tiles[tile].phase != tiles[whole].phase) {
        fetch_tile(builder, tile, whole, place);
        tiles[tile].phase = tiles[whole].phase;
    }
}

void stfi_tiles_hold_whole(struct stfi_builder *builder, const struct stfi_tile_state *tiles,
                           uint32_t whole, enum stfi_place place) {
    stfi_builder_access(builder, whole, STFI_READS, place);
    if (is_away(builder, tiles, whole, place)) /* the upload of the whole reads the host copy */
        stfi_builder_access(builder, whole, STFI_READS, STFI_DEVICE);
}

void stfi_tiles_after_write(struct stfi_builder *builder, struct stfi_tile_state *tiles,
                            uint32_t tile, enum stfi_place place) {
    const uint32_t whole = stfi_key_whole(builder->key, tile);
    struct stfi_exit *current = &builder->current[whole];
    current->written = true;
    if (is_away(builder, tiles, whole, place)) {
        fetch_tile(builder, tile, whole, STFI_DEVICE);
        current->valid |= STFI_AT(STFI_DEVICE);
        tiles[tile].phase = tiles[whole].phase;
    } else {
        current->valid = (uint8_t)STFI_AT(place);
        tiles[tile].phase = 0;
    }
}
