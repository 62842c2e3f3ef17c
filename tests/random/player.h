/* Plays a program on a context and on the reference side by side, and compares whatever becomes
 * visible: statuses, counters, acquired data and wrapped memory. */
#ifndef STF_TESTS_RANDOM_PLAYER_H
#define STF_TESTS_RANDOM_PLAYER_H

#include "program.h"
#include "wrapped.h"

/* First a witness for each statement of a script. Then, for each of the caller's streams, a cell
 * that all work on it updates, and an inbox that outside work writes and tasks read. Then the
 * witness of all background tasks. Last a cell for each token that an epoch can name. */
enum {
    FIRST_STREAM_CELL = MAX_STATEMENTS,
    FIRST_INBOX_CELL = FIRST_STREAM_CELL + OUTSIDE_STREAMS,
    BACKGROUND_CELL = FIRST_INBOX_CELL + OUTSIDE_STREAMS,
    FIRST_TOKEN_CELL,
    CELL_COUNT = FIRST_TOKEN_CELL + MAX_STATEMENTS + MAX_SLOTS
};

struct datum {
    struct datum *next; /* of those that are destroyed */
    stf_data handle;
    stf_data latest_tile;
    struct recipe recipe;
    struct family family;
    unsigned rank;
    int64_t origin[STF_MAX_RANK]; /* which its tiles get too */
    bool has_origin;
    uint64_t tiles_with_origin; /* the first few of each split, a bit each */
    struct wrapped wrapped;     /* with no memory unless it is wrapped */
    unsigned cell;              /* if it is a token */

    bool ever_written;
    bool has_junk;    /* it counts as written, by an exported graph that was never launched */
    bool used;        /* by a pending task */
    unsigned freezes; /* for reading */

    /* If a stencil was the first to write it: its box, counted from the first element. Its rank is
     * otherwise 0. */
    stf_box first_written;

    /* Sets of recordings, a bit each. */
    unsigned named_by, tiles_named_by, born_in;

    /* Writing a tile leaves the rest of a new datum unknown. `promised` has the same bytes as
     * `elements`, and its flags say which will be known once pending tasks have run. */
    struct elements elements, promised;
    unsigned char storage[];
};

enum tally {
    TALLY_FAILED_EPOCHS,
    TALLY_STREAM_TASKS,
    TALLY_TILES,
    TALLY_SCRATCH,
    TALLY_PLACED,
    TALLY_FREEZES,
    TALLY_REPLAYS,
    TALLY_BACKGROUND_TASKS,
    TALLY_CUTS,
    TALLY_DISCARDS,
    TALLY_EVENTS,
    TALLY_ASYNC_READS,
    TALLY_EXPORTS, /* this last one needs a device */
    TALLIES
};

enum { MAX_READS = 3 };

struct bound_script {
    struct statement statements[MAX_STATEMENTS];
    unsigned count;
};

struct player {
    struct fixture *f;
    struct dice *dice;
    const struct program *program;
    bool tracing;
    bool draws_places;
    bool spills; /* STF_TEST_SPILLS: scripts run as recordings, under low caps */
    size_t cap;  /* the latest of those */
    bool is_eager, is_automatic;

    uint64_t *cells; /* in pinned memory */
    uint64_t expected_cells[CELL_COUNT];
    uint64_t cell_free_from[CELL_COUNT]; /* the value of `endings` from which a token may take it */
    struct buffers buffers;

    struct datum *slots[MAX_SLOTS];
    struct datum *destroyed; /* pending tasks and recordings may still name these */
    stf_data stale;          /* the handle that was destroyed last */

    stf_status failure;     /* of the epoch that is being recorded */
    unsigned depth;         /* of open regions */
    uint64_t endings;       /* of epochs, whether or not they ran */
    uint64_t tasks, epochs; /* that have run */
    uint64_t statements;    /* that have been recorded */
    uint64_t tally[TALLIES];
    struct history history;

    bool has_streams; /* otherwise these are NULL */
    cudaStream_t streams[OUTSIDE_STREAMS];
    cudaEvent_t event;

    /* What is frozen for each stream. */
    struct loan {
        struct datum *datum; /* or NULL */
        struct operand operand;
        unsigned char *memory;
    } loans[OUTSIDE_STREAMS];

    /* Asynchronous reads, which are checked when they must have arrived. */
    struct async_read {
        stf_event event;
        bool is_open;
        size_t size;
        unsigned char found[MAX_UPLOAD_BYTES], expected[MAX_UPLOAD_BYTES];
    } reads[MAX_READS];

    const stf_loop *made_loops[MAX_DRAFTS]; /* from the program's drafts, or NULL */
    unsigned latest_count;                  /* of the statements of the epoch that ended last */

    stf_recording recordings[MAX_SCRIPTS];      /* one for each script */
    unsigned open_recording, broken_recordings; /* a bit each; a broken one's data are gone */

    /* These last are too large to clear for each program. */
    struct bound_script pending, recorded[MAX_SCRIPTS];
};

/* player.c: scripts and epochs. */

/* Creates f->ctx. `params` may be NULL. */
void player_begin(struct player *player, struct fixture *f, const struct program *program,
                  struct dice *dice, const stf_context_params *params);

/* Records a script, and does not submit it. */
void player_play(struct player *player, const struct script *script);

void player_submit(struct player *player);
void player_wait(struct player *player);
void player_discard(struct player *player);

/* For when all that was submitted has finished. */
void player_check_all(struct player *player);

/* As the library counts them, in a careless program. */
uint64_t player_pending_tasks(const struct player *player);

/* Destroys the context, with whatever is pending and alive. */
void player_end(struct player *player);

/* For a kind's `play`: records a bound statement, at a place drawn from those allowed. */
void player_record(struct player *player, struct statement *s, unsigned allowed_places);

/* Binds every operand as it was drawn, and then records. */
void player_record_as_drawn(struct player *player, struct statement *s, unsigned allowed_places);

/* Ends the reference's epoch, for a call that submits. Returns the status that it must return. */
stf_status player_end_epoch(struct player *player);

/* The same, for a call that submits only if it has to. */
stf_status player_end_epoch_for(struct player *player, const struct datum *datum);

/* Ends the reference's epoch without counting it, once it has run as often as it should. */
void player_clear_epoch(struct player *player);

/* After a call that records: ends the reference's epoch if the library chose to submit first. */
void player_follow_cut(struct player *player);

struct cell player_cell(struct player *player, unsigned number, stf_arg_kind mode);

/* Prints the slots' shapes, and the pending epoch or else the one before. */
void player_print(const struct player *player);

void player_trace(const struct player *player, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* data.c: a datum's life. */

/* These two create the slot's datum if there is none. */
struct datum *player_datum(struct player *player, unsigned slot);
struct datum *player_bind(struct player *player, struct operand *operand);

/* Binds the operand, with another mode if its data do not allow its own. Returns NULL if they allow
 * none. */
struct datum *player_bind_legally(struct player *player, struct operand *operand);

/* Sets the origin to that of the datum's family and rims, plus `shift`. */
void player_move_origin(struct player *player, struct datum *datum,
                        const int64_t shift[STF_MAX_RANK]);

void player_destroy(struct player *player, unsigned slot);
void player_swap(struct player *player, unsigned slot, unsigned other);

/* The flags that say what the operand's elements will be once pending tasks have run. */
struct elements promise_of(const struct datum *datum, const struct operand *operand);
bool is_readable(const struct datum *datum, const struct operand *operand);

static inline bool is_writable(const struct datum *datum) {
    return !datum->recipe.read_only && datum->freezes == 0;
}

/* After the context is destroyed: checks what it wrote back, and destroys the reference's data. */
void player_drop_data(struct player *player);

/* calls.c: the caller looks at data. */
void player_acquire(struct player *player, struct operand operand);
void player_check(struct player *player, unsigned slot); /* what is known of a datum, if any */
void player_read(struct player *player, struct operand operand);

/* For a lent part that the caller writes. No pending task may use its datum. */
void note_overwritten(struct datum *datum, const struct operand *operand);

/* events.c: waits and reads through events. */
void player_wait_by_event(struct player *player);
void player_read_async(struct player *player, struct operand operand);
void player_check_reads(struct player *player); /* all of which must have arrived */

/* exports.c: ends the epoch in a graph of the caller's, and launches that a few times. If the
 * library must refuse, it submits instead. */
void player_export(struct player *player);

/* outside.c: the caller's streams. */
void player_open_streams(struct player *player);
void player_freeze(struct player *player, struct operand operand, unsigned stream, bool briefly);

/* Runs a mix on the stream: of the loan if there is one, and otherwise of the stream's inbox. */
void player_work_outside(struct player *player, unsigned stream, const struct loan *loan);

/* Unfreezes the datum, or with NULL all data. */
void player_thaw(struct player *player, const struct datum *datum);

/* Waits for the outside work that the context has not been told of yet. */
void player_await_loans(const struct player *player);

/* recordings.c: launches a script's recording, which is made first if there is none. */
void player_replay(struct player *player, unsigned number);

/* Runs a script as an epoch of its own. */
void player_run(struct player *player, unsigned number);

void player_forget(struct player *player, unsigned number);

#endif
