/* What every datum should hold: one array of bytes, each known or not, and the steps that change
 * it. It knows nothing of which calls are legal, and is told which steps have run. */
#ifndef STF_TESTS_FUZZ_API_MODEL_H
#define STF_TESTS_FUZZ_API_MODEL_H

#include "support/mix.h"

#include <stf/stf.h>

enum { MAX_SPAN = 1024, MODEL_BYTES = 96 * MAX_SPAN };

struct model {
    unsigned char bytes[MODEL_BYTES];
    bool known[MODEL_BYTES];
};

/* Elements in the model. All zero for a datum that has none, or is too large to be allocated. */
struct region {
    size_t start;
    struct mix_layout layout;
};

struct operand {
    uint32_t mode; /* an stf_arg_kind, or 0 for none */
    struct region part, whole;
    bool is_read_only;
};

enum step_kind {
    STEP_NOTHING,
    STEP_MIX,
    STEP_COPY,    /* (target, source) */
    STEP_FILL,    /* (target), with random_bytes of the salt */
    STEP_UPLOAD,  /* likewise */
    STEP_ASSIGN,  /* (y, x), words: y = x + salt */
    STEP_ADD,     /* y += x + salt */
    STEP_SUM,     /* y = the sum of x + salt */
    STEP_SPOIL,   /* what it writes is unknown */
    STEP_DESTROY, /* unknown from the end of the epoch, whichever blocks run */
    STEP_BEGIN,   /* (condition, index, capped); with no condition the salt is it */
    STEP_ELSE,
    STEP_END
};

struct step {
    enum step_kind kind;
    struct operand operands[MIX_MAX_OPERANDS];
    uint64_t salt;
    uint64_t identity;    /* of a mix */
    stf_block_kind block; /* of a begin */
    uint64_t limit;       /* likewise */
};

struct steps {
    const struct step *first, *end;
};

struct mix mix_of(const struct step *step);

void model_run(struct model *model, struct steps steps);

/* The steps have run in part, so all data that they write are unknown. */
void model_spoil(struct model *model, struct steps steps);
void model_forget(struct model *model, const struct region *region);

/* Compares the known elements with memory of the given layout. */
void model_check(const struct model *model, const struct region *region, const void *memory,
                 const struct mix_layout *layout);

#endif
