/* Side streams that outlive their back end, for the next one in the same CUDA context. A library
 * that keeps a workspace for each stream that it has seen, as PyTorch does, would otherwise take
 * more memory for every stf context. */
#ifndef STF_GRAPH_DEVICE_SPARES_H
#define STF_GRAPH_DEVICE_SPARES_H

#include "graph/device/context.h"

/* The latest that was kept, or NULL. */
cudaStream_t stfi_spare_take(const struct stfi_cuda_context *context, int priority);

/* Returns false if there is no room. */
bool stfi_spare_keep(const struct stfi_cuda_context *context, int priority, cudaStream_t stream);

/* Only this CUDA context's, as another thread may be ending any other. */
void stfi_spares_destroy(const struct stfi_cuda_context *context);

#endif
