#include "stream_steps.h"

enum { THREADS = 64, SLOW_MICROSECONDS = 1000 };

static unsigned call_count;

unsigned take_call_count(void) {
    const unsigned count = call_count;
    call_count = 0;
    return count;
}

cudaError_t raw_add(cudaStream_t stream, void *x, size_t n, uint32_t a) {
    return launch_on(stream, k_add, stf_grid_for(n, THREADS), &n, &a, &x);
}

cudaError_t raw_slow_copy(cudaStream_t stream, void *x, const void *source, size_t n) {
    uint32_t delay = SLOW_MICROSECONDS;
    return launch_on(stream, k_slow_copy, stf_grid(1, THREADS), &delay, &n, &source, &x);
}

static size_t column_count(const stf_view *view) {
    return view->shape.extent[0] ? stf_shape_count(&view->shape) / view->shape.extent[0] : 0;
}

static uint32_t *column(const stf_view *view, size_t number) {
    uint32_t *start = view->ptr;
    for (int d = 1; d < STF_MAX_RANK; d++) {
        start += number % view->shape.extent[d] * view->shape.stride[d];
        number /= view->shape.extent[d];
    }
    return start;
}

int add_to_columns(const stf_host_call *call) {
    const stf_view *x = &call->args[1];
    call_count++;
    for (size_t j = 0; j < column_count(x); j++)
        for (size_t i = 0; i < x->shape.extent[0]; i++)
            column(x, j)[i] += stf_host_value(call, 0, uint32_t);
    return 0;
}

int add_on_stream(const stf_host_call *call) {
    const stf_view *x = &call->args[1];
    cudaError_t error = cudaSuccess;
    call_count++;
    for (size_t j = 0; j < column_count(x) && error == cudaSuccess; j++)
        error = raw_add(call->stream, column(x, j), x->shape.extent[0],
                        stf_host_value(call, 0, uint32_t));
    return (int)error;
}

/* The copy back is slow, so that a workspace which is not private is overwritten first. */
static cudaError_t add_through(const stf_host_call *call, void *workspace) {
    const size_t n = stf_host_count(call, 1);
    void *x = call->args[1].ptr;
    call_count++;
    cudaError_t error = cudaMemcpyAsync(workspace, x, n * WORD, cudaMemcpyDefault, call->stream);
    if (error == cudaSuccess)
        error = raw_add(call->stream, workspace, n, stf_host_value(call, 0, uint32_t));
    return error == cudaSuccess ? raw_slow_copy(call->stream, x, workspace, n) : error;
}

int add_through_scratch(const stf_host_call *call) {
    return (int)add_through(call, call->args[2].ptr);
}

int add_through_allocation(const stf_host_call *call) {
    void *workspace = NULL;
    cudaError_t error = cudaMallocAsync(&workspace, stf_host_count(call, 1) * WORD, call->stream);
    if (error != cudaSuccess)
        return (int)error;
    error = add_through(call, workspace);
    const cudaError_t freed = cudaFreeAsync(workspace, call->stream);
    return (int)(error != cudaSuccess ? error : freed);
}

void stream_add(stf_context *ctx, stf_capture capture, stf_data x, uint32_t a) {
    assert_ok(ctx, stream_task(ctx, capture, add_on_stream, stf_value(uint32_t, a), stf_inout(x)));
}

stf_data tile_at(stf_context *ctx, stf_tiles tiles, size_t i, size_t j) {
    const stf_data tile = stf_tile(ctx, tiles, i, j, 0, 0);
    if (stf_data_is_null(tile))
        fail_msg("%s", stf_error_message(ctx));
    return tile;
}
