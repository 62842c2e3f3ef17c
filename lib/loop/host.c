/* The points, or a launch's blocks, are cut into chunks, each with accumulators of its own, and
 * those are folded in order. The cut does not depend on how many threads there are. */
#include "lib/loop/record.h"

#include "lib/base/size.h"
#include "lib/exec/host_call.h"
#include "lib/ir/frame.h"
#include "lib/loop/openmp.h"

#include <stdlib.h>

enum { MAX_CHUNKS = 256, POINTS_PER_CHUNK = 2048, SUMS_BYTES = 32 * 1024, BLOCK_ALIGNMENT = 64 };

struct run {
    const stf_host_call *call;
    const struct stfi_frame *frame;
    const struct stfi_description *description;
    int64_t items; /* points or blocks */
    int64_t chunk_count;
    unsigned char *sums;         /* a set for each chunk */
    unsigned char *block_memory; /* block_bytes for each worker */
    size_t block_bytes;
};

static void find_sums(const struct run *run, int64_t chunk, void **sums) {
    const struct stfi_description *description = run->description;
    for (unsigned r = 0; r < description->reduction_count; r++)
        sums[r] = run->sums + (size_t)chunk * description->sums_size + description->sum_offsets[r];
}

static void set_operands(const struct run *run, void *const *sums, stf_operand_ *operands) {
    const stf_loop_source *source = &run->description->loop->source;
    const stf_indexing_ *at = run->frame->at;
    for (size_t i = 0; i < source->param_count; i++) {
        const stf_param_kind kind = source->params[i].kind;
        operands[i].ptr = stfi_param_reduces(kind) ? *sums++ : run->call->args[i].ptr;
        if (stfi_param_is_indexed(kind))
            operands[i].at = *at++;
    }
}

static void run_points(const struct run *run, const stf_operand_ *operands, stf_span points) {
    const int64_t *lower = run->frame->head.lower;
    const int64_t *count = run->frame->head.count;
    int64_t left = points.end - points.begin;
    stf_piece_ piece = {0};
    for (unsigned d = 0; left != 0 && d < STF_MAX_RANK; d++) {
        piece.index[d] = lower[d] + points.begin % count[d];
        points.begin /= count[d];
    }
    while (left != 0) {
        const int64_t rest_of_row = lower[0] + count[0] - piece.index[0];
        const int64_t length = left < rest_of_row ? left : rest_of_row;
        piece.end = piece.index[0] + length;
        run->description->loop->run_(operands, &piece);
        left -= length;
        piece.index[0] = lower[0];
        for (unsigned d = 1; d < STF_MAX_RANK && ++piece.index[d] == lower[d] + count[d]; d++)
            piece.index[d] = lower[d];
    }
}

static void run_blocks(const struct run *run, const stf_operand_ *operands, stf_span blocks) {
    stf_piece_ piece = {
        .team.size = {[STF_GRID] = run->items, [STF_BLOCK] = run->items, [STF_THREAD] = 1}};
    if (run->block_memory)
        piece.team.memory = run->block_memory + (size_t)stfi_openmp_worker() * run->block_bytes;
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
        piece.team.rank[STF_GRID] = piece.team.rank[STF_BLOCK] = block;
        run->description->loop->run_(operands, &piece);
    }
}

static void run_chunk(const struct run *run, int64_t chunk) {
    void *sums[STF_MAX_LOOP_PARAMS] = {0};
    stf_operand_ operands[STF_MAX_LOOP_PARAMS];
    find_sums(run, chunk, sums);
    run->description->loop->fold_(sums, NULL);
    set_operands(run, sums, operands);
    const stf_span share = stf_blocked_(stf_span_of(0, run->items), chunk, run->chunk_count);
    if (run->description->rank == 0)
        run_blocks(run, operands, share);
    else
        run_points(run, operands, share);
}

static void write_results(const struct run *run) {
    const stf_loop *loop = run->description->loop;
    void *totals[STF_MAX_LOOP_PARAMS] = {0};
    void *terms[STF_MAX_LOOP_PARAMS] = {0};
    find_sums(run, 0, totals);
    for (int64_t chunk = 1; chunk < run->chunk_count; chunk++) {
        find_sums(run, chunk, terms);
        loop->fold_(totals, terms);
    }

    /* The old values are one more set of terms. A result that is overwritten gives the identity. */
    find_sums(run, run->chunk_count, terms);
    loop->fold_(terms, NULL);
    for (size_t i = 0, r = 0; i < loop->source.param_count; i++) {
        if (loop->source.params[i].accumulate)
            terms[r] = run->call->args[i].ptr;
        r += stfi_param_reduces(loop->source.params[i].kind);
    }
    loop->fold_(totals, terms);
    for (size_t i = 0, r = 0; i < loop->source.param_count; i++)
        if (stfi_param_reduces(loop->source.params[i].kind))
            memcpy(run->call->args[i].ptr, totals[r++], loop->source.params[i].size);
}

/* Leaves room for one more set of accumulators. */
static int64_t count_chunks(const struct stfi_description *description, int64_t items) {
    int64_t most = MAX_CHUNKS;
    if (description->sums_size * (MAX_CHUNKS + 1) > SUMS_BYTES)
        most = (int64_t)(SUMS_BYTES / description->sums_size) - 1;
    const int64_t wanted = description->rank == 0 ? items : items / POINTS_PER_CHUNK;
    if (wanted == 0)
        return 1;
    return wanted < most ? wanted : most;
}

/* Before any block runs, so that a launch which lacks the memory writes nothing. */
static bool take_block_memory(struct run *run, int workers) {
    const size_t shared_bytes = run->description->rank == 0 ? (size_t)run->frame->head.count[1] : 0;
    if (shared_bytes == 0)
        return true;
    run->block_bytes = stfi_round_up(shared_bytes, BLOCK_ALIGNMENT);
    size_t size = 0;
    if (!__builtin_mul_overflow(run->block_bytes, (size_t)workers, &size))
        run->block_memory = aligned_alloc(BLOCK_ALIGNMENT, size);
    return run->block_memory != NULL;
}

int stfi_loop_on_host(const stf_host_call *call) {
    _Alignas(STFI_MAX_ALIGNMENT) unsigned char sums[SUMS_BYTES];
    const struct stfi_frame *frame = call->args[call->arg_count - 1].ptr;
    const struct stfi_description *description = frame->head.with.description;
    const int64_t items =
        description->rank == 0 ? frame->head.count[0] : stfi_head_points(&frame->head);
    struct run run = {call, frame, description, items, count_chunks(description, items), sums,
                      NULL, 0};
    const int workers = run.chunk_count > 1 ? stfi_openmp_workers() : 1;
    if (!take_block_memory(&run, workers))
        return STFI_CALL_OUT_OF_MEMORY;

#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (workers > 1)
#endif
    for (int64_t chunk = 0; chunk < run.chunk_count; chunk++)
        run_chunk(&run, chunk);
    free(run.block_memory);
    if (description->reduction_count != 0)
        write_results(&run);
    return 0;
}
