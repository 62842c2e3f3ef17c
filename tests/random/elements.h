/* Arrays in memory: their layouts, and the reference's copies of them. */
#ifndef STF_TESTS_RANDOM_ELEMENTS_H
#define STF_TESTS_RANDOM_ELEMENTS_H

#include "support/mix.h"

#include <stf/shape.h>

/* What a datum or a tile should hold, with the strides that it has in the library. */
struct elements {
    unsigned char *bytes;
    unsigned char *known; /* a flag for each of those bytes, or NULL if all are always known */
    struct mix_layout layout;
};

struct mix_layout layout_of(const stf_shape *shape);
struct mix_layout layout_packed(struct mix_layout layout);

/* Whether both put every element in the same place. */
bool layout_equal(const struct mix_layout *a, const struct mix_layout *b);

/* In bytes: of the elements, and of those with the gaps between them. */
size_t layout_bytes(const struct mix_layout *layout);
size_t layout_span(const struct mix_layout *layout);

/* The layouts must have the same number of elements. */
void layout_copy(void *target, const struct mix_layout *to, const void *source,
                 const struct mix_layout *from);

/* The part that has this layout and starts `offset` bytes in. */
struct elements elements_at(struct elements whole, size_t offset, struct mix_layout layout);

bool elements_known(const struct elements *elements);
void elements_mark(const struct elements *elements, bool known);

/* Compares the known bytes with memory of the given layout. Returns NULL, or a description of the
 * first difference, which lasts until the next call. */
const char *elements_mismatch(const struct elements *expected, const void *memory,
                              const struct mix_layout *layout);

#endif
