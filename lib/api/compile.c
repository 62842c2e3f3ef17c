/* The settings of compiling. */
#include "lib/api/context.h"
#include "lib/base/disk_settings.h"
#include "lib/base/process.h"

#include <stdlib.h>
#include <stf/compile.h>

stf_status stf_disk_cache_configure(const stf_disk_cache_params *params) {
    if (stfi_in_callback())
        return STF_ERROR_IN_HOST_TASK;
    const stf_disk_cache_params given = params ? *params : (stf_disk_cache_params){0};
    struct stfi_error error; /* there is no context to keep its message */
    const stf_status status = stfi_check_reserved(&error, &given);
    return status == STF_OK ? stfi_disk_configure(&given, &error) : status;
}

enum { LEAST_CAPABILITY = 50, MOST_CAPABILITY = 999 };

static bool is_capability(long number) {
    return number == 0 || (number >= LEAST_CAPABILITY && number <= MOST_CAPABILITY);
}

stf_status stfi_read_compile_for(int *capability, struct stfi_error *error) {
    const char *text = getenv("STF_COMPILE_FOR");
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : 0;
    if ((end && *end != '\0') || !is_capability(number))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "STF_COMPILE_FOR is '%.40s', and must be a compute capability such as 90",
                         text);
    *capability = (int)number;
    return STF_OK;
}

stf_status stf_compile_for(stf_context *ctx, int capability) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    if (stfi_has_gpu(ctx->backend))
        return stfi_report_invalid(ctx, "stf_compile_for: the context must have the host back end");
    if (!is_capability(capability))
        return stfi_report_invalid(ctx, "stf_compile_for: the capability must be such as 90, or 0");
    if (ctx->backend->capability != capability) {
        stfi_cache_clear(&ctx->cache);
        stfi_kernel_table_clear(&ctx->cache.kernels);
    }
    ctx->backend->capability = capability;
    return STF_OK;
}
