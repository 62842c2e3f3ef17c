/* Holding a point to what STF_NEAR, STF_POINT_OUT and STF_POINT_INOUT declare. Recording has shown
 * that the datum holds all that is declared, so an access that passes is also in range. */
#ifndef STF_LIB_CHECK_DECLARATIONS_H
#define STF_LIB_CHECK_DECLARATIONS_H

#include "lib/check/elements.h"

/* An STF_AT with `count` indices, after which `index` has zeros. */
struct stfi_access_at {
    const struct stfi_description *description;
    const struct stfi_checked_datum *data;
    const int64_t *point;
    unsigned count;
    const int64_t *index;
};

bool stfi_is_as_declared(const struct stfi_access_at *access);

/* "STF_AT(u, 5, 3) is at offset (2, 0), beyond its declaration: the offset along i must be from -1
 * to 1". */
struct stfi_phrase stfi_name_undeclared_access(const struct stfi_access_at *access);

/* What the running point has yet to write of its STF_POINT_OUTs. An STF_AT does not tell a read
 * from a write, so any counts as one. All zero expects nothing. */
struct stfi_duties {
    unsigned rank; /* of the loop */
    struct stfi_duty {
        bool *is_done; /* for each combination of the further indices; or NULL */
        size_t count;
    } of_param[STF_MAX_LOOP_PARAMS];
};

/* `data` has an entry for each parameter. Nothing is expected of those among `unseen`, nor of a
 * body that may return early. Returns false when out of memory. */
bool stfi_duties_make(struct stfi_duties *duties, const struct stfi_description *description,
                      const struct stfi_checked_datum *data, uint32_t unseen);

/* For an access that is as declared, or in range. */
void stfi_duties_note(struct stfi_duties *duties, unsigned param,
                      const struct stfi_access_at *access);

/* After a point. If it has left an element out, returns true, sets *param, and sets *access to
 * "STF_AT(flux, 5, 3, 2)". */
bool stfi_duties_settle(struct stfi_duties *duties, const struct stfi_checked_datum *data,
                        const int64_t *point, unsigned *param, struct stfi_phrase *access);

void stfi_duties_free(struct stfi_duties *duties);

#endif
