#include "context.h"

#include "call.h"
#include "device.h"
#include "driver.h"
#include "handle.h"
#include "stream.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_MADE = 16, MAX_DEPTH = 16 };

static struct sim_context primaries[SIM_MAX_DEVICES];
static struct sim_context made[MAX_MADE];
static size_t made_count;
static unsigned long long last_id;

static _Thread_local struct sim_context *stack[MAX_DEPTH];
static _Thread_local size_t depth;

struct sim_context *sim_current_context(void) {
    return depth != 0 ? stack[depth - 1] : NULL;
}

int sim_current_device(void) {
    return depth != 0 ? stack[depth - 1]->device : 0;
}

bool sim_is_started(int device) {
    return primaries[device].id != 0;
}

static struct sim_context *start_primary(int device) {
    struct sim_context *context = &primaries[device];
    if (context->id == 0)
        *context = (struct sim_context){++last_id, device, SIM_MULTIPROCESSORS, context};
    return context;
}

static cudaError_t push(struct sim_context *context) {
    if (!context || depth == MAX_DEPTH)
        return sim_violate(cudaErrorInvalidValue, "no context is pushed, or too many");
    stack[depth++] = context;
    return cudaSuccess;
}

static cudaError_t set_current(struct sim_context *context) {
    depth -= depth != 0;
    return context ? push(context) : cudaSuccess;
}

cudaError_t sim_context_attach(void) {
    const struct sim_context *context = sim_current_context();
    if (context && context != &primaries[context->device])
        return context->id != 0 ? cudaSuccess : cudaErrorContextIsDestroyed;
    return set_current(start_primary(sim_current_device()));
}

void sim_reset_contexts(void) {
    memset(primaries, 0, sizeof primaries);
    memset(made, 0, sizeof made);
    made_count = 0;
    depth = 0;
}

struct CUctx_st *sim_context_create(int multiprocessors) {
    if (made_count == MAX_MADE)
        abort();
    struct sim_context *context = &made[made_count++];
    const int device = sim_current_device();
    *context = multiprocessors != 0
                   ? (struct sim_context){++last_id, device, multiprocessors, start_primary(device)}
                   : (struct sim_context){++last_id, device, SIM_MULTIPROCESSORS, context};
    return (CUcontext)context;
}

/* Pools, their allocations and libraries belong to no context, and stay. */
static cudaError_t destroy(struct sim_context *context) {
    const cudaError_t error = sim_finish_all();
    sim_close_handles_of(context);
    context->id = 0;
    return error;
}

cudaError_t sim_context_destroy(struct CUctx_st *context) {
    return SIM_QUERY_CALL(destroy((struct sim_context *)context));
}

cudaError_t cudaDeviceReset(void) {
    return SIM_QUERY_CALL(destroy(&primaries[sim_current_device()]));
}

cudaError_t cudaSetDevice(int device) {
    return SIM_QUERY_CALL(sim_is_device(device) ? set_current(start_primary(device))
                                                : cudaErrorInvalidDevice);
}

static cudaError_t get_current(CUcontext *context) {
    *context = (CUcontext)sim_current_context();
    return cudaSuccess;
}

static cudaError_t pop(CUcontext *context) {
    if (depth == 0)
        return sim_violate(cudaErrorDeviceUninitialized, "no context is there to pop");
    *context = (CUcontext)stack[--depth];
    return cudaSuccess;
}

static cudaError_t get_device(CUdevice *device) {
    *device = sim_current_device();
    return depth != 0 ? cudaSuccess : cudaErrorDeviceUninitialized;
}

static cudaError_t get_id(const struct sim_context *context, unsigned long long *id) {
    if (context->id == 0)
        return cudaErrorContextIsDestroyed;
    *id = context->id;
    return cudaSuccess;
}

static cudaError_t get_resource(const struct sim_context *context, CUdevResource *resource) {
    resource->sm.smCount = (unsigned)context->multiprocessors;
    return cudaSuccess;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    return SIM_DRIVER_CALL(SIM_CALL_UNSEEN, get_current(pctx));
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    return SIM_DRIVER_CALL(SIM_CALL_QUERY, set_current((struct sim_context *)ctx));
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    return SIM_RENAMED_CALL("cuCtxPushCurrent", SIM_CALL_QUERY, push((struct sim_context *)ctx));
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    return SIM_DRIVER_CALL(SIM_CALL_UNSEEN, pop(pctx));
}

CUresult cuCtxGetDevice(CUdevice *device) {
    return SIM_DRIVER_CALL(SIM_CALL_QUERY, get_device(device));
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    return SIM_DRIVER_CALL(SIM_CALL_UNSEEN, get_id((struct sim_context *)ctx, ctxId));
}

CUresult cuCtxGetDevResource(CUcontext hCtx, CUdevResource *resource, CUdevResourceType type) {
    (void)type;
    return SIM_DRIVER_CALL(SIM_CALL_QUERY, get_resource((struct sim_context *)hCtx, resource));
}
