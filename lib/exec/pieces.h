/* Finding the pieces of which new epochs are made. A piece is a sequence of kernels that has come
 * several times, up to where its continuations differ, such as a layer of a network. So the place
 * after one piece is likely to begin another. Only speed depends on any of this. */
#ifndef STF_LIB_EXEC_PIECES_H
#define STF_LIB_EXEC_PIECES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STFI_SHORTEST_PIECE = 8, STFI_LONGEST_PIECE = 64, STFI_PIECES = 256 };

struct stfi_piece {
    uint32_t kernels[STFI_LONGEST_PIECE]; /* their hashes */
    uint8_t length;                       /* 0 in an empty place */
    uint8_t sightings;                    /* of that length, less the rivals for its place */
};

/* All zero is an empty table. */
struct stfi_pieces {
    struct stfi_piece places[STFI_PIECES];
};

struct stfi_piece_match {
    uint32_t length; /* 0 if no piece begins here */
    uint32_t place;
    bool is_known; /* it has come often enough to be worth a graph */
};

/* Looks for a piece at the start of the kernels, and learns from them. `follows_piece` says that
 * one, or the epoch's start, is right before. */
struct stfi_piece_match stfi_pieces_match(struct stfi_pieces *pieces, const uint32_t *kernels,
                                          size_t count, bool follows_piece);

#endif
