/* A random program of nested blocks. It is drawn so that it never reads what has not been written,
 * whichever way its conditions go. Salts and limits are drawn again for each epoch. */
#ifndef STF_TESTS_CONTROL_PROGRAM_H
#define STF_TESTS_CONTROL_PROGRAM_H

#include "random/dice.h"
#include "support/fixture.h"

enum {
    LASTING_DATA = 6, /* written before the first epoch; the others are declared in each */
    MAX_DATA = 64,
    MAX_STEPS = 400,
    MAX_WORDS = 72,
    MAX_SPAN = 2 * MAX_WORDS * 4,
    NO_DATUM = MAX_DATA,
    SCRATCH,
    OWNED = MEMORY_KINDS
};

struct datum {
    unsigned memory; /* a memory_kind, or OWNED */
    uint32_t element_size, count, stride;
};

struct operand {
    unsigned datum; /* or SCRATCH */
    stf_arg_kind mode;
    unsigned tiles; /* how many the datum is split into; 0 for the whole */
    unsigned tile;
};

enum step_kind {
    STEP_KERNEL,
    STEP_HOST,
    STEP_STREAM,
    STEP_COPY,
    STEP_FILL,
    STEP_UPLOAD,
    STEP_SET,   /* fills a word with `number` */
    STEP_SCALE, /* multiplies a word by `number`, which makes a digest a fair condition */
    STEP_PARALLEL,
    STEP_CREATE,
    STEP_DESTROY,
    STEP_BEGIN,
    STEP_ELSE,
    STEP_END
};

/* A parallel loop's first operand is its target, and its second is another datum that it reads. */
enum parallel_kind {
    PARALLEL_SCATTER, /* has only a target, and takes it whole */
    PARALLEL_MAP,
    PARALLEL_SIEVE,  /* reads a scalar, and returns early from some points */
    PARALLEL_GATHER, /* takes its source whole, and adds to its target */
    PARALLEL_SUM,
    PARALLEL_ACCUMULATE,
    PARALLEL_KINDS
};

struct step {
    enum step_kind kind;
    struct operand operands[MIX_MAX_OPERANDS]; /* a block's are its predicate's */
    unsigned operand_count;
    uint32_t number; /* also a stream task's stf_capture */
    bool placed;

    enum parallel_kind parallel;
    unsigned points; /* the box lies between 0 and this */
    bool covers;     /* it has all of them; otherwise the salt chooses some, or none */
    bool on_host;

    stf_block_kind block;
    unsigned condition, index, capped; /* data, or NO_DATUM */
    unsigned least, most;              /* of the limit */
    unsigned middle, end;              /* the steps that end its first body, and the block */

    uint64_t salt;
    unsigned limit;
};

struct program {
    struct datum data[MAX_DATA];
    unsigned datum_count;
    struct step steps[MAX_STEPS];
    unsigned step_count;
    uint64_t live, written; /* at the end, a bit for each datum */
};

void program_draw(struct program *program, struct dice *dice);
void program_draw_values(struct program *program, struct dice *dice);

/* The operand's elements, and in *offset the byte of its datum at which they start. */
struct mix_layout operand_layout(const struct program *program, struct operand operand,
                                 size_t *offset);

/* The step's task, all but its witness. */
struct mix step_mix(const struct program *program, const struct step *step);

#define TASK_IDENTITY mix_identity(0, 1, 1, 0)

/* Whether a predicate holds that has left this in its witness. */
static inline bool witness_holds(uint64_t witness) {
    return witness % 3 != 0;
}

#endif
