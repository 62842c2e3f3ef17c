#include "lib/fuse/payback.h"

#include "lib/base/hash.h"
#include "lib/loop/frame.h"

/* Round figures for a data-centre GPU. */
#define COMPILE_US 200e3
#define LAUNCH_US 1.5
#define BYTES_PER_US 3e6

/* A while is taken to stop after this many iterations. */
#define LIKELY_ITERATIONS 1000

/* An epoch that has come back until fusion would have saved a small share of its price is likely to
 * go on. The share grows with the price, up to all of it for this many kernels. */
enum { KERNELS_AT_FULL_PRICE = 100, MOST_KERNELS_TOLD_APART = 1024 };

/* Kernels of the same loops are taken to be compiled once. */
static size_t count_distinct_kernels(const struct stfi_fusion *fusion) {
    uint64_t seen[MOST_KERNELS_TOLD_APART];
    size_t count = 0;
    for (uint32_t first = 0, end = 0; first < fusion->count; first = end) {
        end = stfi_fusion_next(fusion, first);
        if (end == first + 1)
            continue;
        uint64_t hash = 0;
        for (uint32_t i = first; i < end; i++)
            hash = stfi_hash_word(hash + 1) ^ (uintptr_t)fusion->members[i].traits.description;
        size_t found = count < MOST_KERNELS_TOLD_APART ? 0 : count;
        while (found < count && seen[found] != hash)
            found++;
        if (found == count && count++ < MOST_KERNELS_TOLD_APART)
            seen[found] = hash;
    }
    return count;
}

/* A launch, and for a loop that joins a step, about half of its per-element traffic. */
static double saving_of(const struct stfi_member *member, const unsigned char *values) {
    if (member->link != STFI_LINK_JOINS)
        return member->link != STFI_LINK_NONE && member->traits.description ? LAUNCH_US : 0;
    const stf_loop_source *source = stfi_member_source(member);
    const unsigned char *frame = values + stfi_member_frame_start(member);
    size_t bytes = 0;
    for (size_t n = 0; n < source->param_count; n++)
        bytes += stfi_param_is_each(source->params[n].kind) ? source->params[n].size : 0;
    const double points = (double)stfi_head_points((const void *)frame);
    return LAUNCH_US + points * (double)bytes / 2 / BYTES_PER_US;
}

static double saving_of_run(const struct stfi_fusion *fusion, const unsigned char *values) {
    double repeats[STFI_MAX_DEPTH + 1] = {1};
    uint32_t depth = 0;
    double saving = 0;
    for (const struct stfi_member *member = fusion->members;
         member < fusion->members + fusion->count; member++) {
        const enum stfi_kind kind = stfi_key_task(fusion->key, member->start).kind;
        if (stfi_kind_opens(kind)) {
            int64_t limit = 1;
            if (kind != STFI_BLOCK_IF)
                memcpy(&limit, values + member->value_start, sizeof limit);
            if (kind == STFI_BLOCK_WHILE && limit > LIKELY_ITERATIONS)
                limit = LIKELY_ITERATIONS;
            repeats[depth + 1] = repeats[depth] * (double)limit;
            depth++;
        }
        depth -= kind == STFI_BLOCK_END && depth > 0;
        saving += repeats[depth] * saving_of(member, values);
    }
    return saving;
}

bool stfi_payback_is_due(struct stfi_payback *payback, const struct stfi_fusion *fusion,
                         const unsigned char *values) {
    const bool first_run = payback->price == 0;
    if (first_run)
        payback->price = COMPILE_US * (double)count_distinct_kernels(fusion);
    payback->missed += saving_of_run(fusion, values);
    const double share = payback->price / (COMPILE_US * KERNELS_AT_FULL_PRICE);
    return payback->missed >= payback->price * (first_run || share > 1 ? 1 : share);
}
