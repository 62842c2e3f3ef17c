#include "lib/record/task.h"

#include <stdio.h>

struct stfi_name stfi_recorder_task_name(const struct stfi_recorder *recorder, stf_site site) {
    if (recorder->next_label.size != 0)
        site.name = recorder->next_label.bytes;
    return stfi_name("task", (size_t)recorder->epoch.task_count + 1, site);
}

struct stfi_host_reason stfi_why_on_host(const struct stfi_recorder *recorder) {
    struct stfi_host_reason reason = {"its place is the host"};
    if (!recorder->on_host)
        (void)snprintf(reason.text, sizeof reason.text, "the back end is %s",
                       recorder->backend->description);
    return reason;
}

void stfi_recorder_reset(struct stfi_recorder *recorder) {
    recorder->next_label.size = 0;
    recorder->next_is_placed = false;
    recorder->keeping = false;
    recorder->epoch.open_regions = 0;
}

void stfi_recorder_free(struct stfi_recorder *recorder) {
    stfi_epoch_free(&recorder->epoch);
    stfi_signatures_clear(&recorder->signatures);
    stfi_buffer_free(&recorder->next_label);
    for (int i = 0; i < STFI_MAX_DEPTH; i++)
        stfi_buffer_free(&recorder->regions[i].call);
}

stf_status stfi_refuse_task_size(struct stfi_error *error, size_t arg_count) {
    if (arg_count > STFI_MAX_ARGS)
        return stfi_fail(error, STF_ERROR_TOO_LARGE,
                         "it has %zu arguments, and a task must have under 2^24 arguments",
                         arg_count);
    return stfi_fail(error, STF_ERROR_TOO_LARGE,
                     "an epoch must have under 2^27 tasks and arguments together; submit sooner");
}

stf_status stfi_add_extras(struct stfi_recorder *recorder, uint32_t *header,
                           struct stfi_origin *origin) {
    struct stfi_epoch *epoch = &recorder->epoch;
    if (recorder->next_is_placed) {
        struct CUstream_st **stream = stfi_buffer_extend(&epoch->values, sizeof *stream);
        if (!stream)
            return stfi_fail_host_memory(recorder->error, "recording");
        *stream = recorder->next_stream;
        *header |= STFI_HEADER_PLACED;
        recorder->next_is_placed = false;
    }
    struct stfi_buffer *label = &recorder->next_label;
    if (label->size != 0) {
        if (epoch->labels.size + label->size > UINT32_MAX)
            return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE,
                             "an epoch's labels must take under 4 GiB together");
        origin->label = (uint32_t)epoch->labels.size + 1;
        if (!stfi_buffer_append(&epoch->labels, label->bytes, label->size))
            return stfi_fail_host_memory(recorder->error, "its label");
        label->size = 0;
    }
    return STF_OK;
}

stf_status stfi_record_task(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            const stf_arg *args, size_t arg_count) {
    return stfi_record_task_inline(recorder, draft, args, arg_count);
}

/* Tasks that call a function on the host: host tasks and stream tasks. */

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

stf_status stfi_record_with_traits(struct stfi_recorder *recorder,
                                   const struct stfi_loop_traits *traits, stf_host_function on_host,
                                   const stf_site *site, const stf_arg *args, size_t arg_count) {
    struct stfi_call *call = stfi_record_call(recorder);
    if (!call)
        return STF_ERROR_OUT_OF_MEMORY;
    *call = (struct stfi_call){.function.host = on_host};
    const struct stfi_draft draft = {
        .kind = on_host ? STFI_HOST_CALL : STFI_KERNEL,
        .empty = !on_host && !stfi_loop_has_work(traits),
        .loop = traits,
        .expected = STFI_ANY_PARAMS,
        .site = site,
    };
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
