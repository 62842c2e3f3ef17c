/* What a context keeps about places, and the steps that they add to recording and launching. */
#ifndef STF_LIB_API_PLACES_H
#define STF_LIB_API_PLACES_H

#include "lib/place/prepare.h"
#include "lib/record/place.h"

/* All zero is that of a context that has named none. */
struct stfi_placing {
    struct stfi_place_stack stack; /* unless the context is concurrent */
    struct stfi_assignment assignment;
    struct stfi_costs costs;
};

/* The kinds of task that a place applies to. */
enum stfi_placeable {
    STFI_A_KERNEL,
    STFI_A_STREAM_TASK,
    STFI_A_TASK_ACROSS,
    STFI_A_LOOP,
    STFI_A_COPY,
    STFI_A_FILL,
    STFI_AN_UPLOAD
};

/* Records a task at the calling thread's place. `params` are those of its API function. */
stf_status stfi_record_at_place(stf_context *ctx, enum stfi_placeable what, const void *params,
                                const stf_site *site, const stf_arg *args, size_t arg_count);

/* Refuses a default stream for work on another device than 0. */
stf_status stfi_check_stream_for(const struct CUstream_st *stream, unsigned device,
                                 struct stfi_error *error);

/* Comes before sealing, for an epoch that names places or a context that has replicas. Sets
 * *assignment to what the job needs, or to NULL if the epoch runs on device 0 alone. */
stf_status stfi_ready_places(stf_context *ctx, const struct stfi_epoch *epoch,
                             const struct stfi_assignment **assignment);

void stfi_placing_free(struct stfi_placing *placing);

#endif
