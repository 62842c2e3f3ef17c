/* Data: the arrays that tasks read and write. One of them is a datum. The context keeps each datum
 * on the host, on the device or on both, and copies it when a task needs it elsewhere.
 *
 * A datum is either owned, which means that stf allocates its memory, or wrapped around memory of
 * yours. Do not touch wrapped memory until you acquire or destroy its datum. stf detects the kind
 * of wrapped memory, and uses it as follows:
 *
 *   pageable  All tasks work on copies, host tasks included. stf reads the memory when a task first
 *             needs it, and writes it back when you acquire or destroy the datum.
 *   pinned    Host tasks work on it in place. Kernels work on a copy.
 *   device    Kernels work on it in place. It is up to date after every epoch, in stream order.
 *   managed   All tasks work on it in place. The device must support concurrent managed access.
 *
 * The host back end works on pageable and pinned memory in place. It refuses device and managed
 * memory. */
#ifndef STF_DATA_H
#define STF_DATA_H

#include <stf/arg.h>
#include <stf/shape.h>
#include <stf/status.h>

STF_BEGIN_C_

typedef enum STF_WIDE_ stf_data_kind {
    /* stf owns the memory, and allocates it on first use. The datum must be written before it is
     * read. If it is destroyed in the epoch of its first use, it is a temporary, and shares memory
     * with other temporaries. */
    STF_DATA_OWNED = 0,

    /* The memory is yours. Two live data may share an element only if both are read-only. Wrapping
     * device or managed memory orders the context after the work that is already queued on the
     * legacy default stream. */
    STF_DATA_WRAPPED = 1,

    /* A token has no contents and no shape. It only orders the tasks that name it, such as those
     * that use one file. It may be read before it is written. */
    STF_DATA_TOKEN = 2
} stf_data_kind;

typedef struct stf_data_params {
    stf_data_kind kind;
    stf_shape shape;

    /* For wrapped data only. */
    const void *memory; /* may be NULL if the shape is empty */
    bool read_only;     /* writing the datum is an error, and stf never writes the memory */

    stf_site site;
    uint64_t reserved[8];
} stf_data_params;

/* Creates a datum, which lasts until stf_data_destroy or the end of the context. The macros at the
 * end of this header cover the usual cases.
 *
 * On failure it returns the null handle, and stf_error_status says why. That does not fail the
 * epoch. Passing the null handle to a task does, and that message repeats the original cause. */
STF_API stf_data stf_data_declare(stf_context *ctx, const stf_data_params *params);

/* Destroys a datum, and invalidates its handle. Pending tasks that use the datum still run. An
 * acquired datum needs no release first, but a frozen one is refused. The null handle is accepted.
 *
 * For owned data and tokens, the call never waits. For wrapped data, it does the following, so that
 * you may free the memory as soon as it returns:
 *
 * - It submits the pending epoch, if that epoch uses the datum or has failed.
 * - It waits for submitted work as stf_data_acquire does, and writes the contents back.
 * - For pinned, device or managed memory, it drops the cached graphs in which anything but a kernel
 *   touches that memory.
 *
 * If any of that fails, the datum is still destroyed, except after STF_ERROR_CAPTURING and
 * STF_ERROR_IN_HOST_TASK. */
STF_API stf_status stf_data_destroy(stf_context *ctx, stf_data data);

/* Tells you that stf has finished with wrapped memory, and has written it back. It is called on the
 * calling thread of a submit, a wait, stf_context_is_idle, stf_context_destroy, or a call that
 * wraps or gives back memory. It may call CUDA, as to free the memory, but not stf. */
typedef void (*stf_memory_callback)(void *user, void *memory);

/* Destroys a wrapped datum as stf_data_destroy does, but neither submits nor waits. Keep the memory
 * until `callback`, which may be NULL, is called. That happens exactly once, at the latest in the
 * next stf_wait that succeeds or in stf_context_destroy. On failure nothing is done.
 *
 * - Cached graphs survive, unless a stream task captured a copy or a memset while it used the
 * datum, or over 32 KiB of it went between the host and the device.
 * - You may wrap the memory again at once. That submits the pending epoch if it uses the old datum,
 *   and waits unless the memory is device memory. */
STF_API stf_status stf_data_destroy_async(stf_context *ctx, stf_data data,
                                          stf_memory_callback callback, void *user);

/* Gives a wrapped datum other memory, whose contents become the datum's. The handle, the shape, the
 * tiles and the recordings that use it stay valid. The old memory is given back as by
 * stf_data_destroy_async.
 *
 * The new memory must be of the same kind, and as aligned for its elements. The call submits the
 * pending epoch if that epoch uses the datum or has failed, and does not wait. On failure the datum
 * keeps its memory. */
STF_API stf_status stf_data_rebind(stf_context *ctx, stf_data data, const void *memory,
                                   stf_memory_callback callback, void *user);

/* Lends you the datum in host memory until stf_data_release. Tasks may not name it meanwhile.
 * `access` is stf_in(data), stf_out(data) or stf_inout(data).
 *
 * The call submits the pending epoch if that epoch uses the datum or has failed. If the datum is in
 * use or must be copied, it then waits for the context's submitted work. On failure the datum is
 * not acquired.
 *
 * *view receives the pointer and the shape. For wrapped host or managed memory the pointer is the
 * one that you wrapped, so `view` may be NULL. */
STF_API stf_status stf_data_acquire(stf_context *ctx, stf_arg access, stf_view *view);

/* Ends an acquire, so that tasks may name the datum again. Stop using the view. */
STF_API stf_status stf_data_release(stf_context *ctx, stf_data data);

/* Copies the datum's elements to `out`, packed, with the first index fastest. `size` must be their
 * total size in bytes. It submits and waits as stf_data_acquire does. Use it to read a scalar, such
 * as a residual, between epochs. */
STF_API stf_status stf_data_read(stf_context *ctx, stf_data data, void *out, size_t size);

/* Sets whether destroying a wrapped datum copies its contents back to your host memory. By default
 * it does. With write-back off, the memory's final contents are unspecified if any task wrote the
 * datum. Acquiring the datum still copies them back. A datum that is not wrapped is refused. */
STF_API stf_status stf_data_set_write_back(stf_context *ctx, stf_data data, bool write_back);

/* Names the datum in messages, in place of its site's name. The text is copied. */
STF_API stf_status stf_data_set_label(stf_context *ctx, stf_data data, const char *label);

/* Gives the datum's label, or else its site's name, or else "". A tile with no label of its own has
 * its datum's. The text lasts until the label is set again, or the datum is destroyed. */
STF_API stf_status stf_data_get_label(stf_context *ctx, stf_data data, const char **label);

/* Gives the datum and its tiles an element type, which must have the size of its elements. From
 * then on, stf refuses a loop's parameter, a fill's value or the other side of a copy that has a
 * different stf_type. STF_UNTYPED, the default, matches any. The contents do not change. */
STF_API stf_status stf_data_set_type(stf_context *ctx, stf_data data, stf_type type);
STF_API stf_status stf_data_get_type(stf_context *ctx, stf_data data, stf_type *type);

/* Gets the datum's shape, with all four extents and strides filled in. */
STF_API stf_status stf_data_get_shape(stf_context *ctx, stf_data data, stf_shape *shape);

static inline bool stf_data_is_null(stf_data data) {
    return data.context_ == 0;
}

static inline stf_data stf_data_declare_(stf_context *ctx, stf_data_kind kind, const void *memory,
                                         bool read_only, stf_shape shape, stf_site site) {
    stf_data_params params = {kind, shape, memory, read_only, site, {0}};
    return stf_data_declare(ctx, &params);
}

/* These take a pointer to non-const, so that the compiler objects to wrapping constants as
 * writable.
 */
static inline void *stf_writable_(void *memory) {
    return memory;
}

static inline stf_data stf_data_wrap_(stf_context *ctx, void *memory, stf_shape shape,
                                      stf_site site) {
    return stf_data_declare_(ctx, STF_DATA_WRAPPED, memory, false, shape, site);
}

/* The size is known to fit, so setting the type cannot fail. */
static inline stf_data stf_data_typed_(stf_context *ctx, stf_data_kind kind, const void *memory,
                                       stf_shape shape, stf_type type, stf_site site) {
    const stf_data data = stf_data_declare_(ctx, kind, memory, false, shape, site);
    if (!stf_data_is_null(data))
        (void)stf_data_set_type(ctx, data, type);
    return data;
}

STF_END_C_

/* These wrap memory of yours, as an stf_shape or as `count` packed elements. Like all the macros
 * below, they return an stf_data, and fail as stf_data_declare does. */
#define stf_data_wrap_shape(ctx, memory, shape)                                                    \
    stf_data_wrap_((ctx), (memory), (shape), STF_HERE(#memory))
#define stf_data_wrap(ctx, memory, count, element_size)                                            \
    stf_data_wrap_((ctx), (memory), stf_shape_1d((count), (element_size)), STF_HERE(#memory))

/* These wrap memory as read-only. */
#define stf_data_wrap_const_shape(ctx, memory, shape)                                              \
    stf_data_declare_((ctx), STF_DATA_WRAPPED, (memory), true, (shape), STF_HERE(#memory))
#define stf_data_wrap_const(ctx, memory, count, element_size)                                      \
    stf_data_declare_((ctx), STF_DATA_WRAPPED, (memory), true,                                     \
                      stf_shape_1d((count), (element_size)), STF_HERE(#memory))

/* These create owned data. */
#define stf_data_create_shape(ctx, shape)                                                          \
    stf_data_declare_((ctx), STF_DATA_OWNED, NULL, false, (shape), STF_HERE(NULL))
#define stf_data_create(ctx, count, element_size)                                                  \
    stf_data_create_shape((ctx), stf_shape_1d((count), (element_size)))

/* These make `count` packed elements that have an element type: that of `type`, or of what `memory`
 * points to. */
#define stf_data_create_typed(ctx, count, type)                                                    \
    stf_data_typed_((ctx), STF_DATA_OWNED, NULL, stf_shape_1d((count), sizeof(type)),              \
                    STF_TYPE_OF(type), STF_HERE(NULL))
#define stf_data_wrap_typed(ctx, memory, count)                                                    \
    stf_data_typed_((ctx), STF_DATA_WRAPPED, stf_writable_(memory),                                \
                    stf_shape_1d((count), sizeof *(memory)), STF_TYPE_OF(__typeof__(*(memory))),   \
                    STF_HERE(#memory))

/* Creates an owned datum of one element. */
#define stf_data_scalar(ctx, element_size) stf_data_create((ctx), 1, (element_size))

/* Creates a token; see STF_DATA_TOKEN. */
#define stf_data_token(ctx)                                                                        \
    stf_data_declare_((ctx), STF_DATA_TOKEN, NULL, false, stf_shape_1d(0, 1), STF_HERE(NULL))

#endif
