/* The calls that give data to the caller, and those that take its streams. */
#include "moves.h"
#include "random/work.h"

/* Runs a mix of the datum on the reference, and returns it for the caller to run as one thread. */
static struct mix expect_mix(struct caller *c, const struct handle *handle, uint32_t mode,
                             uint64_t salt) {
    const struct statement s = {
        &kernel_kind, {operand_of(c, handle, mode)}, 1, salt, .launch = stf_grid(1, 1)};
    expect((struct statements){&s, &s + 1});
    return mix_of(&s, true);
}

void use_view(struct caller *c, const struct handle *handle, uint32_t mode, const stf_view *view,
              uint64_t salt) {
    require(memcmp(view->shape.extent, handle->params.shape.extent, sizeof view->shape.extent) == 0,
            "a view has other extents than its datum");
    require(mode == STF_ARG_IN || !handle->whole->params.read_only,
            "read-only data can be written");
    if (mode & STF_ARG_IN)
        check_elements(&handle->elements, view->ptr, &handle->elements.layout);
    const struct mix mix = expect_mix(c, handle, mode, salt);
    mix_here(&mix, 0, 1, (unsigned char *[]){view->ptr}, 1);
}

void check_pool(struct caller *c, const struct elements *elements) {
    unsigned char copy[POOL_BYTES];
    const size_t start = elements->bytes ? (size_t)(elements->bytes - c->bytes) : 0;
    const cudaError_t error =
        cudaMemcpy(copy, c->pools[start / POOL_BYTES], POOL_BYTES, cudaMemcpyDefault);
    require(error == cudaSuccess || sim_has_faulted(), "cannot read a pool");
    if (!sim_has_faulted())
        check_elements(elements, copy + start % POOL_BYTES, &elements->layout);
}

void acquire_data(struct caller *c) {
    const struct handle *handle = take_handle(c);
    const stf_arg access = take_access(c, handle);
    stf_view view;
    if (CALL(c, stf_data_acquire(c->ctx, access, &view)) != STF_OK)
        return;
    use_view(c, handle, access.kind, &view, take_byte(c->in));
    if (!take_one_in(c->in, 8))
        CALL(c, stf_data_release(c->ctx, handle->data));
}

void release_data(struct caller *c) {
    const struct handle *handle = take_handle(c);
    CALL(c, stf_data_release(c->ctx, handle->data));
}

typedef stf_status reader(stf_context *ctx, stf_data data, void *out, size_t size);

static stf_status read_with(reader *read, struct caller *c, const struct handle *handle) {
    unsigned char out[MAX_SPAN];
    const struct mix_layout *layout = &handle->elements.layout;
    const stf_status status = CALL(c, read(c->ctx, handle->data, out, layout_bytes(layout)));
    const struct mix_layout packed = layout_packed(*layout);
    if (status == STF_OK)
        check_elements(&handle->elements, out, &packed);
    return status;
}

stf_status read_and_check(struct caller *c, const struct handle *handle) {
    return read_with(stf_data_read, c, handle);
}

void read_data(struct caller *c) {
    const struct handle *handle = take_handle(c);
    read_with(take_one_in(c->in, 2) ? stf_data_read_early : stf_data_read, c, handle);
}

/* A write is left queued, so that only the order that unfreezing sets up makes it visible. */
static void use_on_stream(struct caller *c, const struct handle *handle, uint32_t mode,
                          stf_view view, int gpu) {
    unsigned char copy[MAX_SPAN];
    cudaStream_t stream = c->gpu_streams[gpu];
    if (mix_count(&handle->elements.layout) == 0)
        return;
    cudaError_t error = cudaSuccess;
    (void)cudaSetDevice(gpu);
    if (mode == STF_ARG_IN) {
        error = cudaMemcpyAsync(copy, view.ptr, span_of(&view.shape), cudaMemcpyDefault, stream);
        if (error == cudaSuccess)
            error = cudaStreamSynchronize(stream);
        if (error == cudaSuccess)
            check_elements(&handle->elements, copy, &handle->elements.layout);
    } else {
        const struct mix mix = expect_mix(c, handle, mode, 0);
        error = mix_issue(&mix, 0, 1, (unsigned char *[]){view.ptr}, 1, stream);
    }
    (void)cudaSetDevice(0);
    require(error == cudaSuccess || sim_has_faulted(), "cannot use a frozen datum");
}

void freeze_data(struct caller *c) {
    const struct handle *handle = take_handle(c);
    stf_arg access = take_access(c, handle);
    const bool is_placed = access.place == 0 && take_one_in(c->in, 2);
    const stf_place place = is_placed ? take_data_place(c) : stf_place_device(0);
    if (is_placed)
        access = stf_placed(access, place);
    const int gpu = outside_stream(c) ? c->ordinals[place.device] : 0;
    cudaStream_t stream = outside_stream(c) ? c->gpu_streams[gpu] : NULL;
    stf_view view;
    if (CALL(c, stf_data_freeze(c->ctx, access, stream, &view)) != STF_OK)
        return;
    if (stream)
        use_on_stream(c, handle, access.kind, view, gpu);
    else
        use_view(c, handle, access.kind, &view, 0);
    if (!take_one_in(c->in, 8))
        CALL(c, stf_data_unfreeze(c->ctx, handle->data, stream));
    else if (gpu != 0) /* a later move unfreezes it on another stream */
        (void)cudaStreamSynchronize(stream);
}

void unfreeze_data(struct caller *c) {
    const struct handle *handle = take_handle(c);
    CALL(c, stf_data_unfreeze(c->ctx, handle->data, outside_stream(c)));
}

void use_streams(struct caller *c) {
    cudaStream_t const streams[] = {outside_stream(c), NULL, c->side_stream, c->lent_stream,
                                    TAKE_FROM(c->in, c->gpu_streams)};
    cudaStream_t stream = TAKE_FROM(c->in, streams);
    const unsigned which = take_below(c->in, 4);
    if (which == 0) {
        CALL(c, stf_after_stream(c->ctx, stream));
    } else if (which == 1) {
        require(cudaEventRecord(c->event, c->side_stream) == cudaSuccess || sim_has_faulted(),
                "cannot record an event");
        CALL(c, stf_after_event(c->ctx, c->event));
    } else {
        CALL(c, stf_next_task_on_stream(c->ctx, stream));
    }
}
