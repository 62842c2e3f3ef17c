/* Random shapes. Data of one family can be copied to each other, however they are arranged. */
#ifndef STF_TESTS_RANDOM_FORM_H
#define STF_TESTS_RANDOM_FORM_H

#include "dice.h"
#include "elements.h"

#define SPLITS 3

struct family {
    unsigned element_size; /* the usual one */
    unsigned rank;
    unsigned extent[STF_MAX_RANK];
    unsigned pieces[SPLITS][STF_MAX_RANK]; /* the most tiles along each dimension */
    int64_t origin[STF_MAX_RANK];
};

struct arrangement {
    enum { PACKED, FLATTENED, STRIDED } style;
    unsigned order[STF_MAX_RANK];   /* of the dimensions, by stride */
    unsigned padding[STF_MAX_RANK]; /* elements added to each stride */

    /* Elements before and after the family's, which keep their indices. */
    unsigned rim[STF_MAX_RANK][2];

    unsigned components; /* the extent of a further dimension, or 0 for none */

    /* Over twice as long in its first dimension. The tiles of split 1 have the extents that it
     * would otherwise have. The others are one element longer, so that second tiles overlap with a
     * shift. */
    bool doubled;
};

struct tile {
    struct mix_layout layout;
    size_t offset; /* in bytes */
    uint32_t corner[STF_MAX_RANK];
    uint32_t size[STF_MAX_RANK], position[STF_MAX_RANK]; /* for stf_data_split and stf_tile */
    uint32_t count[STF_MAX_RANK], total;                 /* of the split's tiles */
};

struct family family_draw(struct dice *dice, unsigned max_bytes);
void family_resize(struct family *family, struct dice *dice, unsigned max_bytes);
struct arrangement arrangement_draw(struct dice *dice);

/* As a user would give it: packed strides are left 0. */
stf_shape shape_of(const struct family *family, const struct arrangement *arrangement,
                   size_t element_size);

/* Split 0 gives the whole. No other may be asked of an empty datum. */
struct tile tile_of(const struct family *family, const struct arrangement *arrangement,
                    const struct mix_layout *whole, unsigned split, unsigned number);

/* For tiles of one datum. */
bool tiles_overlap(const struct tile *a, const struct tile *b);

#endif
