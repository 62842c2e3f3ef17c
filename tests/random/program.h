/* Random programs, and the generator that draws them under a profile.
 *
 * A program is some slots for data, and a few scripts. A script is the statements up to one
 * stf_submit, and is played many times. A slot gets a datum when a statement first needs one. */
#ifndef STF_TESTS_RANDOM_PROGRAM_H
#define STF_TESTS_RANDOM_PROGRAM_H

#include "drafts.h"
#include "form.h"
#include "statement.h"
#include "support/fixture.h"

enum { MAX_FAMILIES = 4, MAX_SLOTS = 64, MAX_SCRIPTS = 4, MAX_STATEMENTS = 600 };
enum { MAX_PRODUCTIONS = 16 };
enum { OUTSIDE_STREAMS = 3 }; /* the first is the legacy stream */

/* The first families of a program that has loops or regions. Only runs of loops need the last,
 * whose rank is 2 or 3. */
enum { SCALARS, VECTORS, MATRICES };

/* Sets of slots have a bit for each. */
#define BIT(slot) ((uint64_t)1 << (slot))

/* How a slot's datum is made. */
struct recipe {
    stf_data_kind kind;
    unsigned family, element_size;
    struct arrangement arrangement;

    /* For wrapped data. */
    enum memory_kind memory;
    unsigned misalignment;
    bool read_only;
    bool no_write_back;
};

void recipe_print(unsigned slot, const struct recipe *recipe, const struct mix_layout *layout);

struct script {
    struct statement statements[MAX_STATEMENTS];
    unsigned count;
    unsigned length;    /* how many productions it is drawn from */
    uint64_t survivors; /* temporaries that its end does not destroy */
    uint64_t written;   /* for certain, at its end */
};

/* The generator's choices, each made with a percentage that is fixed for a program. */
enum odds {
    ODDS_RECENT,         /* an operand is one of the newest data */
    ODDS_TILE,           /* an operand is a tile */
    ODDS_OTHER_SPLIT,    /* that tile is not of the first split */
    ODDS_SCRATCH,        /* a task has scratch */
    ODDS_ANY_LAUNCH,     /* a kernel has more than one thread, or none */
    ODDS_PLACED,         /* a task is on a stream of the caller's */
    ODDS_UNCAPTURED,     /* a stream task is never captured */
    ODDS_CHAINED,        /* it may have several kernels */
    ODDS_ANY_STYLE,      /* it may also allocate, or do nothing */
    ODDS_RESTLESS,       /* its style changes with the tide */
    ODDS_OFF_DEVICE,     /* a statement is one that makes a region host-driven */
    ODDS_LOOP,           /* a task of any kind is a loop */
    ODDS_NEW_OUTPUT,     /* a loop's output is a new temporary */
    ODDS_DEVICE_ONLY,    /* a region's body has nothing off the device */
    ODDS_PREDICATE,      /* a region that is to be off the device has a predicate */
    ODDS_DECIDING_LOOP,  /* a condition comes from one loop */
    ODDS_LASTING_SCALAR, /* a region's scalar is not a temporary */
    ODDS_REGION_OUTPUT,  /* a region has an index, or says whether it was capped */
    ODDS_LONG_REGION,    /* an outermost repeat or while has the profile's long limit */
    ODDS_PATH_DEPENDENT, /* a region has a datum that only some paths through it write */
    ODDS_SURVIVOR,       /* a temporary outlives its script */
    ODDS
};

struct author;
struct program;

/* Appends one statement or several. Returns false, with none appended, if it cannot here. */
typedef bool production(struct author *a);

struct profile {
    /* Draws the families, the slots that exist from the start, and the scripts' number and lengths.
     * The program has its odds by then. */
    void (*outline)(struct program *program, struct dice *dice);

    /* Statements are drawn without regard to what has been written, and the player adapts each to
     * the state that it finds. So any change to a program gives another valid one, but it can have
     * no loops or regions. Otherwise a program never reads what is unwritten, on any path. */
    bool careless;

    /* A NULL production with a weight draws nothing. Each is left out of some programs. */
    struct weight {
        production *draw;
        unsigned outermost, nested;
        unsigned percent_without;
    } weights[MAX_PRODUCTIONS];

    /* The percentage is 0 in the other programs. */
    struct {
        unsigned percent_of_programs, least, most;
    } odds[ODDS];

    unsigned most_operands; /* of a task, besides scratch */

    /* For regions. A body is its opening, if there is one, and then up to `body_length` more. */
    production *body_opening;
    unsigned body_length, most_depth, usual_limit, long_limit;
    bool (*decider)(struct author *a, struct name condition); /* replaces add_deciding_loop's */
};

struct program {
    const struct profile *profile;
    unsigned odds[ODDS];
    bool uses[MAX_PRODUCTIONS];

    struct family families[MAX_FAMILIES];
    unsigned family_count;

    /* The later slots are for temporaries, which the end of a script destroys. */
    struct recipe recipes[MAX_SLOTS];
    unsigned lasting_count, slot_count;

    /* For stencils, whose data are of the family MATRICES at any rank. */
    struct {
        bool from_text; /* otherwise the loops are written ones, which only take words */
        bool is_plain;  /* light enough, as a rule, for deep fusion to pay */
        unsigned percent_strict;
        unsigned draft_count;
    } stencils;

    struct script scripts[MAX_SCRIPTS];
    unsigned script_count;
    struct draft drafts[MAX_DRAFTS];
};

void program_draw(struct program *program, const struct profile *profile, struct dice *dice);

/* Draws the salt and the limit of `percent` of the statements again. */
void script_draw_values(struct script *script, struct dice *dice, unsigned percent,
                        unsigned most_iterations);

/* For productions. */

struct author {
    struct program *program;
    struct script *script;
    struct dice *dice;

    uint64_t live;
    uint64_t guarded; /* only read, as it steers an open region */
    struct contents {
        uint64_t written; /* for certain, on every path */
        uint64_t partly;  /* the same, but only in written_space */
    } contents;
    struct space written_space[MAX_SLOTS];
    struct name latest_array, latest_scalar; /* of words, to be written by a loop */

    struct scope {
        unsigned depth;
        unsigned runs; /* at most, in one epoch */
        bool device_only;
    } scope;
};

/* An author at the start of a script, which it empties. */
struct author author_of(struct program *program, struct script *script, struct dice *dice);

/* Draws `count` productions by their weights. */
void draw_statements(struct author *a, unsigned count);

bool chance(struct author *a, enum odds odds);
bool goes_off_device(struct author *a);

/* The statement has its salt, flavour, stream and launch. */
struct statement *add_statement(struct author *a, const struct kind *kind);

/* Notes that a whole datum is written from here on, if the mode says so. */
void add_operand(struct author *a, struct statement *s, struct name name, stf_arg_kind mode);

/* Whether there are slots for a production's temporaries. */
bool has_room(const struct author *a);
struct name add_temporary(struct author *a, struct recipe recipe);

/* Owned words of any family, packed or not. */
struct recipe words_draw(const struct program *program, struct dice *dice);

stf_arg_kind mode_draw(struct dice *dice);
stf_launch launch_draw(struct dice *dice);

/* The set must not be empty. A name may be a tile's. */
unsigned draw_slot(struct author *a, uint64_t set);
struct name draw_name(struct author *a, uint64_t set);

uint64_t lasting_slots(const struct program *program);
uint64_t readable_slots(const struct author *a);
uint64_t writable_slots(const struct author *a);

/* At the families' present sizes. */
struct tile tile_named(const struct program *program, struct name name);

/* The productions, by file. */

/* tasks.c. A task is of any kind, and draw_temporary writes a new datum with one. */
production draw_kernel, draw_host_task, draw_stream_task, draw_task, draw_temporary;
production draw_background_task;

/* These start with the given operand. The first runs a mix, and the second may be a loop. */
void add_mix(struct author *a, struct name name, stf_arg_kind mode);
void add_task(struct author *a, struct name name, stf_arg_kind mode);

/* Tasks that write all of a datum, at once or tile by tile. */
void overwrite(struct author *a, struct name whole);

/* transfers.c */
production draw_copy, draw_fill, draw_upload;

/* loops.c. A run is several loops over one box, as those are what can fuse. Vectors and
 * matrices must have as many elements. */
production draw_run;
bool add_loop_on(struct author *a, struct name target, stf_arg_kind mode);
bool add_deciding_loop(struct author *a, struct name condition);

/* solvers.c. The first lasting slots must be the fields, and two twins first among them, which have
 * the same element size and components and are both doubled or neither. The only vector is a table.
 */
production draw_solver, draw_bystander;
bool add_convergence_test(struct author *a, struct name condition);

/* regions.c */
production draw_repeat, draw_while, draw_if, draw_relay;

/* data.c, calls.c, events.c and outside.c */
production draw_destroy, draw_unsplit, draw_acquire, draw_read, draw_flush, draw_mistake;
production draw_event, draw_send, draw_freeze;
void add_destroy(struct author *a, unsigned slot);

/* A call on any datum or tile. */
bool add_call(struct author *a, const struct kind *kind);

#endif
