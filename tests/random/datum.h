/* The player's record of a datum, and the parts of it that steps name: the whole, or a tile. */
#ifndef STF_TESTS_RANDOM_DATUM_H
#define STF_TESTS_RANDOM_DATUM_H

#include "region.h"

struct datum {
    struct datum *older; /* pending tasks may name destroyed data, so all stay until the end */
    stf_data handle;
    stf_data latest_tile;
    struct recipe recipe;
    struct family family;
    stf_shape shape;
    struct mix_layout layout;
    struct region *region; /* if wrapped */
    unsigned cell;         /* if a token */

    bool ever_written;
    bool used;        /* by a pending task */
    unsigned freezes; /* for reading */

    /* Sets of recordings, a bit each. */
    unsigned named_by, tiles_named_by, born_in;

    /* Writing a tile leaves the rest of a new datum unspecified. So each byte of the contents has
     * two flags: whether it is specified now, and whether it will be once pending tasks have run.
     */
    unsigned char *specified, *promised;

    unsigned char contents[]; /* the model's, packed */
};

struct part {
    struct datum *datum;
    stf_data handle;
    bool is_tile;
    uint32_t origin[STF_MAX_RANK];
    struct mix_layout layout, model_layout;
    size_t offset, model_offset; /* in bytes */
};

/* To be freed with free(). It has no handle yet. */
struct datum *datum_new(const struct recipe *recipe, const struct family *family);

static inline bool datum_is_writable(const struct datum *datum) {
    return !datum->recipe.read_only && datum->freezes == 0;
}

/* Splits the datum if the operand asks for a tile and there can be one. */
struct part part_of(stf_context *ctx, struct datum *datum, const struct operand *operand);

bool parts_overlap(const struct part *a, const struct part *b);

static inline unsigned char *part_contents(const struct part *part) {
    return part->datum->contents + part->model_offset;
}

/* `flags` is one of its datum's two arrays. */
bool part_is(const struct part *part, const unsigned char *flags);
void part_mark(const struct part *part, unsigned char *flags);

/* For a part that the caller has written. No pending task may use its datum. */
void part_overwritten(const struct part *part);

/* The mode if the part allows it, and otherwise one that it does. 0 if there is none. */
stf_arg_kind part_legal_mode(const struct part *part, stf_arg_kind wanted);

#endif
