#include "lib/trace/spans.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right) {
    const struct stfi_span *a = left;
    const struct stfi_span *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->op > b->op) - (a->op < b->op);
}

/* Unrolled copies of one operation may overlap, so each has a stack of open stamps: `latest` is by
 * operation, `earlier` by stamp, and both count from 1. */
static void pair(const struct stfi_stamp *stamps, uint32_t count, uint32_t *latest,
                 uint32_t *earlier, struct stfi_spans *spans) {
    for (uint32_t i = 0; i < count; i++) {
        const struct stfi_stamp *stamp = &stamps[i];
        uint32_t *open = &latest[stamp->op];
        if (!stamp->ends) {
            earlier[i] = *open;
            *open = i + 1;
        } else if (*open != 0) {
            const uint64_t start = stamps[*open - 1].ns;
            spans->spans[spans->count++] =
                (struct stfi_span){start, stamp->ns > start ? stamp->ns - start : 0, stamp->op};
            *open = earlier[*open - 1];
        }
    }
}

static void move_to_host_clock(struct stfi_spans *spans, uint64_t finish) {
    uint64_t end = 0;
    for (const struct stfi_span *span = spans->spans; span < spans->spans + spans->count; span++)
        end = span->start + span->length > end ? span->start + span->length : end;
    spans->length = spans->count != 0 ? end - spans->spans[0].start : 0;
    for (size_t i = 0; i < spans->count; i++)
        spans->spans[i].start += finish - end;
}

bool stfi_spans_make(const struct stfi_probe *probe, uint32_t op_count, uint64_t finish,
                     struct stfi_spans *spans) {
    const uint32_t count = (uint32_t)(probe->stamps.size / sizeof(struct stfi_stamp));
    uint32_t *links = calloc((size_t)op_count + count + 1, sizeof *links);
    *spans = (struct stfi_spans){0};
    if (!links)
        return false;
    spans->spans = calloc(count / 2 + 1, sizeof *spans->spans);
    if (spans->spans) {
        pair(probe->stamps.bytes, count, links, links + op_count, spans);
        qsort(spans->spans, spans->count, sizeof *spans->spans, by_start);
        move_to_host_clock(spans, finish);
        spans->lost = (count + probe->lost_stamps) / 2 - spans->count;
    }
    free(links);
    return spans->spans != NULL;
}

void stfi_costs_tell(struct stfi_cost_listener listener, const struct stfi_run *run,
                     const struct stfi_spans *spans) {
    const struct stfi_job *job = run->job;
    for (const struct stfi_span *span = spans->spans; span < spans->spans + spans->count; span++) {
        const struct stfi_op *op = &job->plan->ops[span->op];
        if (stfi_kind_is_fetch(op->kind))
            continue;
        const bool fused = stfi_job_is_fused(job, op->task);
        const struct stfi_cost cost = {
            .task = op->task,
            .site = stfi_run_site(run, op->task),
            .bytes = fused ? 0 : stfi_op_footprint(run->epoch, &run->storage->table, job->plan, op),
            .kind = op->kind,
            .call = stfi_kind_is_transfer(op->kind) ? NULL : stfi_job_call(job, op),
            .fused = fused,
            .ns = span->length,
        };
        listener.hear(listener.user, &cost);
    }
}
