/* Tiles: disjoint blocks of a datum, without copying.
 *
 *     stf_tiles tiles = stf_data_split(ctx, matrix, 512, 512, 0, 0);
 *     stf_stream_pure(ctx, update, stf_inout(stf_tile(ctx, tiles, i, k, 0, 0)));
 *
 * A tile is a handle like any other: tasks may name it, and it may be acquired, read or frozen,
 * which takes the whole datum with it. It cannot be a block's condition or output. It points into
 * its datum and has that datum's strides. stf_out of a tile covers that tile alone, and the datum
 * counts as written once any tile is.
 *
 * Tasks on different tiles of one split run side by side. A datum may be split in several ways at
 * once; its whole and its splits are then ordered against each other as if they all overlapped,
 * except while they are only read. */
#ifndef STF_TILES_H
#define STF_TILES_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

/* One way of splitting one datum. Copy it freely. */
typedef struct stf_tiles {
    stf_data whole;             /* the null handle if splitting failed */
    size_t count[STF_MAX_RANK]; /* tiles along each dimension; 1 past the rank */
    uint64_t id_;
} stf_tiles;

/* Splits into tiles of n0 x n1 x n2 x n3 elements; 0 leaves a dimension whole. The last tile along
 * a dimension may be smaller. Splitting the same way again gives the same tiles. A tile or a token
 * cannot be split. A failure is like that of stf_data_declare. */
STF_API stf_tiles stf_data_split(stf_context *ctx, stf_data data, size_t n0, size_t n1, size_t n2,
                                 size_t n3);

/* The tile at a position, counted in tiles from 0, or the null handle on failure. It lasts until
 * its datum is destroyed or unsplit, and cannot be destroyed by itself. */
STF_API stf_data stf_tile(stf_context *ctx, stf_tiles tiles, size_t i, size_t j, size_t k,
                          size_t l);

/* Ends every split of the datum and the handles of their tiles; pending tasks still run. Only a
 * datum that is split in ever new ways needs this. */
STF_API stf_status stf_data_unsplit(stf_context *ctx, stf_data data);

STF_END_C_

#endif
