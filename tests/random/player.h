/* Plays a program's steps on a context and on the model side by side, and compares whatever
 * becomes visible: statuses, counters, acquired data and wrapped memory. */
#ifndef STF_TESTS_RANDOM_PLAYER_H
#define STF_TESTS_RANDOM_PLAYER_H

#include "datum.h"
#include "model.h"

/* A part that is acquired or frozen. */
struct loan {
    struct part part; /* without a datum if there is none */
    stf_arg_kind mode;
    unsigned char *memory;
};

struct recording {
    stf_recording handle;
    struct model_task tasks[MAX_STEPS];
    size_t task_count;
};

enum tally {
    TALLY_FAILED_EPOCHS,
    TALLY_STREAM_TASKS,
    TALLY_TILES,
    TALLY_SCRATCH,
    TALLY_PLACED,
    TALLY_FREEZES,
    TALLY_REPLAYS,
    TALLIES
};

struct player {
    struct fixture *f;
    struct dice *dice;
    const struct program *program;
    bool tracing;

    struct model model;
    uint64_t *cells; /* the real ones, in pinned memory */
    enum { CELL_FREE, CELL_TAKEN, CELL_FREE_AFTER_EPOCH } cell_states[CELL_COUNT];
    struct regions regions;

    struct datum *slots[MAX_SLOTS];
    struct datum *newest;
    stf_data stale;     /* the handle that was destroyed last */
    stf_status failure; /* of the epoch that is being recorded */
    uint64_t tally[TALLIES];

    bool has_streams; /* otherwise these are NULL */
    cudaStream_t streams[OUTSIDE_STREAMS];
    cudaEvent_t event;
    struct loan loans[OUTSIDE_STREAMS]; /* what is frozen for each */

    struct recording recordings[MAX_SCRIPTS];   /* one for each script */
    unsigned open_recording, broken_recordings; /* a bit each; a broken one's data are gone */
};

void player_trace(const struct player *player, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void player_trace_part(const struct player *player, const char *verb, const struct operand *operand,
                       const struct part *part, stf_arg_kind mode);

/* data.c: a datum's life. */

/* Creates the slot's datum if there is none. */
struct part player_part(struct player *player, const struct operand *operand);
void player_unsplit(struct player *player, unsigned slot);
void player_destroy(struct player *player, unsigned slot);
void player_acquire(struct player *player, const struct step *step);
void player_read(struct player *player, const struct step *step);

/* Before a call that lends the operand: picks a mode, and gives the status that the call must
 * return. False if there can be no such call. */
bool player_prepare_loan(struct player *player, const char *verb, const struct operand *operand,
                         struct loan *loan, stf_status *expected);

/* After the context is destroyed: checks what it wrote back, and frees the model's data. */
void player_drop_data(struct player *player);

/* tasks.c: recording. `index` is the step's place in its script. */
void player_record(struct player *player, const struct step *drawn, unsigned index);

/* mistakes.c */
void player_blunder(struct player *player, const struct step *step);

/* outside.c: the caller's streams. */
void player_open_streams(struct player *player);
void player_send(struct player *player, const struct step *step);
void player_freeze(struct player *player, const struct step *step);

/* Unfreezes the datum, or with NULL all data. */
void player_thaw(struct player *player, const struct datum *datum);

/* Waits for the outside work that the context has not been told of yet. */
void player_await_loans(const struct player *player);

/* recordings.c: launches a script's recording, which is made first if there is none. */
void player_replay(struct player *player, unsigned number);

/* player.c: scripts and epochs. */

/* The fixture must have its context. */
void player_begin(struct player *player, struct fixture *f, const struct program *program,
                  struct dice *dice);

/* Records a script, and does not submit it. */
void player_play(struct player *player, const struct script *script);

/* Ends the model's epoch, for a call that submits. Returns the status that the call must return. */
stf_status player_end_epoch(struct player *player);

void player_submit(struct player *player);
void player_wait(struct player *player);

/* Destroys the context, with whatever is pending and alive. */
void player_end(struct player *player);

#endif
