#include "form.h"

struct family family_draw(struct dice *dice, unsigned max_bytes) {
    static const unsigned sizes[] = {1, 2, 3, 4, 4, 4, 6, 8, 8, 12, 16, 21, 256, 264, 301};
    static const unsigned ranks[] = {1, 1, 1, 2, 2, 3, 4};
    struct family family = {.element_size = DICE_PICK(dice, sizes)};
    family.rank = DICE_PICK(dice, ranks);
    family_resize(&family, dice, max_bytes);
    for (unsigned split = 0; split < SPLITS; split++)
        for (unsigned d = 0; d < family.rank; d++)
            family.pieces[split][d] = dice_between(dice, 1, family.rank == 1 ? 6 : 3);
    return family;
}

void family_resize(struct family *family, struct dice *dice, unsigned max_bytes) {
    unsigned room = max_bytes / family->element_size;
    if (room < 3)
        room = 3;
    if (dice_chance(dice, 10))
        room = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        unsigned most = d + 1 < family->rank && room > 4 ? 4 : room;
        family->extent[d] = d < family->rank ? dice_between(dice, 1, most) : 1;
        room /= family->extent[d];
    }
    if (dice_chance(dice, 7))
        family->extent[dice_below(dice, family->rank)] = 0;
}

struct arrangement arrangement_draw(struct dice *dice) {
    struct arrangement arrangement = {.style = PACKED, .order = {0, 1, 2, 3}};
    if (dice_chance(dice, 60)) {
        arrangement.style = dice_chance(dice, 15) ? FLATTENED : PACKED;
        return arrangement;
    }
    arrangement.style = STRIDED;
    bool shuffled = dice_chance(dice, 50);
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        unsigned other = shuffled ? dice_below(dice, d + 1) : d;
        arrangement.order[d] = arrangement.order[other];
        arrangement.order[other] = d;
        arrangement.padding[d] = dice_below(dice, 3);
    }
    return arrangement;
}

stf_shape shape_of(const struct family *family, const struct arrangement *arrangement,
                   size_t element_size) {
    const unsigned *extent = family->extent;
    stf_shape shape = stf_shape_4d(extent[0], extent[1], extent[2], extent[3], element_size);
    if (arrangement->style == FLATTENED)
        return stf_shape_1d(stf_shape_count(&shape), element_size);
    shape.rank = family->rank;
    for (unsigned d = 0; d < family->rank; d++)
        shape.extent[d] += arrangement->rim[d][0] + arrangement->rim[d][1];
    if (arrangement->doubled)
        shape.extent[0] = 2 * shape.extent[0] + 2;
    if (arrangement->components != 0)
        shape.extent[shape.rank++] = arrangement->components;
    size_t covered = 1;
    for (unsigned i = 0; i < STF_MAX_RANK && arrangement->style == STRIDED; i++) {
        unsigned d = arrangement->order[i];
        if (d < shape.rank) {
            shape.stride[d] = covered + arrangement->padding[d];
            covered = shape.stride[d] * (shape.extent[d] ? shape.extent[d] : 1);
        }
    }
    return shape;
}

struct tile tile_of(const struct family *family, const struct arrangement *arrangement,
                    const struct mix_layout *whole, unsigned split, unsigned number) {
    struct tile tile = {.layout = *whole, .total = 1};
    for (unsigned d = 0; d < STF_MAX_RANK && split != 0; d++) {
        const uint32_t extent = whole->extent[d];
        const unsigned pieces = family->pieces[split - 1][d];
        tile.size[d] = pieces > 1 ? (extent - 1) / pieces + 1 : 0;
        if (arrangement->doubled && d == 0)
            tile.size[d] = extent / 2 - 1 + (split > 1);
        const uint32_t size = tile.size[d] ? tile.size[d] : extent;
        tile.count[d] = (extent - 1) / size + 1;
        tile.total *= tile.count[d];
        tile.position[d] = number % tile.count[d];
        number /= tile.count[d];
        const uint32_t corner = tile.corner[d] = tile.position[d] * size;
        tile.layout.extent[d] = extent - corner < size ? extent - corner : size;
        tile.offset += (size_t)corner * whole->stride[d] * whole->element_size;
    }
    return tile;
}

bool tiles_overlap(const struct tile *a, const struct tile *b) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        if (a->corner[d] >= b->corner[d] + b->layout.extent[d] ||
            b->corner[d] >= a->corner[d] + a->layout.extent[d])
            return false;
    return true;
}
