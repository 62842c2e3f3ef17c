/* The recorder: checks tasks and appends them to the pending epoch. A task that is refused may be
 * left half written, since it fails its epoch. */
#ifndef STF_LIB_RECORD_RECORDER_H
#define STF_LIB_RECORD_RECORDER_H

#include "lib/record/epoch.h"
#include "lib/record/signatures.h"

#include <stf/arg.h>
#include <stf/control.h>
#include <stf/stream.h>
#include <stf/transfer.h>
#include <string.h>

/* Reading an stf_arg: what kind it is, and where a value's bytes are. */

/* An argument's fields before `as`, as one number, to tell the plain kinds by one comparison. */
static inline uint64_t stfi_arg_head(const stf_arg *arg) {
    uint64_t head = 0;
    memcpy(&head, arg, sizeof head); /* CUDA's hosts are little-endian */
    return head;
}

/* Whether it is stf_in, stf_out or stf_inout, with no place. */
static inline bool stfi_is_plain_access(const stf_arg *arg) {
    return stfi_arg_head(arg) - STF_ARG_IN < 3;
}

/* Whether it is one of those, with or without a place. */
static inline bool stfi_is_access(const stf_arg *arg) {
    return arg->kind >= STF_ARG_IN && arg->kind <= STF_ARG_INOUT && arg->held == 0 &&
           (arg->place != 0 || arg->device == 0) && arg->reserved == 0;
}

static inline bool stfi_is_value(const stf_arg *arg) {
    return arg->kind == STF_ARG_VALUE && arg->held <= sizeof arg->as.held &&
           (arg->place | arg->device | arg->reserved) == 0;
}

static inline const void *stfi_value_bytes(const stf_arg *value) {
    return value->held != 0 ? value->as.held : value->as.value.bytes;
}

static inline size_t stfi_value_size(const stf_arg *value) {
    return value->held != 0 ? value->held : value->as.value.size;
}

/* The head of a write that keeps the elements it leaves alone: it has a `reserved` of 1. The plan
 * sees it as reading and writing, but the datum need not have been written. */
#define STFI_PARTLY_OUT_HEAD (STF_ARG_OUT | (uint64_t)1 << 32)

struct stfi_open_region {
    stf_block_params params; /* with the hidden data in their roles */
    stf_data hidden[2];      /* an index and a condition that the caller did not give */
    struct stfi_buffer call; /* the predicate's arguments, then their values' bytes */
    size_t arg_count;
    size_t body_word;
    uint32_t body_task;
    bool has_else;
};

struct stfi_recorder {
    struct stfi_epoch epoch;
    struct stfi_table *table;
    struct stfi_backend *backend;
    struct stfi_error *error;
    struct stfi_signatures signatures;
    struct stfi_buffer next_label; /* with its terminator; empty if there is none */
    bool next_is_placed;
    struct CUstream_st *next_stream;
    bool keeping;          /* the pending epoch is for a recording */
    bool at_host_place;    /* the task in hand */
    bool on_host;          /* it is, on a back end that has a device */
    bool takes_partly_out; /* the arguments in hand are the library's: STFI_PARTLY_OUT_HEAD */
    struct stfi_open_region regions[STFI_MAX_DEPTH];
};

stf_status stfi_record_kernel(struct stfi_recorder *recorder, const stf_kernel_params *params,
                              const stf_arg *args, size_t arg_count);
/* The long way, for a kernel that is on_host or was generated. */
stf_status stfi_record_any_kernel(struct stfi_recorder *recorder, const stf_kernel_params *params,
                                  const stf_arg *args, size_t arg_count);

/* A loop with indices, which gets its kernel when the epoch is planned. With a function for the
 * host it runs there. */
stf_status stfi_record_with_traits(struct stfi_recorder *recorder,
                                   const struct stfi_loop_traits *traits, stf_host_function on_host,
                                   const stf_site *site, const stf_arg *args, size_t arg_count);
stf_status stfi_record_host(struct stfi_recorder *recorder, const stf_host_params *params,
                            const stf_arg *args, size_t arg_count);
stf_status stfi_record_stream(struct stfi_recorder *recorder, const stf_stream_params *params,
                              const stf_arg *args, size_t arg_count);
stf_status stfi_record_copy(struct stfi_recorder *recorder, const stf_copy_params *params);
stf_status stfi_record_fill(struct stfi_recorder *recorder, const stf_write_params *params);
stf_status stfi_record_upload(struct stfi_recorder *recorder, const stf_write_params *params);

/* The name that the task now being recorded has. */
struct stfi_name stfi_recorder_task_name(const struct stfi_recorder *recorder, stf_site site);

/* Whether a call has begun something that a later one of the same caller must finish. */
static inline bool stfi_recorder_is_mid_statement(const struct stfi_recorder *recorder) {
    return recorder->next_label.size != 0 || recorder->next_is_placed || recorder->keeping ||
           recorder->epoch.open_regions != 0;
}

/* Forgets all that. The epoch is empty already. */
void stfi_recorder_reset(struct stfi_recorder *recorder);

void stfi_recorder_free(struct stfi_recorder *recorder);

/* Recording the markers of repeat, while and if regions. */

/* A region is opened and closed whether or not its markers could be recorded, so that the caller's
 * nesting is followed through a failed epoch too.  */
void stfi_region_open(struct stfi_recorder *recorder);
void stfi_region_close(struct stfi_recorder *recorder);

/* These are for the innermost open region. */
stf_status stfi_record_begin(struct stfi_recorder *recorder, const stf_block_params *params,
                             const stf_arg *args, size_t arg_count);
stf_status stfi_record_else(struct stfi_recorder *recorder);
stf_status stfi_record_end(struct stfi_recorder *recorder);

/* Its site, for messages; all zero if none is open. */
stf_site stfi_region_site(const struct stfi_recorder *recorder);

/* What an epoch records about places. Only tasks and arguments that name one cost anything.
 *
 * An epoch with any is multi-device, and that alone is in its key. To a plan the devices are one
 * place, so which device a task has is a value: it may change on a hit. */

struct stfi_placement {
    uint32_t task;
    stf_place_kind kind; /* a device, which is the only member; automatic; or blocked, for all */
    unsigned member_count;
    uint8_t members[STF_MAX_DEVICES];
    double cost_us;
    bool is_generated; /* a loop or a launch */
};

struct stfi_arg_placement {
    uint32_t task;
    uint32_t position;
    uint32_t store;
};

/* Whether a task there may be anywhere but on device 0. The place has its members listed. */
static inline bool stfi_place_is_multi_device(const struct stfi_recorder *recorder,
                                              const stf_place *place) {
    return !recorder->backend->unified && (place->member_count > 1 || place->members[0] != 0);
}

/* Places the task that has just been recorded. The place has its members listed; a grid stands for
 * its first. */
stf_status stfi_place_task(struct stfi_recorder *recorder, const stf_place *place,
                           bool is_generated);

/* The same for a stream task that runs on all members. */
stf_status stfi_place_across(struct stfi_recorder *recorder, const stf_place *grid);

/* For an argument that stf_placed has made, of the task in hand. */
stf_status stfi_place_arg(struct stfi_recorder *recorder, enum stfi_kind kind, const stf_arg *arg,
                          size_t position);

#endif
