/* The parts of a graph or stream back end, for the files that define lib/exec/gpu.h's functions. */
#ifndef STF_GRAPH_BACKEND_H
#define STF_GRAPH_BACKEND_H

#include "graph/memory/pinned.h"
#include "graph/op/params.h"
#include "graph/stream/streams.h"
#include "lib/exec/gpu.h"

struct cuda_backend {
    struct stfi_backend base;
    struct stfi_device device;
    struct stfi_lowering lowering;
    struct stfi_pool pool;
    struct stfi_host_queue host_queue;
    struct stfi_pinned pinned;
    struct stfi_devices devices;
    struct stfi_streams streams;
    cudaStream_t queues[STFI_QUEUES]; /* NULL until needed. The first is the main one's stand-in */
};

static inline struct cuda_backend *cuda_of(struct stfi_backend *backend) {
    return (struct cuda_backend *)backend;
}

#endif
