/* Declaring data, and their settings. */
#include "lib/api/context.h"
#include "lib/data/type.h"

#include <stf/data.h>

static stf_status check_kind(const stf_data_params *params, struct stfi_error *error) {
    if (params->kind != STF_DATA_OWNED && params->kind != STF_DATA_WRAPPED &&
        params->kind != STF_DATA_TOKEN)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no kind of data",
                         (int)params->kind);
    if (params->kind != STF_DATA_WRAPPED && (params->memory || params->read_only))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "memory and read_only are for STF_DATA_WRAPPED only");
    /* A token's shape is otherwise ignored. */
    if (stfi_check_reserved(error, &params->shape) != STF_OK)
        return STF_ERROR_INVALID_ARGUMENT;
    return stfi_check_reserved(error, params);
}

stf_status stfi_admit_memory(stf_context *ctx, const void *memory, const struct stfi_layout *layout,
                             bool read_only, enum stfi_memory *kind) {
    if (!memory)
        return stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT, "its memory is NULL");
    if (layout->span > UINTPTR_MAX - (uintptr_t)memory)
        return stfi_fail(&ctx->error, STF_ERROR_TOO_LARGE, "it runs past the last address");
    const struct stfi_datum *other = NULL;
    while ((other = stfi_wraps_find(&ctx->wraps, &ctx->storage.table, memory, layout, read_only))) {
        if (!other->departs)
            return stfi_fail(&ctx->error, STF_ERROR_OVERLAP, "its memory overlaps that of %s",
                             stfi_datum_name(other).text);
        const stf_status status = stfi_departures_hasten(ctx, other);
        if (status != STF_OK)
            return status;
    }
    return ctx->backend->ops->adopt(ctx->backend, memory, layout->span, kind);
}

static stf_status wrap(stf_context *ctx, const stf_data_params *params, struct stfi_datum *datum) {
    enum stfi_memory kind = STFI_MEMORY_PAGEABLE;
    if (datum->layout.span != 0) {
        stf_status status = stfi_enter(ctx);
        if (status == STF_OK)
            status = stfi_leave(ctx, stfi_admit_memory(ctx, params->memory, &datum->layout,
                                                       params->read_only, &kind));
        if (status != STF_OK)
            return status;
    }
    datum->read_only = params->read_only;
    datum->write_back = true;
    stfi_storage_bind(&ctx->storage, datum, params->memory, kind);
    if (!stfi_wraps_add(&ctx->wraps, &ctx->storage.table, datum))
        return stfi_fail_host_memory(&ctx->error, "a datum");
    return STF_OK;
}

static stf_status describe(stf_context *ctx, const stf_data_params *params,
                           struct stfi_datum *datum) {
    datum->site = params->site;
    if (params->kind == STF_DATA_TOKEN) {
        const stf_shape nothing = stf_shape_1d(0, 1);
        datum->memory = STFI_MEMORY_TOKEN;
        return stfi_layout_make(&nothing, &datum->layout, &ctx->error);
    }
    const stf_status status = stfi_layout_make(&params->shape, &datum->layout, &ctx->error);
    if (status != STF_OK)
        return status;
    if (stfi_layout_broadcasts(&datum->layout) && !params->read_only)
        return stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                         "STF_BROADCAST is only for memory that is wrapped as read-only");
    if (params->kind == STF_DATA_WRAPPED)
        return wrap(ctx, params, datum);
    datum->memory = STFI_MEMORY_OWNED;
    datum->unified = ctx->backend->unified;
    return STF_OK;
}

static stf_status declare(stf_context *ctx, const stf_data_params *params, stf_data *handle) {
    struct stfi_table *table = &ctx->storage.table;
    stf_status status = check_kind(params, &ctx->error);
    if (status != STF_OK)
        return status;
    struct stfi_datum *datum = stfi_table_add(table);
    if (!datum)
        return stfi_fail_host_memory(&ctx->error, "a datum");
    status = describe(ctx, params, datum);
    if (status == STF_OK)
        *handle = stfi_table_handle(table, datum);
    else
        stfi_table_abandon(table, datum);
    ctx->data_count += status == STF_OK;
    return status;
}

stf_data stf_data_declare(stf_context *ctx, const stf_data_params *params) {
    STFI_TAKE_TURN(ctx);
    stf_data handle = {0};
    if (stfi_admit(ctx) != STF_OK)
        return handle;
    if (!params) {
        (void)stfi_report_invalid(ctx, "stf_data_declare: params is NULL");
        return handle;
    }
    if (declare(ctx, params, &handle) != STF_OK) {
        stfi_error_prefix(&ctx->error, "%s", stfi_name("data", 0, params->site).text);
        stfi_report_null_handle(ctx);
    }
    return handle;
}

stf_status stf_data_set_write_back(stf_context *ctx, stf_data data, bool write_back) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    if (!stfi_datum_is_wrapped(datum))
        return stfi_report(ctx,
                           stfi_fail(&ctx->error, STF_ERROR_INVALID_ARGUMENT,
                                     "%s: %s is not wrapped, so has nowhere to be written back",
                                     __func__, stfi_datum_name(datum).text));
    datum->write_back = write_back;
    return STF_OK;
}

stf_status stf_data_set_label(stf_context *ctx, stf_data data, const char *label) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    if (!label)
        return stfi_report_invalid(ctx, "stf_data_set_label: the label is NULL");
    return stfi_buffer_set_text(&datum->label, label)
               ? STF_OK
               : stfi_report(ctx, stfi_fail_host_memory(&ctx->error, "a datum's label"));
}

stf_status stf_data_get_label(stf_context *ctx, stf_data data, const char **label) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    if (!label)
        return stfi_report_invalid(ctx, "stf_data_get_label: label is NULL");
    if (datum->label.size == 0)
        datum = stfi_table_whole(&ctx->storage.table, datum);
    const char *text = datum->label.size != 0 ? datum->label.bytes : datum->site.name;
    *label = text ? text : "";
    return STF_OK;
}

static stf_status check_type(const struct stfi_datum *datum, stf_type type,
                             struct stfi_error *error) {
    if (!stfi_type_exists((uint64_t)type))
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%d is no stf_type", (int)type);
    if (datum->memory == STFI_MEMORY_TOKEN || datum->memory == STFI_MEMORY_TILE)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "%s has no type of its own",
                         stfi_datum_name(datum).text);
    if (type != STF_UNTYPED && stfi_type_size(type) != datum->layout.element_size)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT,
                         "%s has elements of %zu bytes, but %s has %zu",
                         stfi_datum_name(datum).text, datum->layout.element_size,
                         stfi_type_name(type), stfi_type_size(type));
    return STF_OK;
}

stf_status stf_data_set_type(stf_context *ctx, stf_data data, stf_type type) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    status = check_type(datum, type, &ctx->error);
    if (status == STF_OK)
        datum->type = (uint8_t)type;
    else
        stfi_error_prefix(&ctx->error, "%s", __func__);
    return stfi_report(ctx, status);
}

stf_status stf_data_get_type(stf_context *ctx, stf_data data, stf_type *type) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    if (!type)
        return stfi_report_invalid(ctx, "stf_data_get_type: type is NULL");
    *type = stfi_table_whole(&ctx->storage.table, datum)->type;
    return STF_OK;
}

stf_status stf_data_get_shape(stf_context *ctx, stf_data data, stf_shape *shape) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *datum = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &datum);
    if (status != STF_OK)
        return status;
    if (!shape)
        return stfi_report_invalid(ctx, "stf_data_get_shape: shape is NULL");
    *shape = stfi_layout_shape(&datum->layout);
    return STF_OK;
}
