/* The key: an epoch's structure, packed so that it is fast to write and to compare. A plan depends
 * on nothing else, so two epochs with equal keys can share a plan and an executable. Outside this
 * folder and lib/record/ it is opaque; encoding.h has its format. */
#ifndef STF_LIB_IR_KEY_H
#define STF_LIB_IR_KEY_H

#include "lib/ir/dag.h"

struct stfi_key {
    const uint32_t *words;
    size_t word_count;
};

/* Both return false when out of memory, with nothing to free. The second takes the words of an
 * epoch that has not been sealed, and so knows nothing about its data but their number. */
bool stfi_key_decode(struct stfi_key key, struct stfi_dag *dag);
bool stfi_key_decode_tasks(struct stfi_key tasks, uint32_t datum_count, struct stfi_dag *dag);

struct stfi_difference {
    size_t task; /* of the new key, from 0 */
    char text[200];
};

/* How many words the keys share at their start. */
size_t stfi_key_common_words(struct stfi_key a, struct stfi_key b);

/* Says in words how two keys that are not equal first differ. */
struct stfi_difference stfi_key_explain(struct stfi_key before, struct stfi_key now);

#endif
