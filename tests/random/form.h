/* Random shapes. Data of one family can be copied to each other, however they are arranged. */
#ifndef STF_TESTS_RANDOM_FORM_H
#define STF_TESTS_RANDOM_FORM_H

#include "dice.h"

#include <stf/shape.h>

/* Of a datum's elements, and of those with the gaps between them. */
#define MAX_DATUM_BYTES 1200
#define MAX_SPAN_BYTES (12 * MAX_DATUM_BYTES)

#define SPLITS 3

struct family {
    unsigned element_size;
    unsigned rank;
    unsigned extent[STF_MAX_RANK];
    unsigned pieces[SPLITS][STF_MAX_RANK]; /* the most tiles along each dimension */
};

struct arrangement {
    enum { PACKED, FLATTENED, STRIDED } style;
    unsigned order[STF_MAX_RANK];   /* of the dimensions, by stride */
    unsigned padding[STF_MAX_RANK]; /* elements added to each stride */
};

struct family family_draw(struct dice *dice, unsigned max_bytes);
void family_resize(struct family *family, struct dice *dice, unsigned max_bytes);
struct arrangement arrangement_draw(struct dice *dice);

/* As a user would give it: packed strides are left 0. */
stf_shape shape_of(const struct family *family, const struct arrangement *arrangement);

struct mix_layout layout_of(const stf_shape *shape);
struct mix_layout layout_packed(struct mix_layout layout);

/* Whether both put every element in the same place. */
bool layout_equal(const struct mix_layout *a, const struct mix_layout *b);

size_t layout_bytes(const struct mix_layout *layout);
size_t layout_span(const struct mix_layout *layout);

/* Sets every byte of every element. */
void layout_set(const struct mix_layout *layout, void *memory, int value);

/* Between packed elements and memory with the layout. */
void layout_scatter(const struct mix_layout *layout, void *memory, const unsigned char *packed);
void layout_gather(const struct mix_layout *layout, unsigned char *packed, const void *memory);

#endif
