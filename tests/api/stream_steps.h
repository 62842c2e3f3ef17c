/* Steps that are stream tasks. Their data are words, in any shape whose first stride is 1. */
#ifndef STF_TESTS_API_STREAM_STEPS_H
#define STF_TESTS_API_STREAM_STEPS_H

#include "steps.h"

enum { CAPTURE_KINDS = STF_CAPTURE_NEVER + 1 };

/* Stream functions. */
int add_on_stream(const stf_host_call *call); /* (a, x, anything...): one kernel for each column */
int add_through_scratch(const stf_host_call *call);    /* (a, packed x, scratch as large as x) */
int add_through_allocation(const stf_host_call *call); /* (a, packed x) */

/* The host version of all three. */
int add_to_columns(const stf_host_call *call);

/* How often those four have been called since this last was. */
unsigned take_call_count(void);

/* Records one of the three, or a function with the same first two arguments. */
#define stream_task(ctx, capture, function, ...)                                                   \
    stf_record_stream(                                                                             \
        (ctx),                                                                                     \
        &(stf_stream_params){(function), (capture), add_to_columns, STF_HERE(#function), {0}},     \
        STF_ARGS_(__VA_ARGS__, STF_END_))

void stream_add(stf_context *ctx, stf_capture capture, stf_data x, uint32_t a);

/* Work on a stream, outside the library. These return CUDA's status. */
cudaError_t raw_add(cudaStream_t stream, void *x, size_t n, uint32_t a);
cudaError_t raw_slow_copy(cudaStream_t stream, void *x, const void *source, size_t n);

stf_data tile_at(stf_context *ctx, stf_tiles tiles, size_t i, size_t j);

#endif
