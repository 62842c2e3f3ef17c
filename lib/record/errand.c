#include "lib/record/errand.h"

#include "lib/base/size.h"
#include "lib/record/task.h"

#include <stdlib.h>

enum { LEAST_BYTES = 64 << 10 }; /* which bounds the number of errands too */

static stf_status check_arg(const struct stfi_recorder *recorder, const stf_arg *arg,
                            size_t *bytes) {
    struct stfi_error *error = recorder->error;
    if (stfi_is_value(arg)) {
        *bytes = stfi_value_size(arg);
        return stfi_check_value(arg, error);
    }
    if (stfi_arg_head(arg) != STF_ARG_IN)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "a background task only reads, so it takes only stf_in and stf_value");
    const struct stfi_datum *datum = stfi_table_find(recorder->table, arg->as.data);
    if (!datum) {
        stfi_table_explain(recorder->table, arg->as.data, error);
        return STF_ERROR_INVALID_HANDLE;
    }
    if (datum->memory == STFI_MEMORY_TOKEN)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "%s cannot make later tasks wait for a background task; use stf_host",
                         stfi_datum_name(datum).text);
    const struct stfi_datum *whole = stfi_table_whole(recorder->table, datum);
    *bytes = stfi_layout_bytes(&datum->layout);
    const stf_status status = stfi_check_available(whole, STFI_READS, error);
    return status == STF_OK && whole->use.number == 0
               ? stfi_check_written(whole, stfi_needs(STFI_READS, false), error)
               : status;
}

stf_status stfi_errand_check(const struct stfi_recorder *recorder, const stf_host_params *params,
                             const stf_arg *args, size_t arg_count, size_t *bytes) {
    struct stfi_error *error = recorder->error;
    if (!params->function || (!args && arg_count != 0))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "the %s NULL",
                         params->function ? "arguments are" : "function is");
    if (arg_count > STFI_MAX_ARGS)
        return stfi_refuse_task_size(error, arg_count);
    if (recorder->epoch.open_regions != 0 || recorder->keeping)
        return stfi_fail(error, recorder->keeping ? STF_ERROR_RECORDING : STF_ERROR_BLOCK,
                         "a background task cannot be in a %s; use stf_host",
                         recorder->keeping ? "recording" : "region");
    if (recorder->next_is_placed)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "a background task cannot be on a stream of yours");
    *bytes = 0;
    for (size_t i = 0; i < arg_count; i++) {
        size_t own = 0;
        stf_status status = check_arg(recorder, &args[i], &own);
        if (status == STF_OK && own > STFI_MAX_BYTES - *bytes)
            status = stfi_fail(error, STF_ERROR_TOO_LARGE,
                               "the task's size overflows: the limit is 2^60 bytes");
        if (status != STF_OK) {
            stfi_error_prefix(error, "argument %zu", i + 1);
            return status;
        }
        *bytes += own;
    }
    *bytes = stfi_larger(*bytes, LEAST_BYTES);
    return STF_OK;
}

/* With no arguments yet. Its values' room is at *values. */
static struct stfi_errand *make_errand(const stf_arg *args, size_t arg_count, const char *label,
                                       unsigned char **values) {
    const size_t label_size = strlen(label) + 1;
    const size_t head = sizeof(struct stfi_errand) +
                        arg_count * (sizeof(stf_view) + sizeof(struct stfi_errand_arg)) +
                        label_size;
    size_t size = head + STFI_CALL_ALIGNMENT;
    for (size_t i = 0; i < arg_count; i++)
        size += stfi_is_value(&args[i])
                    ? stfi_round_up(stfi_value_size(&args[i]), STFI_CALL_ALIGNMENT)
                    : 0;
    struct stfi_errand *errand = calloc(1, size);
    if (!errand)
        return NULL;
    errand->views = (stf_view *)(errand + 1);
    errand->args = (struct stfi_errand_arg *)(errand->views + arg_count);
    errand->label = memcpy(errand->args + arg_count, label, label_size);
    *values = stfi_call_aligned((unsigned char *)errand + head);
    return errand;
}

static stf_status add_datum(struct stfi_recorder *recorder, struct stfi_errand *errand,
                            stf_data source, const stf_site *site) {
    const struct stfi_datum *datum = stfi_table_find(recorder->table, source);
    const struct stfi_layout packed = stfi_layout_packed(&datum->layout);
    stf_view *view = &errand->views[errand->arg_count];
    struct stfi_errand_arg *arg = &errand->args[errand->arg_count++];
    view->shape = stfi_layout_shape(&packed);
    if (packed.span == 0)
        return STF_OK;

    struct stfi_datum *snapshot = NULL;
    stf_status status = recorder->backend->ops->allocate(recorder->backend, STFI_HOST, packed.span,
                                                         false, &view->ptr);
    if (status != STF_OK)
        return status;
    *arg = (struct stfi_errand_arg){.pinned = view->ptr, .size = packed.span};
    status = stfi_add_workspace(recorder, packed.span, "a background task's copy", &snapshot);
    if (status != STF_OK)
        return status;
    snapshot->held.is_fixed = true;
    snapshot->layout = packed;
    arg->snapshot = stfi_table_handle(recorder->table, snapshot);
    return stfi_record_copy(
        recorder, &(stf_copy_params){.target = arg->snapshot, .source = source, .site = *site});
}

stf_status stfi_record_errand(struct stfi_recorder *recorder, struct stfi_background *background,
                              const stf_host_params *params, const stf_arg *args, size_t arg_count,
                              size_t bytes) {
    unsigned char *values = NULL;
    const char *label =
        recorder->next_label.size != 0 ? recorder->next_label.bytes : params->site.name;
    struct stfi_errand *errand = make_errand(args, arg_count, label ? label : "", &values);
    if (!errand)
        return stfi_fail_host_memory(recorder->error, "recording");
    errand->function = params->function;
    errand->name = stfi_recorder_task_name(recorder, params->site);
    errand->bytes = bytes;
    stfi_background_add(background, errand);

    stf_status status = STF_OK;
    for (const stf_arg *arg = args; arg < args + arg_count && status == STF_OK; arg++) {
        if (!stfi_is_value(arg)) {
            status = add_datum(recorder, errand, arg->as.data, &params->site);
            continue;
        }
        const size_t size = stfi_value_size(arg);
        const struct stfi_layout one_element = stfi_layout_of_value(size);
        errand->views[errand->arg_count++] = (stf_view){memcpy(values, stfi_value_bytes(arg), size),
                                                        stfi_layout_shape(&one_element)};
        values += stfi_round_up(size, STFI_CALL_ALIGNMENT);
    }
    if (status == STF_OK)
        recorder->next_label.size = 0;
    return status;
}
