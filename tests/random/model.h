/* What a program must compute: its tasks, run one at a time on packed arrays. */
#ifndef STF_TESTS_RANDOM_MODEL_H
#define STF_TESTS_RANDOM_MODEL_H

#include "program.h"

/* Memory that the library knows nothing about. First a witness for each step of a script. Then, for
 * each of the caller's streams, a cell that all work on it updates, and an inbox that outside work
 * writes and tasks read. Last a cell for each token that an epoch can name. */
#define FIRST_STREAM_CELL MAX_STEPS
#define FIRST_INBOX_CELL (FIRST_STREAM_CELL + OUTSIDE_STREAMS)
#define FIRST_TOKEN_CELL (FIRST_INBOX_CELL + OUTSIDE_STREAMS)
#define CELL_COUNT (FIRST_TOKEN_CELL + MAX_STEPS + MAX_SLOTS)

struct model_task {
    enum step_kind kind;
    unsigned char *data[MIX_MAX_OPERANDS];
    unsigned char *specified[MIX_MAX_OPERANDS]; /* flags to set, laid out as the data; or NULL */
    size_t data_count;
    struct work work;  /* its cells are the model's, and its strides are those of packed data */
    uint64_t identity; /* see mix_identity; for a stream task, its flavour */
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
