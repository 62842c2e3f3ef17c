#include "lib/exec/pieces.h"

#include "lib/base/hash.h"

/* Elsewhere than after a piece, one start in so many is tried. The kernels there decide which, so
 * that the same ones are tried each time. */
enum { TRIED_STARTS = 16 };

enum { KNOWN_AT = 3, MOST_SIGHTINGS = 32 };

struct stfi_piece_match stfi_pieces_match(struct stfi_pieces *pieces, const uint32_t *kernels,
                                          size_t count, bool follows_piece) {
    const struct stfi_piece_match none = {0};
    if (count < STFI_SHORTEST_PIECE)
        return none;
    const uint64_t hash = stfi_hash_bytes(kernels, STFI_SHORTEST_PIECE * sizeof *kernels);
    if (!follows_piece && (hash >> 32) % TRIED_STARTS != 0)
        return none;

    /* A piece has two places to choose from, so that few must share one. */
    const uint32_t first = (uint32_t)hash % STFI_PIECES;
    struct stfi_piece *piece = &pieces->places[first];
    struct stfi_piece *other = &pieces->places[first ^ 1];
    const size_t start_bytes = STFI_SHORTEST_PIECE * sizeof *kernels;
    if (memcmp(other->kernels, kernels, start_bytes) == 0 ||
        (memcmp(piece->kernels, kernels, start_bytes) != 0 && other->sightings < piece->sightings))
        piece = other;

    uint32_t common = 0;
    while (common < piece->length && common < count && piece->kernels[common] == kernels[common])
        common++;
    if (common < STFI_SHORTEST_PIECE && piece->sightings > 1) {
        piece->sightings--;
        return none;
    }
    if (common < STFI_SHORTEST_PIECE) {
        *piece = (struct stfi_piece){.length = count < STFI_LONGEST_PIECE ? (uint8_t)count
                                                                          : STFI_LONGEST_PIECE,
                                     .sightings = 1};
        memcpy(piece->kernels, kernels, piece->length * sizeof *kernels);
        return none;
    }
    if (common == count && common < piece->length)
        return none; /* it has not differed, but only run out */
    piece->sightings =
        common < piece->length ? 2 : piece->sightings + (piece->sightings < MOST_SIGHTINGS);
    piece->length = (uint8_t)common;
    return (struct stfi_piece_match){common, (uint32_t)(piece - pieces->places),
                                     piece->sightings >= KNOWN_AT};
}
