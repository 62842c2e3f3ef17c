/* Statements, and the serial reference that says what they must compute.
 *
 * A list of statements is a tree in preorder: a region's body lies between its begin and its end.
 * A statement is drawn with names for its operands. Before it is recorded or run, each operand is
 * bound to a handle and to the reference's elements. The player does that for random programs. The
 * failure sweeps and the API fuzzer bind statements of their own.
 *
 * To add a kind of statement, write a file with its `struct kind` and a production that draws it
 * (see program.h), as transfers.c does. Then give the production a weight in a profile. */
#ifndef STF_TESTS_RANDOM_STATEMENT_H
#define STF_TESTS_RANDOM_STATEMENT_H

#include "elements.h"
#include "menu.h"

enum { MAX_OPERANDS = 8, MAX_SCRATCH_BYTES = 512, MAX_UPLOAD_BYTES = 1200 };

/* A longer upload, or a fill with a longer value, goes through a host task. */
enum { SHORT_UPLOAD_BYTES = 256 };

/* The datum in one of a program's slots, or a tile of it. */
struct name {
    unsigned slot;
    unsigned split; /* from 1; 0 for the whole */
    unsigned tile;  /* modulo their number */
};

struct operand {
    stf_arg_kind mode; /* 0 if there is no operand at this position */
    struct name name;

    stf_arg arg;
    struct elements part, whole; /* scratch has only part.layout */
    bool is_token;
    unsigned rank;
    int64_t origin[MAX_LOOP_RANK];
};

/* A word of memory that the library knows nothing about, and the reference's copy; see mix.h. */
struct cell {
    uint64_t *real, *expected;
    stf_arg_kind mode;
};

enum area { FULL, INTERIOR, FRONT, EMPTY, FIRST_POINT, MIDDLE_POINT, BY_SALT };

/* A loop's box, apart from the program's sizes: an area of a family's arrays, or of their tiles. */
struct space {
    unsigned family, split;
    enum area area;
};

/* A stencil's box along one index, as a part of the longest that its operands allow. */
struct cut {
    enum { ALL_THE_WAY, LOW_SIDE, HIGH_SIDE, SOMEWHERE, NOWHERE } part;
    unsigned inset[2];  /* from both ends, before the part is taken */
    unsigned thickness; /* of a side, or of what lies somewhere */
};

/* The positions of a region's scalars. The operands before them are its predicate's. */
enum { CONDITION = 2, INDEX, CAPPED, REGION_OPERANDS };

struct statement {
    const struct kind *kind;
    struct operand operands[MAX_OPERANDS]; /* a transfer's target comes first */
    unsigned operand_count;

    uint64_t salt;    /* decides the values that may change from epoch to epoch */
    uint32_t number;  /* a value that does not */
    unsigned flavour; /* which of two functions */
    stf_launch launch;
    bool placed; /* on the caller's stream of this number */
    unsigned stream;
    struct cell witness, cells[MIX_MAX_CELLS]; /* all optional */

    /* See struct work. */
    struct {
        stf_capture capture;
        unsigned style;
        bool restless;
    } work;

    /* Operands are by parameter. The salt is the value of each parameter that is not an extent. */
    struct {
        const struct loop_form *form;
        enum loop_name name; /* if the form is the menu's */
        struct space space;
        struct cut cuts[MAX_LOOP_RANK]; /* a stencil's, in place of the space */
        const stf_loop *made;           /* the context's, if the form is only text */
        bool on_host;
        stf_box box;
        int64_t extent[MAX_LOOP_RANK];
        stf_widths widths;
    } loop;

    /* A while or an if with no condition has a predicate. That runs a mix if the statement has a
     * witness, and otherwise returns `number`. */
    struct {
        stf_block_kind kind;
        uint64_t limit;
        unsigned least, most; /* of the limit */
    } region;
};

/* What the reference has done. */
struct history {
    uint64_t iterations, empty_boxes, loop_runs[MENU_SIZE];
    uint64_t unknown_reads; /* statements whose results are unknown, as their inputs were */
};

struct player;

/* Only `name` is required. Calls between epochs have neither `record` nor `run`. */
struct kind {
    const char *name;

    /* Binds the player's copy of a drawn statement, adapts it to the data's state, and does it. */
    void (*play)(struct player *player, struct statement *s);

    stf_status (*record)(stf_context *ctx, const struct statement *s);
    void (*run)(const struct statement *s, struct history *history);
    void (*describe)(const struct statement *s);
    bool may_submit;
};

/* tasks.c. The first four run a mix. A scaling multiplies packed words by `number`. */
extern const struct kind kernel_kind, host_kind, background_kind, stream_kind, scaling_kind;

/* transfers.c. A setting fills words with `number`. */
extern const struct kind copy_kind, fill_kind, upload_kind, setting_kind;

/* stencils.c. Moving shifts a datum's origin by distances that `number` decides, or back if 0. */
extern const struct kind stencil_kind, moving_kind;

/* loops.c and regions.c */
extern const struct kind loop_kind, begin_kind, else_kind, end_kind;

static inline const stf_loop_source *source_of(const struct statement *s) {
    return &s->loop.form->loop->source;
}

/* These serve every kind of loop. The first is in points.c. */
void loop_run(const struct statement *s, struct history *history);
stf_status loop_record(stf_context *ctx, const struct statement *s);
void loop_describe(const struct statement *s);

/* The mix of a task, with the library's cells or with the reference's. */
struct mix mix_of(const struct statement *s, bool is_real);

/* Puts the operands' arguments after args[0], and returns the number of all. */
size_t gather_args(const struct statement *s, stf_arg args[1 + MAX_OPERANDS]);

/* The bytes of a fill or an upload. Some repeat with a short period, as a memset's can. */
void transfer_bytes(unsigned char *bytes, size_t size, uint64_t salt);

/* Whether a region's condition or predicate holds. A predicate runs. */
bool region_holds(const struct statement *begin, struct history *history);

/* statement.c */

/* The statements from `first` up to `end`. */
struct statements {
    const struct statement *first, *end;
};

/* Runs them one at a time. `history` may be NULL. */
void reference_run(struct statements list, struct history *history);

/* For statements that have run in part: all data that they write become unknown. */
void reference_spoil(struct statements list);

/* For a kind whose every output depends on every input: updates what is known. */
void reference_propagate(const struct statement *s, struct history *history);

void statement_print(const struct statement *s);

#endif
