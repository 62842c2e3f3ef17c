/* Shapes: how a datum's elements lie in memory. */
#ifndef STF_SHAPE_H
#define STF_SHAPE_H

#include <stf/api.h>

STF_BEGIN_C_

#define STF_MAX_RANK 4

/* Element (i, j, k, l) lies i*stride[0] + j*stride[1] + k*stride[2] + l*stride[3] elements from
 * the first. Every copy of a datum, on the host or the device, has this same layout, so a leading
 * dimension holds everywhere, and each copy takes memory for the gaps too.
 *
 * The first index is the fastest, so C's m[rows][columns] is stf_shape_2d(columns, rows, size). */
typedef struct stf_shape {
    size_t element_size;         /* in bytes, not 0 */
    unsigned rank;               /* 1 to 4; entries past it are ignored */
    size_t extent[STF_MAX_RANK]; /* 0 is allowed, and makes the datum empty */

    /* In elements. 0 packs a dimension right after the one before it, so the first index is the
     * fastest by default. Dimensions may come in any order, but each must step over the whole of
     * those with smaller strides. */
    size_t stride[STF_MAX_RANK];

    uint64_t reserved[2];
} stf_shape;

/* Memory and its shape. All four extents and strides are filled in; extents past the
 * rank are 1. An empty datum's pointer may be NULL. */
typedef struct stf_view {
    void *ptr;
    stf_shape shape;
} stf_view;

static inline stf_shape stf_shape_4d(size_t n0, size_t n1, size_t n2, size_t n3,
                                     size_t element_size) {
    stf_shape shape = {element_size, 4, {n0, n1, n2, n3}, {0, 0, 0, 0}, {0, 0}};
    return shape;
}

static inline stf_shape stf_shape_3d(size_t n0, size_t n1, size_t n2, size_t element_size) {
    stf_shape shape = {element_size, 3, {n0, n1, n2, 1}, {0, 0, 0, 0}, {0, 0}};
    return shape;
}

static inline stf_shape stf_shape_2d(size_t n0, size_t n1, size_t element_size) {
    stf_shape shape = {element_size, 2, {n0, n1, 1, 1}, {0, 0, 0, 0}, {0, 0}};
    return shape;
}

static inline stf_shape stf_shape_1d(size_t n, size_t element_size) {
    stf_shape shape = {element_size, 1, {n, 1, 1, 1}, {0, 0, 0, 0}, {0, 0}};
    return shape;
}

/* The number of elements. */
static inline size_t stf_shape_count(const stf_shape *shape) {
    size_t count = shape->rank != 0 ? 1 : 0;
    for (unsigned d = 0; d < shape->rank && d < STF_MAX_RANK; d++)
        count *= shape->extent[d];
    return count;
}

STF_END_C_

#endif
