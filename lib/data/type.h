/* Element types, as data and parameters have them. */
#ifndef STF_LIB_DATA_TYPE_H
#define STF_LIB_DATA_TYPE_H

#include "lib/data/datum.h"

#include <stf/transfer.h>

static inline bool stfi_type_exists(uint64_t type) {
    return type <= STF_TYPE_DOUBLE_COMPLEX;
}

/* These take one that exists. */
const char *stfi_type_name(stf_type type);
size_t stfi_type_size(stf_type type);

/* STF_UNTYPED unless the text is a usual name of one. */
stf_type stfi_type_named(const char *text);

static inline bool stfi_fill_has_type(const stf_write_params *params) {
    return stfi_type_exists(params->reserved[0] ^ STF_TYPE_TAG_);
}

static inline stf_type stfi_fill_type(const stf_write_params *params) {
    return stfi_fill_has_type(params) ? (stf_type)(params->reserved[0] ^ STF_TYPE_TAG_)
                                      : STF_UNTYPED;
}

/* Refuses with `status` if the whole's type differs from that of `what`, such as "the value". */
stf_status stfi_check_type(const struct stfi_datum *whole, stf_type type, const char *what,
                           stf_status status, struct stfi_error *error);

#endif
