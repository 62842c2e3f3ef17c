/* Shapes: the layout of a datum's elements in memory. */
#ifndef STF_SHAPE_H
#define STF_SHAPE_H

#include <stf/api.h>

STF_BEGIN_C_

#define STF_MAX_RANK 4

/* A stride that repeats the same elements along its dimension. It is only for memory that is
 * wrapped as read-only, and such a datum cannot be split. Shapes that stf gives you have 0 in its
 * place. */
#define STF_BROADCAST (SIZE_MAX / 2 + 1)

/* The layout of an array of 1 to 4 dimensions. By default the first index varies fastest, so C's
 * m[rows][columns] is stf_shape_2d(columns, rows, size).
 *
 * Element (i, j, k, l) lies i*stride[0] + j*stride[1] + k*stride[2] + l*stride[3] elements after
 * the first. Every copy of a datum, on the host or on a device, has this same layout. So a leading
 * dimension is valid everywhere, and every copy also takes memory for the gaps between elements. */
typedef struct stf_shape {
    size_t element_size;         /* in bytes, not 0 */
    unsigned rank;               /* dimensions, 1 to 4; array entries past it are ignored */
    size_t extent[STF_MAX_RANK]; /* in elements; 0 is allowed, and makes the datum empty */

    /* In elements. The default, 0, packs a dimension right after the previous one. Strides need not
     * be in increasing order, but each must be at least the span of the dimensions with smaller
     * strides. */
    size_t stride[STF_MAX_RANK];

    uint64_t reserved[2];
} stf_shape;

/* A pointer to a datum's first element, with the datum's shape. All four extents and strides are
 * filled in, and extents past the rank are 1. The pointer may be NULL if the datum is empty. */
typedef struct stf_view {
    void *ptr;
    stf_shape shape;
} stf_view;

/* These make packed shapes: there are no gaps, and the first index varies fastest. */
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
