#include "lib/api/context.h"

#include <stf/memory.h>

stf_status stf_memory_cap(stf_context *ctx, size_t max_bytes) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    for (unsigned device = 0; status == STF_OK && device < ctx->backend->links.count; device++)
        stfi_account_of(ctx->backend, device)->cap = max_bytes;
    if (status == STF_OK)
        stfi_pressure_reset(&ctx->pressure);
    return status;
}

stf_status stf_memory_spill_cap(stf_context *ctx, size_t max_bytes) {
    STFI_TAKE_TURN(ctx);
    const stf_status status = stfi_admit(ctx);
    if (status == STF_OK)
        ctx->backend->spill_cap = max_bytes;
    return status;
}

stf_status stf_memory_trim(stf_context *ctx, bool copies) {
    STFI_TAKE_TURN(ctx);
    stf_status status = stfi_admit(ctx);
    if (status != STF_OK)
        return status;
    status = stfi_enter(ctx);
    if (status != STF_OK)
        return stfi_report(ctx, status);
    stfi_pressure_reset(&ctx->pressure);
    status = copies ? stfi_release_spare_copies(ctx) : stfi_release_idle_memory(ctx);
    return stfi_report(ctx, stfi_leave(ctx, status));
}
