/* The directory of one datum: which stores hold which of its elements. */
#ifndef STF_LIB_DATA_DIRECTORY_H
#define STF_LIB_DATA_DIRECTORY_H

#include "lib/base/buffer.h"
#include "lib/data/part.h"
#include "lib/data/stores.h"

struct stfi_piece {
    struct stfi_part part;
    uint32_t holders;
    uint32_t owner; /* the holder that it was written in */
};

/* Disjoint pieces. Elements that were never written are in none. All zero is an empty one. */
struct stfi_directory {
    struct stfi_buffer pieces;

    /* A binary tree of the parts that bound runs of pieces: node n has the children 2n and 2n + 1,
     * and piece i is node leaves + i. Pieces lie in the order they were cut in, which for a sweep
     * over tiles keeps neighbours together, so that a search takes logarithmic time. */
    struct stfi_part *bounds;
    size_t leaves; /* a power of two, or 0 */
};

static inline struct stfi_piece *stfi_pieces(const struct stfi_directory *directory) {
    return directory->pieces.bytes;
}

static inline size_t stfi_piece_count(const struct stfi_directory *directory) {
    return directory->pieces.size / sizeof(struct stfi_piece);
}

void stfi_directory_clear(struct stfi_directory *directory);
void stfi_directory_free(struct stfi_directory *directory);

/* The first piece from `first` on that meets the part, or the count if there is none. */
size_t stfi_directory_find(const struct stfi_directory *directory, const struct stfi_part *part,
                           size_t first);

/* Runs a statement for each such piece. */
#define STFI_FOR_PIECES(i, directory, part)                                                        \
    for (size_t i = stfi_directory_find((directory), (part), 0);                                   \
         (i) < stfi_piece_count(directory);                                                        \
         (i) = stfi_directory_find((directory), (part), (i) + 1))

/* These two return false when out of memory. The directory then still says what it said. */

/* Cuts pieces, so that each is inside the part, outside it, or held in one of `unless_in`. */
bool stfi_directory_cut(struct stfi_directory *directory, const struct stfi_part *part,
                        uint32_t unless_in);

/* Notes that the store now has the only valid copy of the part. */
bool stfi_directory_write(struct stfi_directory *directory, const struct stfi_part *part,
                          unsigned store);

uint32_t stfi_directory_owners(const struct stfi_directory *directory);

/* The stores that have every written element of the part. */
uint32_t stfi_directory_holders(const struct stfi_directory *directory,
                                const struct stfi_part *part);

/* For a store that owns nothing. */
void stfi_directory_forget(struct stfi_directory *directory, unsigned store);

#endif
