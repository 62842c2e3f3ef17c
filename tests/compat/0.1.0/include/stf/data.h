/* Data: what tasks read and write. The context keeps each datum on the host, the device or both,
 * and copies it when a task needs it elsewhere.
 *
 * Wrapped memory belongs to the context until the datum is acquired or destroyed. What happens to
 * it depends on its kind, which the library detects:
 *
 *   pageable  Tasks work on copies, host tasks too. It is read when a task first needs it, and
 *             written by acquire and destroy.
 *   pinned    Host tasks work on it in place, and kernels on a copy.
 *   device    Kernels work on it in place. It is current after every epoch, in stream order.
 *   managed   Every task works on it in place. The device must have concurrent managed access.
 *
 * The host back end works on host memory in place, and refuses the other two kinds. */
#ifndef STF_DATA_H
#define STF_DATA_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

typedef enum stf_data_kind {
    /* The library owns the memory and allocates it on first use. It must be written before it is
     * read. Destroyed in the epoch of its first use, it is a temporary, and shares memory with
     * other temporaries. */
    STF_DATA_OWNED = 0,

    /* The caller's memory. No two live data may share an element. Wrapping device or managed
     * memory orders the context after the work now queued on the legacy default stream. */
    STF_DATA_WRAPPED = 1,

    /* No contents and no shape: it only orders the tasks that name it. It may be read before it
     * is written. */
    STF_DATA_TOKEN = 2
} stf_data_kind;

typedef struct stf_data_params {
    stf_data_kind kind;
    stf_shape shape;

    /* For wrapped data only. */
    const void *memory; /* may be NULL if the shape is empty */
    bool read_only;     /* writing is an error, and the memory is never written */

    stf_site site;
    uint64_t reserved[8];
} stf_data_params;

/* Returns the null handle on failure; stf_error_status says why. That does not fail the epoch,
 * but giving the null handle to a task does, and the message repeats the cause. */
STF_API stf_data stf_data_declare(stf_context *ctx, const stf_data_params *params);

/* Ends the handle, at any time; pending tasks still run. Owned data and tokens never block.
 * Wrapped data first submits the epoch if that uses it or has failed, waits, and writes back, so
 * the memory may be freed at once; if any of that fails, the handle still ends, except after
 * STF_ERROR_CAPTURING and STF_ERROR_IN_HOST_TASK. Destroying wrapped pinned, device or managed
 * memory also drops the cached graphs in which anything but a kernel touches it. An acquired datum
 * needs no release first. The null handle is accepted. */
STF_API stf_status stf_data_destroy(stf_context *ctx, stf_data data);

/* Gives the caller the datum on the host until stf_data_release; tasks may not name it meanwhile.
 * `access` is stf_in, stf_out or stf_inout of it. Submits the epoch if that uses the datum or has
 * failed, and waits. Wrapped host or managed memory is itself the view, so `view` may be NULL. On
 * failure the datum is not acquired. */
STF_API stf_status stf_data_acquire(stf_context *ctx, stf_arg access, stf_view *view);
STF_API stf_status stf_data_release(stf_context *ctx, stf_data data);

/* Copies the datum's elements to `out`, packed, first index fastest; `size` must be their total
 * size. Submits and waits like stf_data_acquire. This is how a scalar is read in mid-run. */
STF_API stf_status stf_data_read(stf_context *ctx, stf_data data, void *out, size_t size);

/* With write-back off, destroying wrapped host memory skips the final copy, and what the memory
 * then holds is unspecified if any task wrote the datum. Acquiring it still copies. */
STF_API stf_status stf_data_set_write_back(stf_context *ctx, stf_data data, bool write_back);

/* Names the datum in messages, in place of its site's name. The text is copied. */
STF_API stf_status stf_data_set_label(stf_context *ctx, stf_data data, const char *label);

/* The datum's shape, with all four extents and strides filled in. */
STF_API stf_status stf_data_get_shape(stf_context *ctx, stf_data data, stf_shape *shape);

static inline bool stf_data_is_null(stf_data data) {
    return data.context_ == 0;
}

static inline stf_data stf_data_declare_(stf_context *ctx, stf_data_kind kind, const void *memory,
                                         bool read_only, stf_shape shape, stf_site site) {
    stf_data_params params = {kind, shape, memory, read_only, site, {0}};
    return stf_data_declare(ctx, &params);
}

/* Takes a pointer to non-const, so that the compiler objects to wrapping constants as writable. */
static inline stf_data stf_data_wrap_(stf_context *ctx, void *memory, stf_shape shape,
                                      stf_site site) {
    return stf_data_declare_(ctx, STF_DATA_WRAPPED, memory, false, shape, site);
}

STF_END_C_

#define stf_data_wrap_shape(ctx, memory, shape)                                                    \
    stf_data_wrap_((ctx), (memory), (shape), STF_HERE(#memory))
#define stf_data_wrap(ctx, memory, count, element_size)                                            \
    stf_data_wrap_((ctx), (memory), stf_shape_1d((count), (element_size)), STF_HERE(#memory))

#define stf_data_wrap_const_shape(ctx, memory, shape)                                              \
    stf_data_declare_((ctx), STF_DATA_WRAPPED, (memory), true, (shape), STF_HERE(#memory))
#define stf_data_wrap_const(ctx, memory, count, element_size)                                      \
    stf_data_declare_((ctx), STF_DATA_WRAPPED, (memory), true,                                     \
                      stf_shape_1d((count), (element_size)), STF_HERE(#memory))

#define stf_data_create_shape(ctx, shape)                                                          \
    stf_data_declare_((ctx), STF_DATA_OWNED, NULL, false, (shape), STF_HERE(NULL))
#define stf_data_create(ctx, count, element_size)                                                  \
    stf_data_create_shape((ctx), stf_shape_1d((count), (element_size)))

/* Owned data of one element. */
#define stf_data_scalar(ctx, element_size) stf_data_create((ctx), 1, (element_size))

#define stf_data_token(ctx)                                                                        \
    stf_data_declare_((ctx), STF_DATA_TOKEN, NULL, false, stf_shape_1d(0, 1), STF_HERE(NULL))

#endif
