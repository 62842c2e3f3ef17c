/* The points, or a launch's blocks, are cut into chunks, each with a set of accumulators of its
 * own, and those are folded in order. Where reductions have many rows, each chunk takes whole rows
 * of one set. With any reduction, the cut does not depend on how many threads there are. */
#include "lib/loop/host.h"

#include "lib/base/size.h"
#include "lib/exec/host_call.h"
#include "lib/loop/host_arrays.h"
#include "lib/loop/openmp.h"
#include "lib/loop/order.h"

#include <stdlib.h>

enum { MAX_CHUNKS = 256, POINTS_PER_CHUNK = 2048, SUMS_BYTES = 32 * 1024, BLOCK_ALIGNMENT = 64 };
enum { LONG_POINTS_PER_CHUNK = 8 }; /* a few points with loops of their own are worth a thread */
enum { LEAST_COLUMNS = 512 };       /* of a chunk that is cut across the innermost index */
enum { BOX_LEVELS = 3, SMALL_PLANE = 64, PLANES_PER_STRIP = 32 };

struct run {
    const stf_host_call *call;
    const struct stfi_frame *frame;
    const struct stfi_frame_head *head; /* the points that run, or a chunk's part of them */
    const struct stfi_description *description;
    int64_t items; /* points or blocks */
    int64_t chunk_count;
    int64_t rows;
    unsigned cut; /* the kept index that chunks divide, or STFI_NO_DIMENSION if each has a set */
    unsigned char *sums;         /* each set has an array of rows for each reduction */
    unsigned char *block_memory; /* block_bytes for each worker */
    size_t block_bytes;
    struct stfi_private_bins bins;
    uint8_t order[STF_MAX_RANK];        /* the indices, innermost first */
    struct stfi_point_visitor *visitor; /* or NULL */
};

static struct stfi_host_loop loop_of(const struct run *run) {
    return (struct stfi_host_loop){run->call, run->description, run->frame};
}

static void find_sums(const struct run *run, int64_t set, int64_t row, void **sums) {
    const struct stfi_description *description = run->description;
    const stf_param *param = description->loop->source.params;
    for (unsigned r = 0; r < description->reduction_count; r++, param++) {
        while (!stfi_param_reduces(param->kind))
            param++;
        sums[r] = run->sums +
                  (size_t)run->rows *
                      ((size_t)set * description->sums_size + description->sum_offsets[r]) +
                  (size_t)row * param->size;
    }
}

/* Rows are numbered with the innermost kept index fastest. */
static stf_indexing_ indexing_of_rows(const struct run *run) {
    const struct stfi_frame_head *head = &run->frame->head;
    stf_indexing_ at = {0};
    for (int64_t level = 0, stride = 1; level < STF_MAX_RANK; level++) {
        const unsigned d = run->order[level];
        if (!(run->description->kept >> d & 1))
            continue;
        at.stride[d] = stride;
        at.offset = (int64_t)((uint64_t)at.offset - (uint64_t)head->lower[d] * (uint64_t)stride);
        stride *= head->count[d];
    }
    return at;
}

static void set_operands(const struct run *run, void *const *sums, stf_operand_ *operands) {
    const stf_loop_source *source = &run->description->loop->source;
    const stf_indexing_ *at = run->frame->at;
    for (size_t i = 0; i < source->param_count; i++) {
        const bool reduces = stfi_param_reduces(source->params[i].kind);
        operands[i].ptr = reduces ? *sums++ : run->call->args[i].ptr;
        if (!stfi_param_is_indexed(&source->params[i]))
            continue;
        operands[i].at = reduces ? indexing_of_rows(run) : *at;
        at++;
    }
}

/* Points are numbered with the innermost index fastest. */
static void find_point(const struct stfi_frame_head *head, const uint8_t *order, int64_t number,
                       int64_t *point) {
    for (unsigned level = 0; level < STF_MAX_RANK; level++) {
        const int64_t count = head->count[order[level]];
        const int64_t outer = number < count ? 0 : number / count;
        point[order[level]] = head->lower[order[level]] + (number - outer * count);
        number = outer;
    }
}

/* Sets the counts, innermost first, of the largest box of planes that starts at a point and has at
 * most so many. Returns how many it has. */
static int64_t fit_box(const struct run *run, const int64_t *first, int64_t most, int64_t *counts) {
    const struct stfi_frame_head *head = run->head;
    int64_t points = 1;
    counts[1] = counts[2] = 1;
    for (unsigned level = 0; level < BOX_LEVELS; level++) {
        const unsigned d = run->order[level];
        const int64_t rest = head->lower[d] + head->count[d] - first[d];
        counts[level] = rest * points <= most ? rest : most / points;
        points *= counts[level];
        if (counts[level] != head->count[d])
            break;
    }
    return points;
}

void stfi_run_sweep(const stf_loop *loop, const stf_operand_ *operands, const stf_sweep_ *sweep) {
    if (loop->sweep_) {
        loop->sweep_(operands, sweep);
        return;
    }
    stf_piece_ piece = {.end = sweep->first_[0] + sweep->length_, .team = sweep->team_};
    for (int64_t row = 0; row < sweep->rows_; row++) {
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            piece.index[d] = sweep->first_[d] + row * sweep->row_step_[d];
        loop->run_(operands, &piece);
    }
}

static void run_sweep(const struct run *run, const stf_operand_ *operands,
                      const stf_sweep_ *sweep) {
    if (!run->visitor) {
        stfi_run_sweep(run->description->on_host, operands, sweep);
        return;
    }
    stf_sweep_ one = {.length_ = 1, .rows_ = 1, .team_ = sweep->team_};
    for (int64_t row = 0; row < sweep->rows_; row++) {
        for (unsigned d = 0; d < STF_MAX_RANK; d++)
            one.first_[d] = sweep->first_[d] + row * sweep->row_step_[d];
        for (int64_t n = 0; n < sweep->length_; n++, one.first_[sweep->along_]++)
            run->visitor->visit(run->visitor, operands, &one);
    }
}

/* A sweep is normally a plane. One of a few points would not pay for its call, so small planes go
 * in strips that stay in the cache, and a sweep takes the same row from each plane of a strip. */
static void run_box(const struct run *run, const stf_operand_ *operands, const int64_t *first,
                    const int64_t *counts) {
    const unsigned row_index = run->order[1];
    const unsigned plane_index = run->order[2];
    const bool in_strips = counts[0] * counts[1] < SMALL_PLANE && counts[2] > counts[1];
    const int64_t planes = in_strips ? PLANES_PER_STRIP : 1;
    stf_sweep_ sweep = {.length_ = counts[0], .rows_ = counts[1], .along_ = run->order[0]};
    memcpy(sweep.first_, first, sizeof sweep.first_);
    sweep.row_step_[in_strips ? plane_index : row_index] = 1;
    for (int64_t plane = 0; plane < counts[2]; plane += planes) {
        sweep.first_[plane_index] = first[plane_index] + plane;
        if (in_strips)
            sweep.rows_ = counts[2] - plane < planes ? counts[2] - plane : planes;
        for (int64_t row = 0; row < (in_strips ? counts[1] : 1); row++) {
            sweep.first_[row_index] = first[row_index] + row;
            run_sweep(run, operands, &sweep);
        }
    }
}

static void run_points(const struct run *run, const stf_operand_ *operands, stf_span points) {
    for (int64_t next = points.begin; next < points.end;) {
        int64_t first[STF_MAX_RANK];
        int64_t counts[BOX_LEVELS];
        find_point(run->head, run->order, next, first);
        next += fit_box(run, first, points.end - next, counts);
        run_box(run, operands, first, counts);
    }
}

static void run_trial(const struct run *run, const stf_operand_ *operands, stf_span points) {
    stf_sweep_ one = {.length_ = 1, .rows_ = 1};
    for (int64_t n = points.begin; n < points.end; n++) {
        const int64_t number = run->visitor->order == STFI_TRIAL_FORWARDS ? n : run->items - 1 - n;
        find_point(run->head, run->order, number, one.first_);
        run->visitor->visit(run->visitor, operands, &one);
    }
}

static bool is_trial(const struct run *run) {
    return run->visitor && run->visitor->order != STFI_AS_USUAL;
}

static void run_blocks(const struct run *run, const stf_operand_ *operands, stf_span blocks) {
    stf_sweep_ sweep = {
        .length_ = 1,
        .rows_ = 1,
        .team_.size = {[STF_GRID] = run->items, [STF_BLOCK] = run->items, [STF_THREAD] = 1}};
    if (run->block_memory)
        sweep.team_.memory = run->block_memory + (size_t)stfi_openmp_worker() * run->block_bytes;
    for (int64_t block = blocks.begin; block < blocks.end; block++) {
        sweep.team_.rank[STF_GRID] = sweep.team_.rank[STF_BLOCK] = block;
        run_sweep(run, operands, &sweep);
    }
}

static void start_set(const struct run *run, int64_t set) {
    void *sums[STF_MAX_LOOP_PARAMS] = {0};
    for (int64_t row = 0; row < run->rows; row++) {
        find_sums(run, set, row, sums);
        run->description->on_host->fold_(sums, NULL);
    }
}

static void run_rows(struct run part, const stf_operand_ *operands, int64_t chunk) {
    struct stfi_frame_head head = *part.head;
    const stf_span share =
        stf_blocked_(stf_span_of(0, head.count[part.cut]), chunk, part.chunk_count);
    head.lower[part.cut] += share.begin;
    head.count[part.cut] = share.end - share.begin;
    part.head = &head;
    run_points(&part, operands, stf_span_of(0, stfi_head_points(&head)));
}

static void run_chunk(const struct run *run, int64_t chunk) {
    void *sums[STF_MAX_LOOP_PARAMS] = {0};
    stf_operand_ operands[STF_MAX_LOOP_PARAMS];
    const bool has_set = run->cut == STFI_NO_DIMENSION;
    if (has_set)
        start_set(run, chunk);
    find_sums(run, has_set ? chunk : 0, 0, sums);
    set_operands(run, sums, operands);
    if (run->bins.workers > 1)
        stfi_bins_lend(loop_of(run), &run->bins, stfi_openmp_worker(), operands);
    const stf_span share = stf_blocked_(stf_span_of(0, run->items), chunk, run->chunk_count);
    if (run->description->rank == 0)
        run_blocks(run, operands, share);
    else if (is_trial(run))
        run_trial(run, operands, share);
    else if (has_set)
        run_points(run, operands, share);
    else
        run_rows(*run, operands, chunk);
}

static int64_t set_count(const struct run *run) {
    return run->cut == STFI_NO_DIMENSION ? run->chunk_count : 1;
}

/* By reduction. */
static void find_results(const struct run *run, int64_t row, void **results) {
    const stf_loop_source *source = &run->description->loop->source;
    struct stfi_frame_head kept = run->frame->head;
    int64_t point[STF_MAX_RANK];
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        kept.count[d] = run->description->kept >> d & 1 ? kept.count[d] : 1;
    find_point(&kept, run->order, row, point);
    const stf_indexing_ *at = run->frame->at;
    for (size_t i = 0; i < source->param_count; at += stfi_param_is_indexed(&source->params[i++])) {
        if (!stfi_param_reduces(source->params[i].kind))
            continue;
        const uint64_t offset = run->description->kept != 0 ? stfi_offset_at(at, point) : 0;
        *results++ = (unsigned char *)run->call->args[i].ptr + offset * source->params[i].size;
    }
}

/* The old values are one more set of terms. A result that is overwritten gives the identity. */
static void write_results(const struct run *run) {
    const stf_loop *loop = run->description->loop;
    const stf_loop *on_host = run->description->on_host;
    _Alignas(STFI_MAX_ALIGNMENT) unsigned char identities[STFI_MAX_SUMS_BYTES];
    void *starts[STF_MAX_LOOP_PARAMS] = {0};
    void *totals[STF_MAX_LOOP_PARAMS] = {0};
    void *terms[STF_MAX_LOOP_PARAMS] = {0};
    void *results[STF_MAX_LOOP_PARAMS] = {0};
    for (unsigned r = 0; r < run->description->reduction_count; r++)
        starts[r] = identities + run->description->sum_offsets[r];
    on_host->fold_(starts, NULL);
    for (int64_t row = 0; row < run->rows; row++) {
        find_sums(run, 0, row, totals);
        for (int64_t set = 1; set < set_count(run); set++) {
            find_sums(run, set, row, terms);
            on_host->fold_(totals, terms);
        }
        find_results(run, row, results);
        for (size_t i = 0, r = 0; i < loop->source.param_count; i++) {
            if (!stfi_param_reduces(loop->source.params[i].kind))
                continue;
            terms[r] = loop->source.params[i].accumulate ? results[r] : starts[r];
            r++;
        }
        on_host->fold_(totals, terms);
        for (size_t i = 0, r = 0; i < loop->source.param_count; i++) {
            if (!stfi_param_reduces(loop->source.params[i].kind))
                continue;
            memcpy(results[r], totals[r], loop->source.params[i].size);
            r++;
        }
    }
}

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Takes whichever cut gives the most chunks. */
static void choose_chunks(struct run *run) {
    const struct stfi_description *description = run->description;
    const int64_t each = description->iterates ? LONG_POINTS_PER_CHUNK : POINTS_PER_CHUNK;
    const int64_t wanted =
        lesser(description->rank == 0 ? run->items : run->items / each, MAX_CHUNKS);
    run->cut = STFI_NO_DIMENSION;
    run->chunk_count = wanted;
    if (description->reduction_count != 0 && run->rows != 0)
        run->chunk_count =
            lesser(wanted, (int64_t)(SUMS_BYTES / description->sums_size) / run->rows - 1);
    run->chunk_count = run->chunk_count > 0 ? run->chunk_count : 1;
    for (unsigned level = STF_MAX_RANK; level-- > 0;) {
        const unsigned d = run->order[level];
        const int64_t count =
            lesser(wanted, run->head->count[d] / (level == 0 ? LEAST_COLUMNS : 1));
        if ((description->kept >> d & 1) && count > run->chunk_count) {
            run->cut = d;
            run->chunk_count = count;
        }
    }
}

/* Replaces the room on the stack, if that is too small. */
static bool take_sums(struct run *run) {
    size_t size = 0;
    if (__builtin_mul_overflow((size_t)(run->rows * set_count(run)), run->description->sums_size,
                               &size) ||
        size > PTRDIFF_MAX)
        return false;
    if (size > SUMS_BYTES)
        run->sums = aligned_alloc(STFI_MAX_ALIGNMENT, stfi_round_up(size, STFI_MAX_ALIGNMENT));
    return run->sums != NULL;
}

/* Before any block runs, so that a launch which lacks the memory writes nothing. */
static bool take_block_memory(struct run *run, int workers) {
    const size_t shared_bytes = (size_t)run->frame->head.count[1];
    if (shared_bytes == 0)
        return true;
    run->block_bytes = stfi_round_up(shared_bytes, BLOCK_ALIGNMENT);
    size_t size = 0;
    if (!__builtin_mul_overflow(run->block_bytes, (size_t)workers, &size))
        run->block_memory = aligned_alloc(BLOCK_ALIGNMENT, size);
    return run->block_memory != NULL;
}

/* An index with one value goes outside, where it costs nothing. But a loop from release 0.1.0 can
 * run only along its first. */
static void choose_order(struct run *run) {
    const struct stfi_index_order order = stfi_loop_order(run->description, run->frame);
    const bool first_stays = !run->description->on_host->sweep_;
    unsigned level = first_stays;
    for (unsigned single = 0; single < 2; single++) {
        for (unsigned place = 0; place < STF_MAX_RANK; place++) {
            const uint8_t d = order.index[place];
            if ((run->frame->head.count[d] == 1) == single && !(first_stays && d == 0))
                run->order[level++] = d;
        }
    }
}

int stfi_visit_on_host(const stf_host_call *call, const struct stfi_description *description,
                       struct stfi_point_visitor *visitor) {
    _Alignas(STFI_MAX_ALIGNMENT) unsigned char sums[SUMS_BYTES];
    const struct stfi_frame *frame = call->args[call->arg_count - 1].ptr;
    const struct stfi_host_loop loop = {call, description, frame};
    const struct stfi_frame_head head = stfi_points_that_run(loop);
    const int64_t items = description->rank == 0 ? head.count[0] : stfi_head_points(&head);
    struct run run = {.call = call,
                      .frame = frame,
                      .head = &head,
                      .description = description,
                      .items = items,
                      .rows = stfi_head_rows(&frame->head, description->kept),
                      .sums = sums,
                      .visitor = visitor};
    choose_order(&run);
    choose_chunks(&run);
    const int workers = run.chunk_count > 1 && !visitor ? stfi_openmp_workers() : 1;
    if (description->reduction_count == 0 && run.chunk_count > workers)
        run.chunk_count = workers;
    if (!(description->rank == 0 ? take_block_memory(&run, workers) : take_sums(&run)))
        return STFI_CALL_OUT_OF_MEMORY;
    if (run.cut != STFI_NO_DIMENSION)
        start_set(&run, 0);
    run.bins = stfi_bins_begin(loop, items, workers);

#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (run.bins.workers > 1) num_threads(run.bins.workers)
#endif
    for (int64_t chunk = 0; chunk < run.chunk_count; chunk++)
        run_chunk(&run, chunk);
    free(run.block_memory);
    stfi_bins_end(loop, &run.bins);
    if (!is_trial(&run))
        stfi_scans_end(loop, &head);
    if (description->reduction_count != 0 && !is_trial(&run))
        write_results(&run);
    if (run.sums != sums)
        free(run.sums);
    return 0;
}

int stfi_loop_on_host(const stf_host_call *call) {
    const struct stfi_frame *frame = call->args[call->arg_count - 1].ptr;
    return stfi_visit_on_host(call, frame->head.with.description, NULL);
}
