/* What CUDA knows about the caller's kernels. lib/exec/gpu.h describes these functions. */
#ifndef STF_GRAPH_DEVICE_KERNELS_H
#define STF_GRAPH_DEVICE_KERNELS_H

#include "graph/device/device.h"
#include "lib/exec/gpu.h"

stf_status stfi_kernel_inspect(const struct stfi_device *device, const stf_function *function,
                               uint32_t param_count, struct stfi_kernel_info *info);

/* Lowers what needs no preparing to what the current device, too, allows the kernel now. */
stf_status stfi_kernel_limit(struct stfi_kernel_info *info, struct stfi_error *error);

stf_status stfi_kernel_prepare(const struct stfi_device *device,
                               const struct stfi_kernel_info *info, size_t threads,
                               size_t shared_bytes, struct stfi_attributes attributes,
                               size_t *max_blocks);

stf_status stfi_kernel_try_cooperative(const struct stfi_device *device, const void *kernel,
                                       size_t threads, size_t blocks, bool *accepted);

#endif
