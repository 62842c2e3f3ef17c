/* Waiting for part of the work that the back end has been given. The storage counts that work, and
 * a milestone is a CUDA event that was recorded at some count. */
#ifndef STF_LIB_STORAGE_TIMELINE_H
#define STF_LIB_STORAGE_TIMELINE_H

#include "lib/exec/gpu.h"

struct stfi_storage;

/* All zero is an empty one. */
struct stfi_timeline {
    struct stfi_buffer milestones;   /* by rising count */
    struct stfi_buffer spare_events; /* of struct CUevent_st * */
    uint64_t reached;                /* a count whose work is known to be over */
    uint64_t written;                /* a hash of the data that the latest epoch wrote */
    uint64_t unused;                 /* chances for a milestone since one was last of use */
};

/* Comes before an epoch's launch. If that writes other data than the epoch before, a caller may yet
 * want to wait for only the earlier one. */
void stfi_timeline_note_epoch(struct stfi_storage *storage, uint64_t written);

/* Raises *count to that of the first milestone at or after it, which is made if there is none. The
 * event is NULL if that work is over, and is otherwise valid until the next milestone is made. */
stf_status stfi_timeline_find(struct stfi_storage *storage, uint64_t *count,
                              struct CUevent_st **event);

stf_status stfi_timeline_await(struct stfi_storage *storage, uint64_t count, bool blocks,
                               bool *done);

/* Events for others to record. Taking gives NULL if there is none, and giving back takes that too.
 */
struct CUevent_st *stfi_timeline_take_event(struct stfi_timeline *timeline);
void stfi_timeline_give_event(struct stfi_storage *storage, struct CUevent_st *event);

void stfi_timeline_free(struct stfi_storage *storage);

#endif
