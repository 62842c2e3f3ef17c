/* Tasks that call a function on the host: host tasks and stream tasks. */
#include "lib/record/task.h"

stf_status stfi_record_function(struct stfi_recorder *recorder, enum stfi_kind kind,
                                stf_host_function function, const stf_site *site,
                                const stf_arg *args, size_t arg_count) {
    if (!function)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the function is NULL");
    struct stfi_call *call = stfi_record_call(recorder);
    if (!call)
        return STF_ERROR_OUT_OF_MEMORY;
    *call = (struct stfi_call){.function.host = function};
    const struct stfi_draft draft = {.kind = kind, .expected = STFI_ANY_PARAMS, .site = site};
    return stfi_record_task(recorder, &draft, args, arg_count);
}

stf_status stfi_record_host(struct stfi_recorder *recorder, const stf_host_params *params,
                            const stf_arg *args, size_t arg_count) {
    return stfi_record_function(recorder, STFI_HOST_CALL, params->function, &params->site, args,
                                arg_count);
}

stf_status stfi_record_stream(struct stfi_recorder *recorder, const stf_stream_params *params,
                              const stf_arg *args, size_t arg_count) {
    static const enum stfi_kind kinds[] = {
        [STF_CAPTURE_ALWAYS] = STFI_STREAM_CAPTURED,
        [STF_CAPTURE_PURE] = STFI_STREAM_PURE,
        [STF_CAPTURE_NEVER] = STFI_STREAM_UNCAPTURED,
    };
    if ((size_t)params->capture >= sizeof kinds / sizeof *kinds)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "%d is no kind of capture",
                         (int)params->capture);
    if (recorder->backend->kind != STF_HOST_BACKEND && !recorder->on_host)
        return stfi_record_function(recorder, kinds[params->capture], params->function,
                                    &params->site, args, arg_count);
    if (!params->host)
        return stfi_fail(recorder->error, STF_ERROR_NO_HOST_VERSION,
                         "the stream task has no host version, and %s",
                         stfi_why_on_host(recorder).text);
    return stfi_record_function(recorder, STFI_HOST_CALL, params->host, &params->site, args,
                                arg_count);
}
