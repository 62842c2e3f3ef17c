/* A loop's data in the checking mode: which indices they have, and how messages name them. */
#ifndef STF_LIB_CHECK_ELEMENTS_H
#define STF_LIB_CHECK_ELEMENTS_H

#include "lib/data/datum.h"
#include "lib/ir/frame.h"

/* An indexed parameter, in one call. */
struct stfi_checked_datum {
    const stf_param *param;
    unsigned char *first; /* element */
    const stf_indexing_ *at;
    const struct stfi_datum *datum;
    const struct stfi_datum *whole;
    bool reaches_end; /* an index may be one past the last, as a pointer may in C */
};

struct stfi_phrase {
    char text[256];
};

/* What does not fit is dropped. */
STFI_PRINTF(2) void stfi_phrase_append(struct stfi_phrase *phrase, const char *format, ...);

/* For an STF_AT with `count` indices, after which `index` has zeros. */
bool stfi_is_in_range(const struct stfi_checked_datum *data, unsigned count, const int64_t *index);

/* "first", for dimension 0. */
const char *stfi_name_dimension(unsigned d);

/* "STF_AT(u, -1, 3)". */
struct stfi_phrase stfi_name_access(const struct stfi_checked_datum *data, unsigned count,
                                    const int64_t *index);

/* "STF_AT(u, -1, 3) is out of range: its first index must be from 0 to 7". */
struct stfi_phrase stfi_name_bad_access(const struct stfi_checked_datum *data, unsigned count,
                                        const int64_t *index);

/* "element (2, 3) of 'u'". */
struct stfi_phrase stfi_name_element(const struct stfi_checked_datum *data, const void *address);

/* "point (i = 2, j = 3)", or for a launch "block 2". */
struct stfi_phrase stfi_name_point(const struct stfi_description *description,
                                   const int64_t *point);

#endif
