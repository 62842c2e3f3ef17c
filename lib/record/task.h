/* What every kind of task has in common: appending its words, values and origin, and the rules for
 * using data. This is the hot path of a loop that hits the cache. */
#ifndef STF_LIB_RECORD_TASK_H
#define STF_LIB_RECORD_TASK_H

#include "lib/record/recorder.h"

/* The parameters that a task's arguments must match. */
struct stfi_expected {
    uint32_t count;        /* or STFI_UNKNOWN_COUNT */
    const uint32_t *sizes; /* or NULL */
    uint64_t non_pointers; /* a bit for each of the first parameters */
};

#define STFI_ANY_PARAMS ((struct stfi_expected){.count = STFI_UNKNOWN_COUNT})

struct stfi_draft {
    enum stfi_kind kind;
    bool empty;
    struct stfi_attributes attributes;
    struct stfi_expected expected;
    const stf_site *site;
};

/* For a kernel or a host call: room for its struct stfi_call, to be filled before the task is
 * appended. NULL, with the error set, when out of memory. */
static inline struct stfi_call *stfi_record_call(struct stfi_recorder *recorder) {
    struct stfi_call *call = stfi_buffer_extend(&recorder->epoch.values, sizeof *call);
    if (!call)
        (void)stfi_fail_host_memory(recorder->error, "recording");
    return call;
}

stf_status stfi_record_task(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            const stf_arg *args, size_t arg_count);

/* Appends a host call or a stream task. */
stf_status stfi_record_function(struct stfi_recorder *recorder, enum stfi_kind kind,
                                stf_host_function function, const stf_site *site,
                                const stf_arg *args, size_t arg_count);

#endif
