/* What a program must compute: its tasks, run one at a time on packed arrays. */
#ifndef STF_TESTS_RANDOM_MODEL_H
#define STF_TESTS_RANDOM_MODEL_H

#include "program.h"

/* A witness for each step of a script, and then a cell for each token that an epoch can name. */
#define FIRST_TOKEN_CELL MAX_STEPS
#define CELL_COUNT (2 * MAX_STEPS + MAX_SLOTS)

struct model_task {
    enum step_kind kind;
    unsigned char *data[MIX_MAX_OPERANDS];
    size_t data_count;
    struct mix mix;    /* its cells are the model's, and its layouts are packed */
    uint64_t identity; /* see mix_identity */
    bool runs;         /* false for an empty grid */
};

struct model {
    uint64_t cells[CELL_COUNT];
    struct model_task pending[MAX_STEPS];
    size_t pending_count;
    uint64_t tasks, epochs; /* that have run */
};

void model_record(struct model *model, const struct model_task *task);

/* Ends the epoch. One that has failed runs nothing. */
void model_submit(struct model *model, bool failed);

/* The bytes of a fill or an upload. Some repeat with a short period, as a memset's can. */
void transfer_bytes(unsigned char *bytes, size_t size, uint64_t salt);

#endif
