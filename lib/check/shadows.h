/* Catching a point that touches what another writes, when points run one at a time.
 *
 * Each element that the loop may write has a shadow word, which names a point that read or changed
 * it. An STF_AT does not tell a read from a write, so a point's elements are compared before and
 * after it. */
#ifndef STF_LIB_CHECK_SHADOWS_H
#define STF_LIB_CHECK_SHADOWS_H

#include "lib/base/buffer.h"
#include "lib/check/elements.h"

/* All zero has no shadows, and notes nothing. */
struct stfi_shadows {
    struct stfi_shadow {
        uintptr_t start; /* the address of the first element that has a word */
        size_t bytes;
        uint64_t *words; /* NULL for none. Parameters that are parts of one datum share them. */
    } of_param[STF_MAX_LOOP_PARAMS];
    uint32_t owners;            /* the parameters whose words are to be freed */
    struct stfi_buffer touches; /* of the running point */
};

struct stfi_conflict {
    unsigned param;
    const void *address;
    int64_t writer; /* the numbers of two points */
    int64_t other;
    bool both_write;
};

/* `data` has an entry for each parameter, which is all zero unless that is indexed. Only data that
 * a parameter among `watched` can reach get shadows. Returns false when out of memory. */
bool stfi_shadows_make(struct stfi_shadows *shadows, const struct stfi_checked_datum *data,
                       size_t param_count, uint32_t watched);

/* Before the running point touches the element. Returns false when out of memory. */
bool stfi_shadows_touch(struct stfi_shadows *shadows, unsigned param, const void *address,
                        size_t size, bool may_read);

/* After the point, whose number is from 0. Returns whether it has set *conflict. */
bool stfi_shadows_settle(struct stfi_shadows *shadows, int64_t point,
                         struct stfi_conflict *conflict);

void stfi_shadows_free(struct stfi_shadows *shadows);

#endif
