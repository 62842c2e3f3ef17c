#include "form.h"

#include <string.h>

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

stf_shape shape_of(const struct family *family, const struct arrangement *arrangement) {
    const unsigned *extent = family->extent;
    stf_shape shape =
        stf_shape_4d(extent[0], extent[1], extent[2], extent[3], family->element_size);
    if (arrangement->style == FLATTENED)
        return stf_shape_1d(stf_shape_count(&shape), family->element_size);
    shape.rank = family->rank;
    size_t covered = 1;
    for (unsigned i = 0; i < STF_MAX_RANK && arrangement->style == STRIDED; i++) {
        unsigned d = arrangement->order[i];
        if (d < family->rank) {
            shape.stride[d] = covered + arrangement->padding[d];
            covered = shape.stride[d] * (extent[d] ? extent[d] : 1);
        }
    }
    return shape;
}

struct mix_layout layout_of(const stf_shape *shape) {
    struct mix_layout layout = {.element_size = (uint32_t)shape->element_size};
    uint32_t packed = 1;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        layout.extent[d] = (uint32_t)shape->extent[d];
        layout.stride[d] = shape->stride[d] ? (uint32_t)shape->stride[d] : packed;
        packed = layout.stride[d] * layout.extent[d];
    }
    return layout;
}

struct mix_layout layout_packed(struct mix_layout layout) {
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        layout.stride[d] = d == 0 ? 1 : layout.stride[d - 1] * layout.extent[d - 1];
    return layout;
}

bool layout_equal(const struct mix_layout *a, const struct mix_layout *b) {
    bool equal = a->element_size == b->element_size;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        bool stride_matters = a->extent[d] > 1 && mix_count(a) != 0;
        equal &= a->extent[d] == b->extent[d] && (!stride_matters || a->stride[d] == b->stride[d]);
    }
    return equal;
}

size_t layout_bytes(const struct mix_layout *layout) {
    return (size_t)mix_count(layout) * layout->element_size;
}

size_t layout_span(const struct mix_layout *layout) {
    uint32_t count = mix_count(layout);
    return count ? mix_offset(layout, count - 1) + layout->element_size : 0;
}

void layout_set(const struct mix_layout *layout, void *memory, int value) {
    for (uint32_t i = 0; i < mix_count(layout); i++)
        memset((unsigned char *)memory + mix_offset(layout, i), value, layout->element_size);
}

void layout_scatter(const struct mix_layout *layout, void *memory, const unsigned char *packed) {
    size_t size = layout->element_size;
    for (uint32_t i = 0; i < mix_count(layout); i++)
        memcpy((unsigned char *)memory + mix_offset(layout, i), packed + i * size, size);
}

void layout_gather(const struct mix_layout *layout, unsigned char *packed, const void *memory) {
    size_t size = layout->element_size;
    for (uint32_t i = 0; i < mix_count(layout); i++)
        memcpy(packed + i * size, (const unsigned char *)memory + mix_offset(layout, i), size);
}
