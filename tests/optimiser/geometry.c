#include "geometry.h"

stf_shape shape_of(const struct geometry *geometry, const struct datum *datum) {
    const bool is_matrix = datum->rank == 2;
    size_t n0 = (size_t)extent_of(geometry, datum->rank, 0);
    size_t n1 = (size_t)extent_of(geometry, datum->rank, 1);
    if (datum->layout == TILED)
        n0 = 2 * n0 + 2;
    if (datum->layout == HALO) {
        n0 += 2;
        n1 += is_matrix ? 2 : 0;
    }
    stf_shape shape = {datum->element_size, is_matrix ? 2 : 1, {n0, n1, 1, 1}, {1, n0, 0, 0}, {0}};
    if (datum->layout == STRIDED)
        shape.stride[is_matrix] = is_matrix ? n0 + 3 : 3;
    if (datum->layout == FLIPPED) {
        shape.stride[0] = n1;
        shape.stride[1] = 1;
    }
    return shape;
}

size_t span_of(const stf_shape *shape) {
    const size_t last =
        (shape->extent[0] - 1) * shape->stride[0] + (shape->extent[1] - 1) * shape->stride[1];
    return (last + 1) * shape->element_size;
}

stf_box box_of(const struct geometry *geometry, unsigned rank, enum area area) {
    stf_box box = rank == 1 ? stf_range(1) : stf_box_2d(0, 1, 0, 1);
    for (unsigned d = 0; d < rank; d++) {
        const int64_t n = extent_of(geometry, rank, d);
        const int64_t bounds[][2] = {
            [FULL] = {0, n},
            [INTERIOR] = {1, n - 1},
            [FRONT] = {0, d + 1 == rank ? n / 2 : n},
            [EMPTY] = {0, d + 1 == rank ? 0 : n},
            [FIRST_POINT] = {0, 1},
            [MIDDLE_POINT] = {n / 2, n / 2 + 1},
        };
        box.lower[d] = bounds[area][0];
        box.upper[d] = bounds[area][1];
    }
    return box;
}

uint32_t value_of(const struct geometry *geometry, unsigned step) {
    struct dice dice = {geometry->salt, step};
    return (uint32_t)dice_bits(&dice);
}

unsigned limit_of(const struct geometry *geometry, unsigned step) {
    static const unsigned limits[] = {0, 1, 2, 2, 3, 3, 4, 9};
    struct dice dice = {geometry->salt, step};
    const unsigned limit = DICE_PICK(&dice, limits);
    return limit < geometry->max_iterations ? limit : geometry->max_iterations;
}
