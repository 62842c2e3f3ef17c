/* Says in words how one key differs from another. */
#ifndef STF_LIB_KEY_EXPLAIN_H
#define STF_LIB_KEY_EXPLAIN_H

#include "lib/key/key.h"

struct stfi_difference {
    size_t task; /* of the new key, from 0 */
    char text[200];
};

/* How many words the keys share at their start. */
size_t stfi_key_common_words(struct stfi_key a, struct stfi_key b);

/* The first difference between two keys that are not equal. */
struct stfi_difference stfi_key_explain(struct stfi_key before, struct stfi_key now);

#endif
