/* Storage: the memory behind data, and the copies that happen between epochs. Copies within an
 * epoch are the copies pass's. Everything here is called between the back end's enter and leave,
 * except retiring and ending a handle. */
#ifndef STF_LIB_STORAGE_STORAGE_H
#define STF_LIB_STORAGE_STORAGE_H

#include "lib/data/replicas.h"
#include "lib/data/table.h"
#include "lib/storage/reads.h"
#include "lib/storage/timeline.h"

enum stfi_copy_way { STFI_COPY_TO_DEVICE, STFI_COPY_TO_HOST, STFI_COPY_ON_HOST };

struct stfi_storage {
    struct stfi_backend *backend;
    struct stfi_table table;

    /* Counts of the work given to the back end, and of that known to be over. */
    uint64_t queued;
    uint64_t finished;

    /* The count when the context was last ordered after outside work, which may write any wrapped
     * memory. The calling thread waits for that too before it touches some. */
    uint64_t followed;

    struct stfi_timeline timeline;
    struct stfi_reads reads;

    /* Work that went on without a polled host task. */
    uint64_t losses;     /* the back end's, as last dealt with */
    uint64_t lost_after; /* the counts around the latest such work */
    uint64_t lost_until;
    bool spoils_pending; /* the pending epoch uses a datum that it wrote */

    uint64_t allocations; /* of device memory, so far */
    uint64_t
        unpinned_at;     /* numbered with them: since when each pinned address has one allocation */
    uint64_t unpinnings; /* the back end's, by then */
    uint32_t first_dead; /* a list of destroyed data whose memory is still to be released */
    uint32_t replicated; /* data that have replicas */
    uint32_t first_allocated, last_allocated; /* see stfi_storage_relist */

    /* Told of each copy between epochs, unless it is NULL. */
    void (*on_copy)(void *user, const struct stfi_datum *datum, enum stfi_copy_way way,
                    size_t bytes);
    void *on_copy_user;
};

void stfi_storage_init(struct stfi_storage *storage, struct stfi_backend *backend);

/* Forgets the data, whose memory must have been released. Allocations go on being numbered, as
 * cached graphs know them by number. */
void stfi_storage_reset(struct stfi_storage *storage);

/* Delivers the reads too. It fails if work has been lost, and what that wrote is then unwritten. */
stf_status stfi_storage_wait(struct stfi_storage *storage);

static inline bool stfi_storage_has_lost_work(const struct stfi_storage *storage) {
    return stfi_has_gpu(storage->backend) && stfi_gpu_losses(storage->backend) != storage->losses;
}

/* For work up to this count, which is over: fails if it may have been lost. */
stf_status stfi_storage_check_work(struct stfi_storage *storage, uint64_t count);

static inline bool stfi_storage_has_reached(const struct stfi_storage *storage, uint64_t count) {
    return count <= storage->finished || count <= storage->timeline.reached ||
           !stfi_has_gpu(storage->backend);
}

/* The count after which the datum's valid copies hold its present value. */
static inline uint64_t stfi_storage_produced(const struct stfi_storage *storage,
                                             const struct stfi_datum *whole) {
    return stfi_datum_is_wrapped(whole) && storage->followed > whole->produced_at
               ? storage->followed
               : whole->produced_at;
}

/* Drops the reads and the events. Follows a wait, which may have failed. */
void stfi_storage_stop(struct stfi_storage *storage);

/* Waits unless the datum's work is known to be over. */
stf_status stfi_storage_wait_for(struct stfi_storage *storage, const struct stfi_datum *datum);

/* Gives a datum of the pending epoch the copies that its tasks need, and reads its home if that
 * alone is valid. Its contents do not change. */
stf_status stfi_storage_prepare(struct stfi_storage *storage, struct stfi_datum *datum);

/* Whether that would have nothing to do, in the usual way. */
static inline bool stfi_storage_is_prepared(const struct stfi_datum *datum) {
    return datum->copies[STFI_DEVICE] && datum->valid != STFI_AT_HOME &&
           !(datum->use.ways & STFI_WAYS_HOST);
}

stf_status stfi_storage_ensure_device_copy(struct stfi_storage *storage, struct stfi_datum *datum);
stf_status stfi_storage_release_device_copy(struct stfi_storage *storage, struct stfi_datum *datum);

/* After a failed epoch, releases what stfi_storage_prepare allocated in vain. */
void stfi_storage_drop_invalid(struct stfi_storage *storage, struct stfi_datum *datum);

static inline bool stfi_storage_owns_copy(const struct stfi_datum *datum, enum stfi_place place) {
    return datum->copies[place] && datum->copies[place] != datum->wrapped;
}

/* Waits, and releases the device copies that hold nothing that the host lacks, unless a pending
 * task or a freeze is using them. */
stf_status stfi_storage_drop_spare_copies(struct stfi_storage *storage);

/* Counts one more piece of queued work, which writes a copy of the datum. */
static inline void stfi_storage_note_producer(struct stfi_storage *storage,
                                              struct stfi_datum *datum) {
    datum->produced_at = datum->busy_until = ++storage->queued;
}

/* Follows a wait. Releases the host copies that are out of date and that nothing is using. */
stf_status stfi_storage_drop_stale_host_copies(struct stfi_storage *storage);

/* Queues the copy from the device to the host copy, and leaves `valid` as it is. */
stf_status stfi_storage_download(struct stfi_storage *storage, struct stfi_datum *datum);

/* Waits for the datum, and gives the calling thread its memory on the host: with `contents`, up to
 * date. That is the wrapped memory wherever the host can touch it. */
stf_status stfi_storage_to_host(struct stfi_storage *storage, struct stfi_datum *datum,
                                bool contents, void **memory);

/* The same for the device, where the memory is ready for queued work. Does not wait. */
stf_status stfi_storage_to_device(struct stfi_storage *storage, struct stfi_datum *datum,
                                  bool contents, void **memory);

/* Notes that the memory from one of those two is now the only valid copy. */
void stfi_storage_caller_wrote(struct stfi_datum *datum, enum stfi_place place);

/* Queues the copy that brings wrapped device memory up to date, if it is not. */
stf_status stfi_storage_refresh_device(struct stfi_storage *storage, struct stfi_datum *datum);

/* Makes this memory the only copy of a datum that has none. */
void stfi_storage_bind(struct stfi_storage *storage, struct stfi_datum *datum, const void *memory,
                       enum stfi_memory kind);

/* Moves a wrapped datum's copies, and all that is known of them, to a new datum. */
void stfi_storage_hand_over(struct stfi_storage *storage, struct stfi_datum *from,
                            struct stfi_datum *to);

/* Writing a wrapped datum back in two steps, neither of which waits. The second comes once the
 * datum's work is over. */
stf_status stfi_storage_start_write_back(struct stfi_storage *storage, struct stfi_datum *datum);
void stfi_storage_end_write_back(struct stfi_storage *storage, struct stfi_datum *datum);

/* Takes over a datum whose handle has ended and that no pending task uses. Calls no back end: its
 * memory goes at the next stfi_storage_reap. */
void stfi_storage_retire(struct stfi_storage *storage, struct stfi_datum *datum);

/* Ends the datum's handle, and retires it unless a pending task uses it. */
void stfi_storage_end_handle(struct stfi_storage *storage, struct stfi_datum *datum);

/* Releases the memory of all retired data, whatever fails on the way. */
stf_status stfi_storage_reap(struct stfi_storage *storage);

/* The storage lists the data that hold device memory of the library's, in a copy or in replicas.
 * Making room looks at these alone. Call this whenever a datum has gained or lost such memory. */
void stfi_storage_relist(struct stfi_storage *storage, struct stfi_datum *datum);

/* The memory behind replicas. All here is called between the back end's enter and leave. */

static inline stf_status stfi_replicas_lack_memory(const struct stfi_storage *storage) {
    return stfi_fail_host_memory(storage->backend->error, "its replicas");
}

/* For a multi-device epoch. Enlisting comes before stfi_share_want. Preparing comes after, in place
 * of stfi_storage_prepare: it gives the datum memory in the wanted stores, and a directory. */
stf_status stfi_replicas_enlist(struct stfi_storage *storage, struct stfi_datum *whole);
stf_status stfi_replicas_prepare(struct stfi_storage *storage, struct stfi_datum *whole);

/* Leaves device 0 with no slabs, so that the datum's own copy is its store. */
stf_status stfi_replicas_unite(struct stfi_storage *storage, struct stfi_datum *whole);

/* The same, and queues the copies that give device 0 all of the device copy, if that is valid. */
stf_status stfi_replicas_gather(struct stfi_storage *storage, struct stfi_datum *whole);

/* Queues the copies from the stores of a scattered datum to its host copy, which it has. */
stf_status stfi_replicas_download(struct stfi_storage *storage, struct stfi_datum *whole);

/* As stfi_storage_to_device, in any store. For any but device 0, the datum has elements and is not
 * unified. */
stf_status stfi_replicas_to_store(struct stfi_storage *storage, struct stfi_datum *whole,
                                  unsigned store, bool contents, void **memory);

/* Releases those that hold nothing that is not valid elsewhere. Unless a pending task or a freeze
 * is using the datum, the host counts as elsewhere. */
stf_status stfi_replicas_drop_spare(struct stfi_storage *storage, struct stfi_datum *whole);

/* For a datum whose device copy is not needed any more. Goes on after a failure. */
stf_status stfi_replicas_release(struct stfi_storage *storage, struct stfi_datum *whole);

/* Splits and their tiles. Both take slots in the table: a datum's children are its splits, and a
 * split's children are its tiles, each made when it is first asked for. */

/* These may grow the table, so they take and give slots. */

/* `extent` is a tile's, and 0 stands for the datum's. */
stf_status stfi_split(struct stfi_table *table, uint32_t whole, const size_t extent[STF_MAX_RANK],
                      uint32_t *split, struct stfi_error *error);

stf_status stfi_split_tile(struct stfi_table *table, uint32_t split,
                           const size_t position[STF_MAX_RANK], uint32_t *tile,
                           struct stfi_error *error);

/* The number of tiles along a dimension, which a split keeps in place of a stride. */
static inline size_t stfi_split_count(const struct stfi_datum *split, unsigned dimension) {
    return split->layout.stride[dimension];
}

/* Ends the handles of the datum's splits and tiles. */
void stfi_unsplit(struct stfi_storage *storage, struct stfi_datum *whole);

#endif
