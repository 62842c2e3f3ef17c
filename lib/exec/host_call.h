/* Calling host functions. A call is first packed, with copies of its arguments, so that it can run
 * after its epoch's buffers have been reused. */
#ifndef STF_LIB_EXEC_HOST_CALL_H
#define STF_LIB_EXEC_HOST_CALL_H

#include "lib/base/buffer.h"
#include "lib/exec/job.h"

#include <limits.h>
#include <stdatomic.h>

/* Packed calls start at multiples of this, and their sizes are multiples of it. */
#define STFI_CALL_ALIGNMENT 64

/* What a host function of the library's own returns if it could not run for lack of memory. */
#define STFI_CALL_OUT_OF_MEMORY (INT_MIN + 1)

/* In place of the result of a background task whose copies have failed. */
#define STFI_CALL_LACKS_DATA (INT_MIN + 2)

/* Failures that have not been reported yet: their count, and the first of them. Any thread may
 * add one; the context's thread takes them. All zero is none. */
struct stfi_host_failures {
    atomic_int lock;
    atomic_size_t count;
    struct stfi_name task;
    int code;
    struct stfi_name cause; /* why it did not run, or empty */
};

size_t stfi_host_call_size(const struct stfi_job *job, const struct stfi_op *op);

/* Writes stfi_host_call_size bytes to `out`, all of them determined by the job. They hold pointers
 * into themselves, which are right once the bytes lie at `home`. */
void stfi_host_call_pack(struct stfi_bound_job bound, const struct stfi_op *op, unsigned char *out,
                         unsigned char *home);

/* Where one member of a stream task issues its work. */
struct stfi_member_stream {
    struct CUstream_st *stream;
    int device;
    int ordinal;
};

/* Returns what the function does. A stream task has a stream for each of its members, or one for
 * all of them. A host task has none. */
int stfi_host_call_invoke(const void *packed, const struct stfi_member_stream *streams,
                          unsigned stream_count);

/* Calls a function on the host as its own only member, with the rest of `call`. */
int stfi_host_function_call(stf_host_function function, stf_host_call call);

/* For a host task: a failure is kept until it is taken. */
void stfi_host_call_run(const void *packed, struct stfi_host_failures *failures);

/* `cause` may be NULL. */
void stfi_host_failures_add(struct stfi_host_failures *failures, const struct stfi_name *task,
                            int code, const char *cause);

/* Returns STF_ERROR_HOST_TASK, once, if any call has failed. */
stf_status stfi_host_failures_take(struct stfi_host_failures *failures, struct stfi_error *error);

/* The first address at or after `bytes` where a packed call may start. */
static inline unsigned char *stfi_call_aligned(void *bytes) {
    return (unsigned char *)bytes + (0 - (uintptr_t)bytes) % STFI_CALL_ALIGNMENT;
}

#endif
