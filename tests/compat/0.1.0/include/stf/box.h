/* Boxes: the indices that a loop visits. */
#ifndef STF_BOX_H
#define STF_BOX_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

/* Index d runs from lower[d] up to, and not including, upper[d]. The box is empty if any upper
 * bound is not above its lower one. Bounds lie within +-2^62, and a box holds under 2^62 points. */
typedef struct stf_box {
    unsigned rank; /* 1 to 4; entries past it are ignored */
    int64_t lower[STF_MAX_RANK];
    int64_t upper[STF_MAX_RANK];
} stf_box;

/* These take the lower and the upper bound of one index, and then those of the next. */
static inline stf_box stf_box_4d(int64_t i0, int64_t i1, int64_t j0, int64_t j1, int64_t k0,
                                 int64_t k1, int64_t l0, int64_t l1) {
    stf_box box = {4, {i0, j0, k0, l0}, {i1, j1, k1, l1}};
    return box;
}

static inline stf_box stf_box_3d(int64_t i0, int64_t i1, int64_t j0, int64_t j1, int64_t k0,
                                 int64_t k1) {
    stf_box box = {3, {i0, j0, k0, 0}, {i1, j1, k1, 1}};
    return box;
}

static inline stf_box stf_box_2d(int64_t i0, int64_t i1, int64_t j0, int64_t j1) {
    stf_box box = {2, {i0, j0, 0, 0}, {i1, j1, 1, 1}};
    return box;
}

static inline stf_box stf_box_1d(int64_t i0, int64_t i1) {
    stf_box box = {1, {i0, 0, 0, 0}, {i1, 1, 1, 1}};
    return box;
}

/* Each index from 0 to its n - 1. */
static inline stf_box stf_range(int64_t n) {
    return stf_box_1d(0, n);
}

static inline stf_box stf_range_2d(int64_t n0, int64_t n1) {
    return stf_box_2d(0, n0, 0, n1);
}

static inline stf_box stf_range_3d(int64_t n0, int64_t n1, int64_t n2) {
    return stf_box_3d(0, n0, 0, n1, 0, n2);
}

static inline stf_box stf_range_4d(int64_t n0, int64_t n1, int64_t n2, int64_t n3) {
    return stf_box_4d(0, n0, 0, n1, 0, n2, 0, n3);
}

/* The box without a rim of `width` on every side. */
static inline stf_box stf_interior(stf_box box, int64_t width) {
    for (unsigned d = 0; d < box.rank && d < STF_MAX_RANK; d++) {
        box.lower[d] += width;
        box.upper[d] -= width;
    }
    return box;
}

/* The indices of a datum's elements. On failure a box of rank 0, which every loop refuses. */
STF_API stf_box stf_box_of(stf_context *ctx, stf_data data);

/* Sets the index that loops recorded from now on give the datum's first element: (-1, -1, 0, 0)
 * for a matrix with a halo. Each must lie within +-2^62, and be 0 past the datum's rank. The
 * default is all 0, also for a tile, whose origin is its own. */
STF_API stf_status stf_data_set_origin(stf_context *ctx, stf_data data, int64_t i, int64_t j,
                                       int64_t k, int64_t l);

STF_END_C_

#endif
