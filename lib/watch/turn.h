/* A turn: one task of a serial run, just before or after it runs. */
#ifndef STF_LIB_WATCH_TURN_H
#define STF_LIB_WATCH_TURN_H

#include "lib/backend/drive.h"
#include "lib/watch/contents.h"
#include "lib/watch/run.h"

struct stfi_turn {
    const struct stfi_run *run;
    struct stfi_placed_job placed;
    const struct stfi_driver *driver; /* the loops that it is in */
    uint32_t number;
    struct stfi_task task;
};

/* Whether the argument is a datum with elements, in a mode that has one of these bits. */
static inline bool stfi_turn_uses(const struct stfi_turn *turn, uint32_t arg, unsigned modes) {
    const uint32_t word = turn->task.args[arg];
    return (stfi_arg_mode(word) & modes) &&
           stfi_run_datum(turn->run, stfi_arg_number(word))->layout.span != 0;
}

/* The copy that the task works on. */
static inline struct stfi_contents stfi_turn_contents(const struct stfi_turn *turn, uint32_t arg) {
    const uint32_t datum = stfi_arg_number(turn->task.args[arg]);
    const enum stfi_place place = stfi_kind_place(turn->task.kind);
    return (struct stfi_contents){stfi_job_address(turn->placed, datum, place), place,
                                  &stfi_run_datum(turn->run, datum)->layout};
}

struct stfi_turn_name {
    char text[800];
};

/* "task 2 'halo' (heat.c:52), iteration 3, argument 1, data 'u' (heat.c:20)". */
struct stfi_turn_name stfi_turn_name(const struct stfi_turn *turn, uint32_t arg);

#endif
