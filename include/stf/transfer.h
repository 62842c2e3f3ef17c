/* Tasks that copy, fill and upload. Each writes every element of its target, and nothing in the
 * gaps between elements. Moving a datum between the host and the device needs no task: stf does
 * that itself. */
#ifndef STF_TRANSFER_H
#define STF_TRANSFER_H

#include <stf/arg.h>
#include <stf/status.h>

STF_BEGIN_C_

/* The target and the source must have the same element size and the same extents. Their strides may
 * differ. If both are packed with the first index fastest, they need only have the same number of
 * elements in place of the same extents. If both have an element type, it must be the same. */
typedef struct stf_copy_params {
    stf_data target;
    stf_data source;
    stf_site site;
    uint64_t reserved[4];
} stf_copy_params;

/* For a fill or an upload. The bytes are copied during the call. Up to 256 bytes are passed as the
 * parameters of a graph node. More than that go through a host task, and changing their size is
 * then a cache miss. */
typedef struct stf_write_params {
    stf_data target;
    const void *bytes;
    size_t size;
    stf_site site;
    uint64_t reserved[4];
} stf_write_params;

/* Records a task that copies the source to the target. Two different tiles that overlap, or a datum
 * and its tile, give STF_ERROR_OVERLAP. */
STF_API stf_status stf_record_copy(stf_context *ctx, const stf_copy_params *params);

/* Records a task that sets every element of the target to `bytes`, which holds one element. */
STF_API stf_status stf_record_fill(stf_context *ctx, const stf_write_params *params);

/* Records a task that sets the target's elements from `bytes`, which holds all of them, packed,
 * with the first index fastest. Use it for small inputs that change every epoch: you may reuse the
 * buffer as soon as the call returns. */
STF_API stf_status stf_record_upload(stf_context *ctx, const stf_write_params *params);

static inline stf_status stf_copy_(stf_context *ctx, stf_data target, stf_data source,
                                   stf_site site) {
    stf_copy_params params = {target, source, site, {0}};
    return stf_record_copy(ctx, &params);
}

/* The macro passes the value's type in the first reserved word. */
#define STF_TYPE_TAG_ UINT64_C(0x7479706500)

static inline stf_status stf_fill_(stf_context *ctx, stf_data target, stf_arg value,
                                   stf_site site) {
    stf_write_params params = {target, NULL, 0, site, {0}};
    if (value.kind == STF_ARG_VALUE && value.held <= sizeof value.as.held &&
        (value.place | value.device | value.reserved) == 0) {
        params.bytes = value.held != 0 ? value.as.held : value.as.value.bytes;
        params.size = value.held != 0 ? value.held : value.as.value.size;
        const unsigned char type = value.as.held[sizeof value.as.held - 1];
        if (value.held != 0 && value.held <= sizeof(uint64_t) && type <= STF_TYPE_DOUBLE_COMPLEX)
            params.reserved[0] = STF_TYPE_TAG_ | type;
    }
    return stf_record_fill(ctx, &params);
}

static inline stf_status stf_upload_(stf_context *ctx, stf_data target, const void *bytes,
                                     size_t size, stf_site site) {
    stf_write_params params = {target, bytes, size, site, {0}};
    return stf_record_upload(ctx, &params);
}

STF_END_C_

/* Calls stf_record_copy. */
#define stf_copy(ctx, target, source) stf_copy_((ctx), (target), (source), STF_HERE("copy"))

/* Calls stf_record_fill, as in stf_fill(ctx, x, stf_value(double, 0)). The value must have the
 * target's element type, if that has one. */
#ifndef __cplusplus
#define stf_fill(ctx, target, value) stf_fill_((ctx), (target), (value), STF_HERE("fill"))
#else
#define stf_fill(ctx, target, value)                                                               \
    stf_fill_((ctx), (target), stf_detail::as_arg(value), STF_HERE("fill"))
#endif

/* Calls stf_record_upload. */
#define stf_upload(ctx, target, bytes, size)                                                       \
    stf_upload_((ctx), (target), (bytes), (size), STF_HERE("upload"))

#endif
