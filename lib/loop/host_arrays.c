#include "lib/loop/host_arrays.h"

#include "lib/base/size.h"

#include <stdlib.h>

#define FOR_BITS(n, bits)                                                                          \
    for (unsigned n = 0; (uint64_t)(bits) >> (n) != 0; (n)++)                                      \
        if ((bits) >> (n)&1)

static const stf_param *param_of(struct stfi_host_loop loop, unsigned n) {
    return &loop.description->loop->source.params[n];
}

static const stf_indexing_ *indexing_of(struct stfi_host_loop loop, unsigned n) {
    return &loop.frame->at[stfi_indexings_before(&loop.description->loop->source, n)];
}

struct stfi_frame_head stfi_points_that_run(struct stfi_host_loop loop) {
    struct stfi_frame_head head = loop.frame->head;
    const stf_loop *own = loop.description->loop;
    for (unsigned n = 0; loop.description->bounded != 0 && n < own->source.param_count; n++) {
        if (param_of(loop, n)->kind != STF_PARAM_UPPER_BOUND)
            continue;
        const unsigned d = stfi_bounded_index(param_of(loop, n));
        int64_t bound = 0;
        loop.description->on_host->apply_(
            &(stf_typed_work_){n, &bound, loop.call->args[n].ptr, 1, 1});
        if (bound < head.lower[d] + head.count[d])
            head.count[d] = bound > head.lower[d] ? bound - head.lower[d] : 0;
    }
    return head;
}

/* A copy has the datum's strides, as a body's subscripts count on them. */
static size_t copy_bytes(struct stfi_host_loop loop, unsigned n) {
    const stf_indexing_ *at = indexing_of(loop, n);
    int64_t last = 0;
    for (unsigned d = 0; d < STF_MAX_RANK; d++) {
        if (at->extent[d] == 0)
            return 0;
        last += (at->extent[d] - 1) * at->stride[d];
    }
    return stfi_round_up((size_t)(last + 1) * param_of(loop, n)->size, STFI_MAX_ALIGNMENT);
}

static unsigned char *bins_of(struct stfi_host_loop loop, const struct stfi_private_bins *bins,
                              int worker, unsigned n) {
    if (worker == 0)
        return loop.call->args[n].ptr;
    unsigned char *copy = bins->memory + (size_t)(worker - 1) * bins->worker_bytes;
    FOR_BITS (before, loop.description->bins & ((1U << n) - 1))
        copy += copy_bytes(loop, before);
    return copy;
}

/* Without `from`, it sets the identity. */
static void combine(struct stfi_host_loop loop, unsigned n, unsigned char *to,
                    const unsigned char *from) {
    const stf_indexing_ *at = indexing_of(loop, n);
    const int64_t *extent = at->extent;
    for (int64_t row = 0; extent[0] != 0 && row < extent[1] * extent[2] * extent[3]; row++) {
        const size_t start =
            (size_t)(row % extent[1] * at->stride[1] + row / extent[1] % extent[2] * at->stride[2] +
                     row / extent[1] / extent[2] * at->stride[3]) *
            param_of(loop, n)->size;
        loop.description->on_host->apply_(&(stf_typed_work_){
            n, to + start, from ? from + start : NULL, extent[0], at->stride[0]});
    }
}

struct stfi_private_bins stfi_bins_begin(struct stfi_host_loop loop, int64_t points, int workers) {
    struct stfi_private_bins bins = {.workers = workers};
    FOR_BITS (n, loop.description->bins)
        bins.worker_bytes += copy_bytes(loop, n);
    if (bins.worker_bytes != 0) {
        const uint64_t copies = (uint64_t)points / (bins.worker_bytes / sizeof(int32_t));
        bins.workers = copies < (uint64_t)workers ? (int)copies + 1 : workers;
        if (bins.workers > 1)
            bins.memory =
                aligned_alloc(STFI_MAX_ALIGNMENT, (size_t)(bins.workers - 1) * bins.worker_bytes);
        bins.workers = bins.memory ? bins.workers : 1;
    }
    FOR_BITS (n, loop.description->bins)
        for (int worker = param_of(loop, n)->accumulate; worker < (bins.memory ? bins.workers : 1);
             worker++)
            combine(loop, n, bins_of(loop, &bins, worker, n), NULL);
    return bins;
}

void stfi_bins_lend(struct stfi_host_loop loop, const struct stfi_private_bins *bins, int worker,
                    stf_operand_ *operands) {
    FOR_BITS (n, bins->memory ? loop.description->bins : 0)
        operands[n].ptr = bins_of(loop, bins, worker, n);
}

void stfi_bins_end(struct stfi_host_loop loop, const struct stfi_private_bins *bins) {
    FOR_BITS (n, bins->memory ? loop.description->bins : 0)
        for (int worker = 1; worker < bins->workers; worker++)
            combine(loop, n, bins_of(loop, bins, 0, n), bins_of(loop, bins, worker, n));
    free(bins->memory);
}

void stfi_scans_end(struct stfi_host_loop loop, const struct stfi_frame_head *points) {
    FOR_BITS (n, points->count[0] != 0 ? loop.description->scans : 0) {
        const stf_indexing_ *at = indexing_of(loop, n);
        unsigned char *first = loop.call->args[n].ptr;
        first += stfi_offset_at(at, points->lower) * param_of(loop, n)->size;
        loop.description->on_host->apply_(
            &(stf_typed_work_){n, first, NULL, points->count[0], at->stride[0]});
    }
}
