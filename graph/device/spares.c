#include "graph/device/spares.h"

#include "lib/base/process.h"

#include <string.h>

enum { MOST_SPARES = 256 };

static struct stfi_lock lock = {.mutex = PTHREAD_MUTEX_INITIALIZER};
static size_t count;
static struct spare {
    cudaStream_t stream;
    int priority;
    struct stfi_cuda_context context;
} spares[MOST_SPARES];

cudaStream_t stfi_spare_take(const struct stfi_cuda_context *context, int priority) {
    cudaStream_t found = NULL;
    if (!stfi_lock_take(&lock))
        return NULL;
    for (size_t i = count; !found && i-- > 0;) {
        if (!stfi_cuda_context_equals(&spares[i].context, context) ||
            spares[i].priority != priority)
            continue;
        found = spares[i].stream;
        memmove(&spares[i], &spares[i + 1], (--count - i) * sizeof *spares);
    }
    stfi_lock_release(&lock);
    return found;
}

static void forget_lost(void) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!stfi_cuda_context_is_lost(&spares[i].context))
            spares[kept++] = spares[i];
    count = kept;
}

bool stfi_spare_keep(const struct stfi_cuda_context *context, int priority, cudaStream_t stream) {
    if (!stfi_lock_take(&lock))
        return false;
    if (count == MOST_SPARES)
        forget_lost();
    const bool has_room = count < MOST_SPARES;
    if (has_room)
        spares[count++] = (struct spare){stream, priority, *context};
    stfi_lock_release(&lock);
    return has_room;
}

void stfi_spares_destroy(const struct stfi_cuda_context *context) {
    if (!stfi_lock_take(&lock))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (stfi_cuda_context_equals(&spares[i].context, context))
            (void)stfi_cuda_try(cudaStreamDestroy(spares[i].stream));
        else
            spares[kept++] = spares[i];
    }
    count = kept;
    stfi_lock_release(&lock);
}
