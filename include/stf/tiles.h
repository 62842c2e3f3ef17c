/* Tiles: disjoint rectangular parts of a datum, which tasks use in place.
 *
 *     stf_tiles tiles = stf_data_split(ctx, matrix, 512, 512, 0, 0);
 *     stf_stream_pure(ctx, update, stf_inout(stf_tile(ctx, tiles, i, k, 0, 0)));
 *
 * Tasks on different tiles of one split can run concurrently. A tile is an stf_data that points
 * into its datum and has that datum's strides. Use it like any other handle, with these
 * differences:
 *
 * - stf_out of a tile promises to write only that tile. The datum counts as written once any of its
 *   tiles is.
 * - Acquiring, reading or freezing a tile acts on the whole datum, though you see only the tile.
 * - If its datum does not fit on the device, it may lie apart from other tiles (see stf/memory.h).
 * - A tile cannot be the condition or an output of a region (see stf/control.h).
 *
 * A datum may have several splits at once. stf assumes that tiles of different splits overlap, and
 * that the whole datum overlaps every tile. So tasks on them run in program order, unless they only
 * read. */
#ifndef STF_TILES_H
#define STF_TILES_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

/* A split: one way of dividing one datum into tiles. Copy it freely. */
typedef struct stf_tiles {
    stf_data whole;             /* the null handle if splitting failed */
    size_t count[STF_MAX_RANK]; /* tiles along each dimension; 1 past the rank */
    uint64_t id_;
} stf_tiles;

/* Splits a datum into tiles of n0 x n1 x n2 x n3 elements. A size of 0 leaves that dimension whole.
 * The last tile along a dimension may be smaller. Splitting the same way again gives the same
 * tiles. A tile or a token cannot be split.
 *
 * On failure the result's `whole` is the null handle, and the error is reported as for
 * stf_data_declare. */
STF_API stf_tiles stf_data_split(stf_context *ctx, stf_data data, size_t n0, size_t n1, size_t n2,
                                 size_t n3);

/* Returns the tile at a position, which is counted in tiles from 0, or the null handle on failure.
 * The tile lasts until its datum is destroyed or unsplit. It cannot be destroyed by itself. */
STF_API stf_data stf_tile(stf_context *ctx, stf_tiles tiles, size_t i, size_t j, size_t k,
                          size_t l);

/* Removes every split of the datum, and invalidates the handles of their tiles. Pending tasks still
 * run. You need this only if you keep splitting a datum in new ways. */
STF_API stf_status stf_data_unsplit(stf_context *ctx, stf_data data);

STF_END_C_

#endif
