/* The recorder: checks tasks and appends them to the pending epoch. A task that is refused may be
 * left half written, since it fails its epoch. */
#ifndef STF_LIB_RECORD_RECORDER_H
#define STF_LIB_RECORD_RECORDER_H

#include "lib/record/arg_kinds.h"
#include "lib/record/epoch.h"
#include "lib/record/signatures.h"

#include <stf/control.h>
#include <stf/stream.h>
#include <stf/transfer.h>

struct stfi_open_block {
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
    bool keeping; /* the pending epoch is for a recording */
    bool on_host; /* the task in hand is at the host place, on a back end that has a device */
    bool takes_partly_out; /* the arguments in hand are the library's, and may be stfi_partly_out */
    struct stfi_open_block blocks[STFI_MAX_DEPTH];
};

stf_status stfi_record_kernel(struct stfi_recorder *recorder, const stf_kernel_params *params,
                              const stf_arg *args, size_t arg_count);
/* The long way, for a kernel that is on_host or was generated. `traits` are a loop's, or NULL. */
stf_status stfi_record_any_kernel(struct stfi_recorder *recorder, const stf_kernel_params *params,
                                  const struct stfi_loop_traits *traits, const stf_arg *args,
                                  size_t arg_count);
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
           recorder->epoch.open_blocks != 0;
}

/* Forgets all that. The epoch is empty already. */
void stfi_recorder_reset(struct stfi_recorder *recorder);

void stfi_recorder_free(struct stfi_recorder *recorder);

#endif
