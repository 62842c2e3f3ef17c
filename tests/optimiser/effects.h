/* What the passes over loops have done, by the counters. */
#ifndef STF_TESTS_OPTIMISER_EFFECTS_H
#define STF_TESTS_OPTIMISER_EFFECTS_H

#include "support/fixture.h"

#include <stdlib.h>

struct effects {
    uint64_t fused, registers, folded, resident;
};

static inline struct effects effects_of(stf_context *ctx) {
    const stf_counters counters = counters_of(ctx);
    assert_int_equal(counters.unfusable_epochs, 0);
    return (struct effects){counters.fused_loops, counters.register_temporaries,
                            counters.folded_loops, counters.resident_blocks};
}

/* A new f->ctx, with these passes off. */
static inline stf_context *create_context_without(struct fixture *f, unsigned passes_off) {
    stf_context *ctx = fixture_create_context(f, NULL);
    const stf_optimiser_params params = {.passes_off = passes_off};
    assert_ok(ctx, stf_optimiser_configure(ctx, &params));
    return ctx;
}

#endif
