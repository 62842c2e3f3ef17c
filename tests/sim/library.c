/* Loaded code. An image either holds generated kernels, or holds one of the engine's own
 * kernels. A library of the second kind holds them all, compiled for the CPU. */
#include "call.h"
#include "conditional.h"
#include "doorbell.h"
#include "handle.h"
#include "heap.h"
#include "jit/compiler.h"
#include "jit/object.h"
#include "kernel.h"
#include "stamp.h"
#include "stream.h"

#include "graph/builtin/move.h"

#include <stdalign.h>
#include <string.h>

struct library {
    struct {
        const char *name;
        void *handle;
    } kernels[SIM_MOST_KERNELS];
    size_t kernel_count;
};

static size_t span(const struct stfi_move *move, const uint64_t *steps) {
    size_t bytes = move->fill_size != 0 ? move->fill_size : move->unit;
    for (uint32_t d = 0; d < move->rank; d++)
        bytes += (move->extent[d] - 1) * steps[d];
    return bytes;
}

static const char *objection(const struct stfi_move *move) {
    if (move->fill_size != 0)
        return move->source || move->rank != 0 ? "a plain fill with a source or a rank" : NULL;
    uint32_t unit = move->unit;
    if ((unit != 1 && unit != 2 && unit != 4 && unit != 8) || move->rank > STFI_MOVE_RANK)
        return "a bad unit or rank";
    uint64_t count = 1;
    uint64_t bits = (uintptr_t)move->target | (uintptr_t)move->source;
    for (uint32_t d = 0; d < move->rank; d++) {
        count *= move->extent[d];
        if (move->extent[d] > 1)
            bits |= move->target_step[d] | move->source_step[d];
    }
    if (count != move->count)
        return "a count that is not the product of its extents";
    if (bits % unit != 0)
        return "a misaligned address or step";
    if (!move->source && span(move, move->source_step) > STFI_MOVE_INLINE_BYTES)
        return "steps that lead past its inline bytes";
    return NULL;
}

static void run_move(const struct sim_launch *launch, void *const *args) {
    struct stfi_move move;
    memcpy(&move, args[0], sizeof move);
    if (move.count == 0)
        return;
    const char *what = objection(&move);
    if (what) {
        sim_fault(sim_violate(cudaErrorIllegalAddress, "the move kernel was given %s", what));
        return;
    }
    const char *who = "the move kernel";
    move.target = sim_resolve(move.target, span(&move, move.target_step), launch->device, who);
    if (move.source)
        move.source = sim_resolve(move.source, span(&move, move.source_step), launch->device, who);
    if (sim_has_faulted())
        return;
    uint64_t threads = (uint64_t)launch->grid.x * launch->block.x;
    for (uint64_t thread = threads < move.count ? threads : move.count; thread-- != 0;)
        stfi_move_thread(&move, thread, threads);
}

static const struct sim_param move_param = {sizeof(struct stfi_move), alignof(struct stfi_move),
                                            false};
static const struct sim_stub move_stub = {
    SIM_STUB_MAGIC, STFI_MOVE_KERNEL_NAME, &move_param, 1, false, run_move};

static void add_kernel(struct library *library, const char *name, void *handle) {
    library->kernels[library->kernel_count].name = name;
    library->kernels[library->kernel_count++].handle = handle;
}

static cudaError_t load_generated(cudaLibrary_t *handle, const uint64_t *keys, unsigned count) {
    struct sim_module *modules[SIM_MOST_KERNELS];
    for (unsigned i = 0; i < count; i++) {
        modules[i] = sim_object_load(keys[i]);
        if (!modules[i] || !modules[i]->run_thread)
            return sim_violate(cudaErrorInvalidKernelImage, "no kernel was found in a program");
    }
    struct library *library = heap_private_alloc(sizeof *library);
    for (unsigned i = 0; i < count; i++)
        add_kernel(library, modules[i]->name, sim_kernel_open_generated(modules[i]));
    *handle = sim_handle_open_lasting(SIM_LIBRARY, library, heap_private_free);
    return cudaSuccess;
}

static cudaError_t load(cudaLibrary_t *handle, const void *image) {
    uint64_t keys[SIM_MOST_KERNELS];
    if (!image)
        return sim_violate(cudaErrorInvalidValue, "a library has no image");
    const unsigned count = sim_image_objects(image, keys);
    if (count != 0)
        return load_generated(handle, keys, count);
    struct library *library = heap_private_alloc(sizeof *library);
    add_kernel(library, move_stub.name, sim_kernel_open(&move_stub));
    add_kernel(library, sim_control_stub.name, sim_kernel_open(&sim_control_stub));
    add_kernel(library, sim_doorbell_stub.name, sim_kernel_open(&sim_doorbell_stub));
    add_kernel(library, sim_stamp_stub.name, sim_kernel_open(&sim_stamp_stub));
    *handle = sim_handle_open_lasting(SIM_LIBRARY, library, heap_private_free);
    return cudaSuccess;
}

static cudaError_t get_kernel(cudaKernel_t *kernel, cudaLibrary_t handle, const char *name) {
    const struct library *library = sim_handle_get(SIM_LIBRARY, handle);
    if (!library)
        return cudaErrorInvalidResourceHandle;
    for (size_t i = 0; i < library->kernel_count; i++) {
        if (strcmp(name, library->kernels[i].name) == 0) {
            *kernel = library->kernels[i].handle;
            return cudaSuccess;
        }
    }
    return cudaErrorSymbolNotFound;
}

/* Like CUDA's, this waits until the device is idle. */
static cudaError_t unload(cudaLibrary_t handle) {
    const struct library *library = sim_handle_get(SIM_LIBRARY, handle);
    if (!library)
        return cudaErrorInvalidResourceHandle;
    (void)sim_finish_all();
    for (size_t i = 0; i < library->kernel_count; i++)
        sim_handle_close(library->kernels[i].handle);
    sim_handle_close(handle);
    return cudaSuccess;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                enum cudaJitOption *jitOptions, void **jitOptionsValues,
                                unsigned int numJitOptions, enum cudaLibraryOption *libraryOptions,
                                void **libraryOptionValues, unsigned int numLibraryOptions) {
    (void)jitOptions, (void)jitOptionsValues, (void)numJitOptions;
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    return SIM_CALL(load(library, code));
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *pKernel, cudaLibrary_t library, const char *name) {
    return SIM_CALL(get_kernel(pKernel, library, name));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
    return SIM_FINAL_CALL(unload(library));
}
