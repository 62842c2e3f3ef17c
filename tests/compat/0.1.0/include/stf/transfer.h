/* Tasks that copy, fill and upload. Each writes every element of its target and nothing in the
 * gaps between them. Copies between the host and the device need no task: they are automatic. */
#ifndef STF_TRANSFER_H
#define STF_TRANSFER_H

#include <stf/arg.h>
#include <stf/status.h>

STF_BEGIN_C_

/* The element sizes must be equal, and so must the extents, unless both data are packed with the
 * first index fastest and have as many elements. Strides may differ. */
typedef struct stf_copy_params {
    stf_data target;
    stf_data source;
    stf_site site;
    uint64_t reserved[4];
} stf_copy_params;

/* The bytes are copied during the call. Up to 256 of them travel as a node's parameters. More
 * go through a host task, and each size is then a structure of its own to the cache. */
typedef struct stf_write_params {
    stf_data target;
    const void *bytes;
    size_t size;
    stf_site site;
    uint64_t reserved[4];
} stf_write_params;

STF_API stf_status stf_record_copy(stf_context *ctx, const stf_copy_params *params);

/* Sets every element to the bytes, which are one element. */
STF_API stf_status stf_record_fill(stf_context *ctx, const stf_write_params *params);

/* Sets the elements to the bytes, which are all of them, packed, first index fastest. Meant for
 * small inputs that change every epoch: the caller's buffer is free again at once. */
STF_API stf_status stf_record_upload(stf_context *ctx, const stf_write_params *params);

static inline stf_status stf_copy_(stf_context *ctx, stf_data target, stf_data source,
                                   stf_site site) {
    stf_copy_params params = {target, source, site, {0}};
    return stf_record_copy(ctx, &params);
}

static inline stf_status stf_fill_(stf_context *ctx, stf_data target, stf_arg value,
                                   stf_site site) {
    stf_write_params params = {target, NULL, 0, site, {0}};
    if (value.kind == STF_ARG_VALUE && value.held <= sizeof value.as.held &&
        (value.place | value.device | value.reserved) == 0) {
        params.bytes = value.held != 0 ? value.as.held : value.as.value.bytes;
        params.size = value.held != 0 ? value.held : value.as.value.size;
    }
    return stf_record_fill(ctx, &params);
}

static inline stf_status stf_upload_(stf_context *ctx, stf_data target, const void *bytes,
                                     size_t size, stf_site site) {
    stf_write_params params = {target, bytes, size, site, {0}};
    return stf_record_upload(ctx, &params);
}

STF_END_C_

#define stf_copy(ctx, target, source) stf_copy_((ctx), (target), (source), STF_HERE("copy"))

/* stf_fill(ctx, x, stf_value(double, 0)) */
#ifndef __cplusplus
#define stf_fill(ctx, target, value) stf_fill_((ctx), (target), (value), STF_HERE("fill"))
#else
#define stf_fill(ctx, target, value)                                                               \
    stf_fill_((ctx), (target), stf_detail::as_arg(value), STF_HERE("fill"))
#endif

#define stf_upload(ctx, target, bytes, size)                                                       \
    stf_upload_((ctx), (target), (bytes), (size), STF_HERE("upload"))

#endif
