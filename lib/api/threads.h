/* Taking turns in a context that several threads use. Every API function starts with
 * STFI_TAKE_TURN, which costs any other context one test on the way in and one on the way out. */
#ifndef STF_LIB_API_THREADS_H
#define STF_LIB_API_THREADS_H

#include "lib/cache/cache.h"
#include "lib/record/place.h"

#include <stf/context.h>

struct stfi_threads;

/* What each thread keeps to itself: its places, and the text that it is given, so that this stays
 * as it is. */
struct stfi_thread_notes {
    struct stfi_error reported;
    char miss_reason[STFI_MISS_REASON_BYTES];
    struct stfi_place_stack places;
};

stf_status stfi_threads_create(struct stfi_threads **threads, struct stfi_error *error);

/* By the last thread, which may be in the middle of a turn. Takes NULL too. */
void stfi_threads_destroy(struct stfi_threads *threads);

/* Whether this process was forked during a turn, which will then never end. */
bool stfi_threads_are_lost(struct stfi_threads *threads);

/* Turns nest. One that leaves a label, a region or a recording open lasts until that is closed.
 * Returns false, and begins none, if the threads are lost. */
bool stfi_turn_begin(const stf_context *ctx);
void stfi_turn_end(const stf_context *ctx);

/* These are called during a turn. */

struct stfi_thread_notes *stfi_threads_notes(struct stfi_threads *threads);

/* A refused task counts as one of the thread's in the pending epoch. */
void stfi_threads_note_refusal(struct stfi_threads *threads);

/* Notes that the pending epoch has ended. If it failed, the other threads that had tasks in it are
 * each owed `failure`, which is otherwise NULL. */
void stfi_threads_end_epoch(struct stfi_threads *threads, const struct stfi_error *failure);

/* Returns the failure that the calling thread is owed, once. */
stf_status stfi_threads_take_failure(struct stfi_threads *threads, struct stfi_error *error);

#endif
