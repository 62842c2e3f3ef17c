/* Plays a program's steps on a context and on the model side by side, and compares whatever
 * becomes visible: statuses, counters, acquired data and wrapped memory. */
#ifndef STF_TESTS_RANDOM_PLAYER_H
#define STF_TESTS_RANDOM_PLAYER_H

#include "model.h"
#include "region.h"

struct datum {
    struct datum *older; /* pending tasks may name destroyed data, so all stay until the end */
    stf_data handle;
    struct recipe recipe;
    stf_shape shape;
    struct mix_layout layout;
    struct region *region; /* if wrapped */
    unsigned cell;         /* if a token */

    bool readable;        /* once the pending tasks have run */
    bool readable_anyway; /* even if their epoch fails */
    bool ever_written;
    bool used; /* by a pending task */

    unsigned char contents[]; /* the model's */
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
    uint64_t failed_epochs;
};

void player_trace(const struct player *player, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* data.c: a datum's life. */

/* The slot's datum, which is created if there is none. */
struct datum *player_datum(struct player *player, unsigned slot);
void player_destroy(struct player *player, unsigned slot);
void player_acquire(struct player *player, const struct step *step);
void player_read(struct player *player, const struct step *step);

/* After the context is destroyed: checks what it wrote back, and frees the model's data. */
void player_drop_data(struct player *player);

/* tasks.c: recording. `index` is the step's place in its script. */
void player_record(struct player *player, const struct step *drawn, unsigned index);
void player_blunder(struct player *player, const struct step *step);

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
