/* The coherence pass's rules for repeat, while and if blocks.
 *
 * A block's tasks stay in the flat schedule, between markers that are barriers. What makes the
 * schedule right for any number of iterations is that a body leaves each datum as it found it: one
 * that it only reads is valid wherever it is read, and one that it writes is valid at one place. */
#ifndef STF_LIB_PLAN_BLOCKS_H
#define STF_LIB_PLAN_BLOCKS_H

#include "lib/plan/tiles.h"

struct stfi_block_use;

/* All zero for a key with no blocks. */
struct stfi_blocks {
    struct stfi_block_use *uses; /* by datum */
    uint32_t *listed;            /* the wholes that the block in hand uses */
    uint32_t listed_count;
    uint32_t open[STFI_MAX_DEPTH]; /* the words at which the open blocks start */
    uint32_t depth;
};

/* Returns false when out of memory. */
bool stfi_blocks_begin(struct stfi_key key, struct stfi_blocks *blocks);
void stfi_blocks_free(struct stfi_blocks *blocks);

/* Adds what must come before the marker that starts at this word, and lists its block's data. */
void stfi_blocks_before_marker(struct stfi_builder *builder, struct stfi_tile_state *tiles,
                               struct stfi_blocks *blocks, uint32_t start);

/* Whether a listed datum is a temporary whose contents must last through the whole block. */
bool stfi_blocks_lives_through(const struct stfi_builder *builder, const struct stfi_blocks *blocks,
                               uint32_t whole);

/* Sets each marker's partner, and whether the host must drive its block. */
void stfi_blocks_link(struct stfi_op *ops, uint32_t op_count);

#endif
