/* The coherence pass's rules for data that are used by tiles.
 *
 * Order. A datum's uses fall into phases: any uses of one split's tiles, or any reads. To the
 * hazard pass, every operation of a phase reads the whole, and an empty operation between two
 * phases writes it. Within a phase each tile is a datum of its own. So no pass needs to know where
 * tiles lie, and other sizes of the same pattern are the same key.
 *
 * Validity. While its tiles are in use the whole stays valid at one place, its anchor: the device,
 * unless only host tasks use it. A host task on a tile of a datum anchored on the device fetches
 * that tile alone, and what it writes is sent back at once. */
#ifndef STF_LIB_PLAN_TILES_H
#define STF_LIB_PLAN_TILES_H

#include "lib/plan/builder.h"

/* In place of a split: the whole, or tiles of several splits. */
#define STFI_ANY_PART (STFI_NONE - 1)

/* By datum. */
struct stfi_tile_state {
    /* Of a whole. */
    uint32_t phase_split; /* a split, STFI_ANY_PART, or STFI_NONE if the phase has no use yet */
    bool phase_writes;
    uint8_t anchor;

    /* For a whole, counts phases from 1. For a tile, the phase in which it came to the host. */
    uint32_t phase;
};

/* To be freed with free(); NULL when out of memory. */
struct stfi_tile_state *stfi_tiles_begin(struct stfi_key key);

/* Joins the whole's phase, or ends it and starts another. */
void stfi_tiles_enter_phase(struct stfi_builder *builder, struct stfi_tile_state *tiles,
                            uint32_t whole, uint32_t split, bool writes);

/* After an operation that writes the whole, which needs no phase. */
void stfi_tiles_end_phase(struct stfi_tile_state *tiles, uint32_t whole);

/* What comes before a task that uses the tile, among that task's accesses, and after it. */
void stfi_tiles_before(struct stfi_builder *builder, struct stfi_tile_state *tiles, uint32_t tile,
                       enum stfi_place place, bool needs_contents);
void stfi_tiles_hold_whole(struct stfi_builder *builder, const struct stfi_tile_state *tiles,
                           uint32_t whole, enum stfi_place place);
void stfi_tiles_after_write(struct stfi_builder *builder, struct stfi_tile_state *tiles,
                            uint32_t tile, enum stfi_place place);

#endif
