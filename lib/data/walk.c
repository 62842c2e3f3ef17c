#include "lib/data/walk.h"

#include <string.h>

static struct stfi_walk walk_from(const struct stfi_layout *target, const size_t *source_stride) {
    struct stfi_walk walk = {0};
    if (target->span == 0)
        return walk;
    walk.run = target->element_size;

    unsigned order[STF_MAX_RANK];
    const unsigned count = stfi_layout_order(target, order);
    for (unsigned i = 0; i < count; i++) {
        const size_t extent = target->extent[order[i]];
        const size_t to = target->stride[order[i]] * target->element_size;
        const size_t from = source_stride[order[i]] * target->element_size;
        const unsigned last = walk.rank - 1;
        if (walk.rank == 0 && to == walk.run && from == walk.run) {
            walk.run *= extent;
        } else if (walk.rank > 0 && to == walk.target_step[last] * walk.extent[last] &&
                   from == walk.source_step[last] * walk.extent[last]) {
            walk.extent[last] *= extent;
        } else {
            walk.extent[walk.rank] = extent;
            walk.target_step[walk.rank] = to;
            walk.source_step[walk.rank++] = from;
        }
    }
    return walk;
}

struct stfi_walk stfi_walk_copy(const struct stfi_layout *target,
                                const struct stfi_layout *source) {
    return walk_from(target, target->packed && source->packed ? target->stride : source->stride);
}

struct stfi_walk stfi_walk_unpack(const struct stfi_layout *target) {
    const struct stfi_layout source = stfi_layout_packed(target);
    return walk_from(target, source.stride);
}

struct stfi_walk stfi_walk_fill(const struct stfi_layout *target) {
    static const size_t in_place[STF_MAX_RANK] = {0};
    return walk_from(target, in_place);
}

void stfi_walk_run(const struct stfi_walk *walk, void *target, const void *source) {
    if (walk->run == 0)
        return;
    size_t position[STF_MAX_RANK] = {0};
    size_t to = 0;
    size_t from = 0;
    for (;;) {
        memcpy((unsigned char *)target + to, (const unsigned char *)source + from, walk->run);
        unsigned d = 0;
        for (; d < walk->rank && position[d] + 1 == walk->extent[d]; d++) {
            to -= position[d] * walk->target_step[d];
            from -= position[d] * walk->source_step[d];
            position[d] = 0;
        }
        if (d == walk->rank)
            return;
        position[d]++;
        to += walk->target_step[d];
        from += walk->source_step[d];
    }
}
