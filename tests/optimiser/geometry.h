/* The lengths and values that one run of a program has. */
#ifndef STF_TESTS_OPTIMISER_GEOMETRY_H
#define STF_TESTS_OPTIMISER_GEOMETRY_H

#include "program.h"

struct geometry {
    /* Of a matrix, each at least 3, so that only EMPTY is empty. A vector has as many elements. */
    int64_t width, height;

    unsigned max_iterations;
    uint64_t salt; /* for values and limits */
    bool swapped;
};

/* What every place of the rank holds, at least. */
static inline int64_t extent_of(const struct geometry *geometry, unsigned rank,
                                unsigned dimension) {
    if (rank == 2)
        return dimension == 0 ? geometry->width : geometry->height;
    return rank == 1 && dimension == 0 ? geometry->width * geometry->height : 1;
}

/* The datum that a number in the program stands for. */
static inline unsigned actual_datum(const struct geometry *geometry, unsigned number) {
    return geometry->swapped && number <= MATRIX_B ? number ^ 1 : number;
}

static inline size_t tile_length(const struct geometry *geometry, unsigned rank, unsigned split) {
    return (size_t)extent_of(geometry, rank, 0) + split - 1;
}

/* With all extents and strides filled in. */
stf_shape shape_of(const struct geometry *geometry, const struct datum *datum);

/* In bytes, gaps included. */
size_t span_of(const stf_shape *shape);

/* A box of rank 1 has the one index 0 in its second dimension. */
stf_box box_of(const struct geometry *geometry, unsigned rank, enum area area);

uint32_t value_of(const struct geometry *geometry, unsigned step);
unsigned limit_of(const struct geometry *geometry, unsigned step);

/* Counted from the view's first element, whatever its origin. */
static inline unsigned char *element_of(const stf_view *view, size_t i, size_t j) {
    const stf_shape *shape = &view->shape;
    return (unsigned char *)view->ptr +
           (i * shape->stride[0] + j * shape->stride[1]) * shape->element_size;
}

#endif
