/* Declaring and destroying data, and their settings. */
#include "moves.h"

/* Data between MAX_SPAN and this could be allocated, and would be too slow to use. */
#define HUGE_SPAN ((size_t)1 << 47)

struct handle *add_handle(struct caller *c, stf_data data, stf_data_params params) {
    struct handle *handle = &c->handles[c->handle_count++];
    *handle = (struct handle){.data = data, .params = params, .whole = handle, .live = true};
    require_ok(c->ctx, stf_data_get_shape(c->ctx, data, &handle->params.shape));
    return handle;
}

/* `start` is where in the reference wrapped memory is. */
static struct handle *declare(struct caller *c, const stf_data_params *params, size_t start) {
    const stf_data data = stf_data_declare(c->ctx, params);
    if (CALL(c, status_if_null(c, stf_data_is_null(data))) != STF_OK)
        return NULL;
    struct handle *handle = add_handle(c, data, *params);
    const size_t span = span_of(&handle->params.shape);
    if (span > MAX_SPAN && span < HUGE_SPAN) {
        require_ok(c->ctx, stf_data_destroy(c->ctx, data));
        handle->live = false;
    }
    if (span == 0 || span > MAX_SPAN)
        return handle;
    if (params->kind != STF_DATA_WRAPPED)
        start = MEMORY_KINDS * POOL_BYTES + (size_t)(handle - c->handles) * MAX_SPAN;
    handle->elements = elements_from(c, start, layout_of_given(&handle->params.shape));
    if (params->kind != STF_DATA_WRAPPED)
        elements_mark(&handle->elements, false);
    return handle;
}

static stf_shape take_shape(struct input *in) {
    static const size_t element_sizes[] = {4, 4, 4, 4, 1, 2, 8, 3, 16, 260};
    const stf_shape common[] = {stf_shape_1d(12, 4), stf_shape_2d(4, 3, 4), stf_shape_1d(1, 4),
                                stf_shape_1d(80, 4)};
    if (!take_one_in(in, 2))
        return TAKE_FROM(in, common);
    stf_shape shape = {.rank = 1 + (unsigned)take_number(in, STF_MAX_RANK)};
    shape.element_size = take_mistake(in) ? take_number(in, 1) : TAKE_FROM(in, element_sizes);
    for (unsigned d = 0; d < shape.rank && d < STF_MAX_RANK; d++) {
        shape.extent[d] = take_one_in(in, 32) ? take_huge(in) : (1 + take_number(in, 16) / 3) % 6;
        shape.stride[d] = take_one_in(in, 4) ? take_number(in, 12) : 0;
    }
    return shape;
}

/* Whether the shape, if it is valid, lies within MAX_SPAN. */
static bool fits_a_pool(stf_shape shape) {
    size_t packed = 1;
    size_t bytes = shape.element_size; /* more than the span, where it broadcasts */
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        shape.extent[d] = d < shape.rank ? shape.extent[d] : 1;
        if (__builtin_mul_overflow(bytes, shape.extent[d], &bytes))
            return false;
        if (shape.stride[d] == STF_BROADCAST) {
            shape.stride[d] = 0;
            continue;
        }
        shape.stride[d] = shape.stride[d] ? shape.stride[d] : packed;
        packed = shape.stride[d] * shape.extent[d];
    }
    return span_of(&shape) <= MAX_SPAN && bytes <= MAX_SPAN;
}

static void write_first(struct caller *c, const struct handle *handle, uint64_t salt) {
    stf_view view;
    if (!handle || !handle->live ||
        CALL(c, stf_data_acquire(c->ctx, stf_out(handle->data), &view)) != STF_OK)
        return;
    use_view(c, handle, STF_ARG_OUT, &view, salt);
    CALL(c, stf_data_release(c->ctx, handle->data));
}

void declare_data(struct caller *c) {
    static const stf_data_kind kinds[] = {0, 0, 0, 1, 1, 1, 1, 2};
    struct input *in = c->in;
    if (c->handle_count == MAX_HANDLES)
        return;
    stf_data_params params = {.kind = take_mistake(in) ? take_byte(in) : TAKE_FROM(in, kinds)};
    params.shape = take_shape(in);
    params.site = take_site(c);
    const bool broadcasts = params.kind == STF_DATA_WRAPPED ? take_one_in(in, 8) : take_mistake(in);
    const unsigned along = broadcasts ? take_below(in, 2) : 0;
    if (broadcasts)
        params.shape.stride[along] = STF_BROADCAST;
    if (params.kind == STF_DATA_WRAPPED && !fits_a_pool(params.shape))
        params.kind = STF_DATA_OWNED;
    size_t start = 0;
    if (params.kind == STF_DATA_WRAPPED || take_mistake(in)) {
        /* After a fault CUDA cannot tell the host back end which memory is a device's. */
        const size_t pool = take_below(in, sim_has_faulted() ? MEMORY_DEVICE : MEMORY_KINDS);
        const size_t offset = take_below(in, 255) * WORD + take_one_in(in, 16);
        start = pool * POOL_BYTES + offset;
        params.memory = take_mistake(in) ? NULL : c->pools[pool] + offset;
        params.read_only = take_one_in(in, 16) != broadcasts;
    }
    c->must_fail = broadcasts && params.kind != STF_DATA_TOKEN && !params.read_only &&
                   along < params.shape.rank && params.shape.extent[along] > 1 &&
                   stf_shape_count(&params.shape) != 0;
    params.reserved[7] = take_reserved(c);
    const struct handle *handle = declare(c, &params, start);
    if (params.kind == STF_DATA_OWNED && take_one_in(in, 2))
        write_first(c, handle, take_byte(in));
}

void declare_first_data(struct caller *c) {
    const stf_shape shapes[] = {stf_shape_1d(12, 4), stf_shape_2d(4, 3, 4), stf_shape_1d(1, 4),
                                stf_shape_1d(1, 8)};
    for (size_t i = 0; i < COUNT_OF(shapes) && c->handle_count < MAX_HANDLES; i++)
        write_first(c, declare(c, &(stf_data_params){.shape = shapes[i]}, 0), i);
}

void destroy_data(struct caller *c) {
    struct handle *handle = take_handle(c);
    const bool is_ours = !c->must_fail;
    c->must_fail = !stf_data_is_null(handle->data) && (!is_ours || handle->whole != handle);
    const stf_status status = CALL(c, stf_data_destroy(c->ctx, handle->data));
    if (!is_ours || stf_data_get_shape(c->ctx, handle->data, &(stf_shape){0}) == STF_OK) {
        require(!is_ours || status != STF_OK, "a handle outlived its destroy");
        return;
    }
    handle->live = false;
    end_tiles(c, handle);
    if (handle->params.kind != STF_DATA_WRAPPED) {
        log_statement(
            c, &(struct statement){&destroy_kind, {operand_of(c, handle, 0)}, .operand_count = 1});
        return;
    }
    if (!handle->params.read_only && (status != STF_OK || handle->no_write_back))
        elements_mark(&handle->elements, false);
    check_pool(c, &handle->elements);
}

stf_type type_of(const struct caller *c, const struct handle *handle) {
    stf_type type = STF_UNTYPED;
    return stf_data_get_type(c->ctx, handle->data, &type) == STF_OK ? type : STF_UNTYPED;
}

static void set_type(struct caller *c, const struct handle *handle, stf_type type) {
    const stf_type old = type_of(c, handle);
    const bool is_set = CALL(c, stf_data_set_type(c->ctx, handle->data, type)) == STF_OK;
    require(type_of(c, handle) == (is_set ? type : old), "a datum has another type");
}

void set_data_option(struct caller *c) {
    struct handle *handle = take_handle(c);
    const unsigned option = take_below(c->in, 4);
    const bool on = take_one_in(c->in, 2);
    char label[16];
    int64_t at[STF_MAX_RANK] = {0};
    if (option == 0) {
        CALL(c, stf_data_set_label(c->ctx, handle->data, take_text(c->in, label, sizeof label)));
    } else if (option == 1) {
        CALL(c, stf_data_set_checksummed(c->ctx, handle->data, on));
        set_type(c, handle,
                 on ? STF_TYPE_UINT32 : (stf_type)take_number(c->in, STF_TYPE_DOUBLE_COMPLEX + 2));
    } else if (option == 2) {
        if (CALL(c, stf_data_set_write_back(c->ctx, handle->data, on)) == STF_OK)
            handle->no_write_back = !on;
    } else {
        for (unsigned d = 0; d < (on ? STF_MAX_RANK : handle->params.shape.rank); d++)
            at[d] = (int64_t)(take_number(c->in, 4) - 1);
        if (CALL(c, stf_data_set_origin(c->ctx, handle->data, at[0], at[1], at[2], at[3])) ==
            STF_OK)
            memcpy(handle->origin, at, sizeof at);
    }
}
