/* Naming kernels, and asking about them. Neither touches the pending epoch. */
#include "lib/api/context.h"

#include <stf/stf.h>

stf_function stf_function_from_driver(struct CUfunc_st *function, stf_host_function host) {
    return (stf_function){.kernel = stfi_handle_of_driver_function(function), .host = host};
}

static stf_status find_signature(stf_context *ctx, const stf_function *function,
                                 struct stfi_signature **signature) {
    const stf_status status = stfi_check_reserved(&ctx->error, function);
    if (status != STF_OK)
        return status;
    if (!stfi_has_gpu(ctx->backend))
        return stfi_fail(&ctx->error, STF_ERROR_NO_GPU,
                         "only CUDA knows a kernel's parameters, and the back end is %s",
                         ctx->backend->description);
    if (!function->kernel)
        return stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "the kernel is NULL");
    return stfi_signatures_find(&ctx->recorder.signatures, ctx->backend, function, signature);
}

stf_status stf_kernel_param_sizes(stf_context *ctx, const stf_function *function, size_t *sizes,
                                  size_t capacity, size_t *count) {
    STFI_TAKE_TURN(ctx);
    if (count)
        *count = 0;
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (!function || !count || (!sizes && capacity != 0))
        return stfi_report_invalid(
            ctx, "stf_kernel_param_sizes: the function, the sizes or the count is NULL");

    struct stfi_signature *signature = NULL;
    status = find_signature(ctx, function, &signature);
    if (status != STF_OK) {
        stfi_error_prefix(&ctx->error, "%s", __func__);
        return stfi_report(ctx, status);
    }
    const uint32_t *known = signature->info.param_sizes.bytes;
    *count = signature->info.param_count;
    for (size_t i = 0; i < *count && i < capacity; i++)
        sizes[i] = known[i];
    return STF_OK;
}
