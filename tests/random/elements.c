#include "elements.h"

#include <stdio.h>
#include <string.h>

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

/* How many elements at a time are adjacent in both layouts. */
static uint32_t run_length(const struct mix_layout *a, const struct mix_layout *b) {
    return a->stride[0] == 1 && b->stride[0] == 1 && a->extent[0] == b->extent[0] ? a->extent[0]
                                                                                  : 1;
}

void layout_copy(void *target, const struct mix_layout *to, const void *source,
                 const struct mix_layout *from) {
    const uint32_t run = run_length(to, from);
    for (uint32_t i = 0, count = mix_count(to); i < count; i += run)
        memmove((char *)target + mix_offset(to, i), (const char *)source + mix_offset(from, i),
                (size_t)run * to->element_size);
}

struct elements elements_at(struct elements whole, size_t offset, struct mix_layout layout) {
    return (struct elements){whole.bytes + offset, whole.known ? whole.known + offset : NULL,
                             layout};
}

bool elements_known(const struct elements *elements) {
    const struct mix_layout *layout = &elements->layout;
    const uint32_t run = run_length(layout, layout);
    for (uint32_t i = 0; elements->known && i < mix_count(layout); i += run)
        if (memchr(elements->known + mix_offset(layout, i), 0, (size_t)run * layout->element_size))
            return false;
    return true;
}

void elements_mark(const struct elements *elements, bool known) {
    const struct mix_layout *layout = &elements->layout;
    const uint32_t run = run_length(layout, layout);
    for (uint32_t i = 0; elements->known && i < mix_count(layout); i += run)
        memset(elements->known + mix_offset(layout, i), known, (size_t)run * layout->element_size);
}

const char *elements_mismatch(const struct elements *expected, const void *memory,
                              const struct mix_layout *layout) {
    static char text[128];
    const size_t size = layout->element_size;
    const uint32_t run = run_length(&expected->layout, layout);
    for (uint32_t i = 0, count = mix_count(&expected->layout); i < count; i += run) {
        const unsigned char *found = (const unsigned char *)memory + mix_offset(layout, i);
        const size_t at = mix_offset(&expected->layout, i);
        if (memcmp(found, expected->bytes + at, run * size) == 0)
            continue;
        for (size_t b = 0; b < run * size; b++) {
            if (found[b] == expected->bytes[at + b] ||
                (expected->known && !expected->known[at + b]))
                continue;
            const uint32_t *n = layout->extent;
            const uint32_t index = i + (uint32_t)(b / size);
            snprintf(text, sizeof text,
                     "byte %zu of element (%u, %u, %u, %u) is 0x%02x, and should be 0x%02x",
                     b % size, index % n[0], index / n[0] % n[1], index / n[0] / n[1] % n[2],
                     index / n[0] / n[1] / n[2], found[b], expected->bytes[at + b]);
            return text;
        }
    }
    return NULL;
}
