/* The directory of one datum: which stores hold which of its elements. */
#ifndef STF_LIB_DATA_DIRECTORY_H
#define STF_LIB_DATA_DIRECTORY_H

#include "lib/base/buffer.h"
#include "lib/data/layout.h"
#include "lib/data/stores.h"

/* Parts: boxes of a datum's elements, by their positions from 0. */

struct stfi_part {
    size_t lower[STF_MAX_RANK];
    size_t upper[STF_MAX_RANK];
};

/* A run of elements that ignores the ends of rows takes this many at most. */
struct stfi_parts {
    unsigned count;
    struct stfi_part of[2 * STF_MAX_RANK - 1];
};

struct stfi_part stfi_part_all(const struct stfi_layout *whole);

/* The elements of a tile that lies `offset` bytes into its whole. A tile of a lower rank than its
 * whole is a run of consecutive elements. */
struct stfi_parts stfi_parts_of(const struct stfi_layout *whole, size_t offset,
                                const struct stfi_layout *tile);

/* The inverse, for one part. Returns its offset. */
size_t stfi_part_layout(const struct stfi_layout *whole, const struct stfi_part *part,
                        struct stfi_layout *layout);

static inline bool stfi_parts_meet(const struct stfi_part *a, const struct stfi_part *b) {
    for (unsigned d = STF_MAX_RANK; d-- > 0;)
        if (a->lower[d] >= b->upper[d] || b->lower[d] >= a->upper[d])
            return false;
    return true;
}

/* What is true of some pieces together. */
struct stfi_holding {
    uint32_t holders; /* of all of them */
    uint32_t owners;  /* of any */
};

struct stfi_piece {
    struct stfi_part part;
    uint32_t holders;
    uint32_t owner; /* the holder that it was written in */

    /* The directory's: its children, and a summary of the subtree. */
    size_t below[2];
    struct stfi_part bounds;
    struct stfi_holding holding;
};

/* Disjoint pieces. Elements that were never written are in none. All zero is an empty one.
 *
 * The pieces are a treap, in the order of their first elements, so that neighbours stay together
 * in whatever order they were cut. A link is a position plus one. */
struct stfi_directory {
    struct stfi_buffer pieces;
    size_t root;
};

static inline const struct stfi_piece *stfi_pieces(const struct stfi_directory *directory) {
    return directory->pieces.bytes;
}

static inline size_t stfi_piece_count(const struct stfi_directory *directory) {
    return directory->pieces.size / sizeof(struct stfi_piece);
}

void stfi_directory_clear(struct stfi_directory *directory);
void stfi_directory_free(struct stfi_directory *directory);

/* The first piece that meets the part, is held in none of `unless_in`, and starts after `after`
 * does, unless that is NULL. NULL if there is none. It lasts until a cut or a write. */
const struct stfi_piece *stfi_directory_next(const struct stfi_directory *directory,
                                             const struct stfi_part *part, uint32_t unless_in,
                                             const struct stfi_part *after);

/* Runs a statement for each such piece. */
#define STFI_FOR_PIECES(piece, directory, area, unless_in)                                         \
    for (const struct stfi_piece *piece = stfi_directory_next(directory, area, unless_in, NULL);   \
         piece; (piece) = stfi_directory_next(directory, area, unless_in, &(piece)->part))

/* These two return false when out of memory. The directory then still says what it said. */

/* Cuts pieces, so that each is inside the part, outside it, or held in one of `unless_in`. */
bool stfi_directory_cut(struct stfi_directory *directory, const struct stfi_part *part,
                        uint32_t unless_in);

/* Notes that the store now has the only valid copy of the part. */
bool stfi_directory_write(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store);

/* Notes that the store now has a copy of the piece too. */
void stfi_directory_share(struct stfi_directory *directory, const struct stfi_piece *piece,
                          unsigned store);

/* Of the pieces that meet the part. */
struct stfi_holding stfi_directory_holding(const struct stfi_directory *directory,
                                           const struct stfi_part *part);

/* The stores that have every written element of the part. */
static inline uint32_t stfi_directory_holders(const struct stfi_directory *directory,
                                              const struct stfi_part *part) {
    return stfi_directory_holding(directory, part).holders;
}

uint32_t stfi_directory_owners(const struct stfi_directory *directory);

/* Takes the store off the pieces that meet the part. `heir` holds those that it owns. */
void stfi_directory_evict(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store, unsigned heir);

/* For a store that owns nothing. */
void stfi_directory_forget(struct stfi_directory *directory, unsigned store);

#endif
