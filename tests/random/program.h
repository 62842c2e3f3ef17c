/* A random program: a few scripts, each the steps up to one stf_submit, that are played again and
 * again with small changes. Steps name slots, and a slot gets a datum when a step first needs one.
 *
 * A script is drawn without regard to what will be legal when it is played. The player adapts each
 * step to the state that it finds, so any change to a program gives another valid one. */
#ifndef STF_TESTS_RANDOM_PROGRAM_H
#define STF_TESTS_RANDOM_PROGRAM_H

#include "form.h"
#include "work.h"

#define MAX_FAMILIES 3
#define MAX_SLOTS 32
#define MAX_SCRIPTS 4
#define MAX_STEPS 600
#define MAX_OPERANDS (MIX_MAX_OPERANDS + MIX_MAX_CELLS)
#define MAX_SCRATCH_BYTES 512
#define OUTSIDE_STREAMS 3 /* the first is the legacy stream */

/* How a slot's datum is made. */
struct recipe {
    stf_data_kind kind;
    unsigned family;
    struct arrangement arrangement;

    /* For wrapped data. */
    enum memory_kind memory;
    unsigned misalignment;
    bool read_only;
    bool no_write_back;
};

enum step_kind {
    STEP_KERNEL,
    STEP_HOST,
    STEP_STREAM,
    STEP_COPY,
    STEP_FILL,
    STEP_UPLOAD,
    STEP_DESTROY,
    STEP_UNSPLIT,
    STEP_SEND, /* outside work fills an inbox, and the context is told to wait for it */
    STEP_FREEZE,
    STEP_ACQUIRE,
    STEP_READ,
    STEP_FLUSH,
    STEP_MISTAKE, /* a task that must be refused */
    STEP_KINDS
};

struct operand {
    unsigned slot;
    stf_arg_kind mode;
    unsigned split; /* from 1; 0 for the whole */
    unsigned tile;  /* modulo their number */
};

struct step {
    enum step_kind kind;
    struct operand operands[MAX_OPERANDS]; /* a transfer's target comes first */
    unsigned operand_count;
    uint64_t salt;    /* decides its values */
    unsigned flavour; /* which of two functions */
    stf_launch launch;
    unsigned scratch_count, scratch_bytes;
    unsigned stream; /* which of the caller's */
    bool placed;

    /* For a stream task; see struct work. */
    stf_capture capture;
    unsigned style;
    bool restless;
};

struct script {
    struct step steps[MAX_STEPS];
    unsigned step_count;
};

struct program {
    stf_backend backend;
    stf_execution execution;
    unsigned max_bytes; /* of a datum */
    bool uses_memory[MEMORY_KINDS];
    struct family families[MAX_FAMILIES];
    unsigned family_count;

    /* The data of the later slots are destroyed at the end of every script. Slots 2i and 2i + 1
     * are often twins, so that swapping their data keeps an epoch's structure. */
    struct recipe recipes[MAX_SLOTS];
    unsigned lasting_count, slot_count;

    unsigned weights[STEP_KINDS];
    struct {
        unsigned tiles;        /* operands that are tiles */
        unsigned other_splits; /* of those, the ones that are not of the first split */
        unsigned scratch, placed, uncaptured, any_style, restless;
    } percent;
    struct script scripts[MAX_SCRIPTS];
    unsigned script_count;
};

/* `has_memory` says which kinds of memory there are to wrap. */
void program_draw(struct program *program, struct dice *dice, const bool has_memory[MEMORY_KINDS]);

struct recipe recipe_draw(const struct program *program, struct dice *dice, bool lasting);
struct step step_draw(const struct program *program, struct dice *dice);
struct operand operand_draw(const struct program *program, struct dice *dice);
stf_arg_kind mode_draw(struct dice *dice);
stf_launch launch_draw(struct dice *dice);

#endif
