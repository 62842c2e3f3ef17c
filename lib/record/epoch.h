/* The pending epoch: flat buffers that tasks are appended to, and that are reused, so that a warm
 * loop allocates nothing. */
#ifndef STF_LIB_RECORD_EPOCH_H
#define STF_LIB_RECORD_EPOCH_H

#include "lib/base/buffer.h"
#include "lib/exec/job.h"
#include "lib/storage/storage.h"

/* All zero is an empty epoch. */
struct stfi_epoch {
    struct stfi_buffer key; /* the tasks' words; sealing writes the rest after them */
    struct stfi_buffer values;
    struct stfi_buffer origins;
    struct stfi_buffer labels;
    struct stfi_buffer used; /* the slots of its data, in order of first use */
    struct stfi_buffer bindings;
    struct stfi_buffer sections; /* see sections.h */
    uint32_t tasks_in_sections;  /* that those cover */
    uint32_t task_count;
    bool has_tiles;
    bool has_loops;
    bool comes_once;     /* as far as the cutter can tell */
    size_t window_limit; /* not 0 while it is launched to spill: see spilling.h */
    size_t open_regions; /* outlasts a failed epoch, as the caller still ends them */

    /* See lib/record/recorder.h. */
    struct stfi_buffer placements;
    struct stfi_buffer arg_placements;

    /* The serials of the loops from text that its tasks use, as uint64_t. They may repeat. */
    struct stfi_buffer text_loops;

    /* For giving back the buffers of a huge epoch. */
    uint32_t small_epochs; /* since the last that needed them */
    uint32_t shrinkings;
};

static inline bool stfi_epoch_names_places(const struct stfi_epoch *epoch) {
    return (epoch->placements.size | epoch->arg_placements.size) != 0;
}

/* Returns false when out of memory. */
bool stfi_epoch_note_text_loop(struct stfi_epoch *epoch, uint64_t serial);

bool stfi_epoch_uses_text_loop(const struct stfi_epoch *epoch, uint64_t serial);

/* The tasks' words alone. */
static inline struct stfi_key stfi_epoch_tasks(const struct stfi_epoch *epoch) {
    return (struct stfi_key){epoch->key.bytes, epoch->key.size / sizeof(uint32_t)};
}

static inline uint32_t stfi_epoch_datum_count(const struct stfi_epoch *epoch) {
    return (uint32_t)(epoch->used.size / sizeof(uint32_t));
}

static inline struct stfi_datum *stfi_epoch_datum(const struct stfi_epoch *epoch,
                                                  const struct stfi_storage *storage,
                                                  uint32_t number) {
    return &storage->table.data[((const uint32_t *)epoch->used.bytes)[number]];
}

/* Gives the epoch's data the memory that they need, and describes the epoch as a job with no plan
 * yet. The job is valid until the epoch changes. It may be sealed again after a failure.
 * `assignment` may be NULL. */
stf_status stfi_epoch_seal(struct stfi_epoch *epoch, struct stfi_storage *storage,
                           const struct stfi_assignment *assignment, struct stfi_job *job);

enum stfi_outcome { STFI_RAN_NOTHING, STFI_RAN_IN_PART, STFI_RAN };

/* Gives the epoch's data their new states, and retires those destroyed meanwhile. Only STFI_RAN
 * needs the plan. */
void stfi_epoch_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                       const struct stfi_dag *plan, enum stfi_outcome outcome);

/* Empties an epoch that has been settled. Frees buffers that are far too large for recent ones. */
void stfi_epoch_clear(struct stfi_epoch *epoch);

/* Frees the buffers, if they are large and nothing is recorded in them. */
void stfi_epoch_trim(struct stfi_epoch *epoch);

/* Releases the memory that sealing allocated for an epoch that will not run. */
void stfi_epoch_unseal(const struct stfi_epoch *epoch, struct stfi_storage *storage);

struct stfi_name stfi_epoch_task_name(const struct stfi_epoch *epoch, uint32_t task);

/* The bytes of an operation's data, which its cost is kept by. */
size_t stfi_op_footprint(const struct stfi_epoch *epoch, const struct stfi_table *table,
                         const struct stfi_dag *dag, const struct stfi_op *op);

void stfi_epoch_free(struct stfi_epoch *epoch);

#endif
