/* What the loads share: their size, and the orders in which they visit things. */
#ifndef STF_TESTS_LOAD_LOAD_H
#define STF_TESTS_LOAD_LOAD_H

#include "api/stream_steps.h"

/* Whether STF_LOAD_FULL=1 asks for the full sizes. */
bool load_is_full(void);

static inline size_t load_size(size_t quick, size_t full) {
    return load_is_full() ? full : quick;
}

/* Gives simulated devices room for graphs of millions of nodes. */
void enlarge_devices(void);

/* Notes the size of the engine's heap, which only the simulation counts. */
void note_heap(void);

/* How far the sizes noted since the last call rose above the size at that call. */
int64_t take_heap_growth(void);

enum order { ASCENDING, DESCENDING, SHUFFLED, FROM_BOTH_ENDS, ORDERS };

/* The numbers below `n`, which last as long as the fixture. */
const size_t *in_order(struct fixture *f, size_t n, enum order order, uint64_t seed);

/* Room for `n` handles, which lasts as long too. */
stf_data *alloc_handles(struct fixture *f, size_t n);

/* A handle for each word. */
stf_data *wrap_each_word(struct fixture *f, uint32_t *memory, size_t n);

/* Owned data that holds the ramp 0, 1, ... and is split into single words. */
stf_tiles create_cells(stf_context *ctx, size_t n);
stf_data cell(stf_context *ctx, stf_tiles cells, size_t i);

/* A kernel that does nothing. */
stf_status record_nothing(stf_context *ctx, const stf_arg *args, size_t count);

#endif
