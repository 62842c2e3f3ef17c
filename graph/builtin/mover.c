#include "graph/builtin/mover.h"

#include "graph/move_image.h"

#include <string.h>

_Static_assert(STFI_INLINE_BYTES <= STFI_MOVE_INLINE_BYTES, "a recorded value must fit the kernel");

enum { THREADS = 256, BLOCKS_PER_MULTIPROCESSOR = 32 };

static void add_dimension(struct stfi_move *move, size_t extent, size_t target_step,
                          size_t source_step) {
    move->extent[move->rank] = extent;
    move->target_step[move->rank] = target_step;
    move->source_step[move->rank++] = source_step;
    move->count *= extent;
}

static bool describe_plain_fill(const struct stfi_move_request *request, struct stfi_move *move) {
    const struct stfi_traversal *traversal = &request->traversal;
    const size_t size = request->value_size;
    if (size == 0 || STFI_FILL_CHUNK % size != 0 || (uintptr_t)request->target % size != 0 ||
        traversal->rank != 1 || traversal->run != size || traversal->target_step[0] != size ||
        traversal->source_step[0] != 0)
        return false;
    for (size_t start = 0; start < STFI_FILL_CHUNK; start += size)
        memcpy((unsigned char *)move->bytes + start, request->source, size);
    move->fill_size = traversal->extent[0] * size;
    move->count =
        ((uintptr_t)request->target % STFI_FILL_CHUNK + move->fill_size - 1) / STFI_FILL_CHUNK + 1;
    return true;
}

static void describe(const struct stfi_move_request *request, struct stfi_move *move) {
    const struct stfi_traversal *traversal = &request->traversal;
    *move = (struct stfi_move){.target = request->target, .count = traversal->run != 0};
    if (describe_plain_fill(request, move))
        return;
    if (request->value_size != 0)
        memcpy(move->bytes, request->source, request->value_size);
    else
        move->source = request->source;

    uintptr_t multiples = 8 | traversal->run | (uintptr_t)move->target | (uintptr_t)move->source;
    for (unsigned d = 0; d < traversal->rank; d++)
        multiples |= traversal->target_step[d] | traversal->source_step[d];
    move->unit = (uint32_t)(multiples & (0 - multiples));

    if (traversal->run > move->unit)
        add_dimension(move, traversal->run / move->unit, move->unit, move->unit);
    for (unsigned d = 0; d < traversal->rank; d++)
        add_dimension(move, traversal->extent[d], traversal->target_step[d],
                      traversal->source_step[d]);
}

stf_status stfi_mover_prepare(const struct stfi_device *device,
                              const struct stfi_move_request *request,
                              struct stfi_move_launch *launch) {
    static struct stfi_builtin mover = {.image = move_image, .name = STFI_MOVE_KERNEL_NAME};
    cudaKernel_t kernel = NULL;
    const stf_status status = stfi_builtin_load(&mover, &kernel, device->error);
    if (status != STF_OK)
        return status;
    describe(request, &launch->move);
    const uint64_t wanted = launch->move.count ? (launch->move.count - 1) / THREADS + 1 : 1;
    /* A plain fill only keeps up with a memset node if each thread has one chunk. */
    const unsigned most = launch->move.fill_size != 0
                              ? INT32_MAX
                              : BLOCKS_PER_MULTIPROCESSOR * device->multiprocessors;
    launch->args[0] = &launch->move;
    launch->params = (struct cudaKernelNodeParams){
        .func = kernel,
        .gridDim = {wanted < most ? (unsigned)wanted : most, 1, 1},
        .blockDim = {THREADS, 1, 1},
        .kernelParams = launch->args,
    };
    return STF_OK;
}

stf_status stfi_mover_run(const struct stfi_device *device, const struct stfi_move_request *request,
                          cudaStream_t stream) {
    if (request->traversal.rank == 0 && request->value_size == 0 && !request->by_kernel)
        return STFI_CUDA(device->error, cudaMemcpyAsync, request->target, request->source,
                         request->traversal.run, cudaMemcpyDefault, stream);
    struct stfi_move_launch launch;
    const stf_status status = stfi_mover_prepare(device, request, &launch);
    if (status != STF_OK)
        return status;
    return STFI_CUDA(device->error, cudaLaunchKernel, launch.params.func, launch.params.gridDim,
                     launch.params.blockDim, launch.args, 0, stream);
}
