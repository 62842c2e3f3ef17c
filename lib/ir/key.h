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

/* A plan serves any key that differs from its own only by smaller temporaries. */
enum stfi_fit { STFI_DIFFERS, STFI_OUTGROWS, STFI_FITS };

enum stfi_fit stfi_key_fit(struct stfi_key known, struct stfi_key wanted);

/* Keys that do not differ have the same one. */
uint64_t stfi_key_hash(struct stfi_key key);

/* Makes the temporaries of a key as large as those of another that it does not differ from. */
void stfi_key_make_room(uint32_t *words, struct stfi_key other);

/* For the words of tasks alone: a bit for each enum stfi_kind among them, and this. */
#define STFI_SOME_ARE_PLACED (1U << 31)
unsigned stfi_key_kinds(struct stfi_key tasks);

/* Whether its tasks can be issued one by one, with nothing left that could fail after the first.
 * Spills cannot, as they must overlap the tasks. */
bool stfi_key_can_run_in_order(struct stfi_key key);

struct stfi_difference {
    size_t task; /* of the new key, from 0 */
    char text[200];
};

/* How many words the keys share at their start. */
size_t stfi_key_common_words(struct stfi_key a, struct stfi_key b);

/* Says in words how two keys that are not equal first differ. */
struct stfi_difference stfi_key_explain(struct stfi_key before, struct stfi_key now);

#endif
