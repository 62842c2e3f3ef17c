#include "lib/trace/document.h"

#include "lib/exec/assignment.h"

#include <stdlib.h>

static bool sign(const struct stfi_run *run, const struct stfi_outline *outline,
                 struct stfi_buffer *signature) {
    const struct stfi_job *job = run->job;
    const uint64_t counts[] = {job->key.word_count, run->epoch->task_count, outline->item_count};
    bool ok =
        stfi_buffer_append(signature, counts, sizeof counts) &&
        stfi_buffer_append(signature, job->key.words, job->key.word_count * sizeof *job->key.words);
    for (uint32_t task = 0; ok && task < run->epoch->task_count; task++) {
        const struct stfi_origin *origin = &job->origins[task];
        const uintptr_t site[] = {
            (uintptr_t)origin->name, (uintptr_t)origin->file, (uintptr_t)origin->line,
            job->assignment ? job->assignment->tasks.ops[task].device : 0,
            stfi_job_is_fused(job, task) ? stfi_next_in_kernel(job->plan, task) : 0};
        ok = stfi_buffer_append(signature, site, sizeof site);
    }
    for (uint32_t i = 0; ok && i < outline->item_count; i++)
        ok = stfi_buffer_append(signature, &outline->items[i].scope, sizeof(uint32_t));
    for (uint32_t i = 0; ok && i < stfi_outline_scope_count(outline); i++)
        ok = stfi_buffer_append(signature, &stfi_outline_scope(outline, i)->parent,
                                sizeof(uint32_t));
    return ok;
}

static struct stfi_drawing *find(struct stfi_document *document,
                                 const struct stfi_buffer *signature) {
    for (uint32_t i = document->count; i-- > 0;) {
        const struct stfi_buffer *known = &document->drawings[i].signature;
        if (known->size == signature->size &&
            memcmp(known->bytes, signature->bytes, known->size) == 0)
            return &document->drawings[i];
    }
    return NULL;
}

static void free_drawing(struct stfi_drawing *drawing) {
    stfi_buffer_free(&drawing->signature);
    stfi_outline_free(&drawing->outline);
    stfi_edges_free(&drawing->edges);
    free(drawing->timings);
}

static uint64_t weight_of(const struct stfi_drawing *drawing) {
    return drawing->head_start + drawing->launches;
}

/* Returns its weight. */
static uint64_t drop_rarest(struct stfi_document *document) {
    uint32_t rarest = 0;
    for (uint32_t i = 1; i < document->count; i++)
        rarest =
            weight_of(&document->drawings[i]) < weight_of(&document->drawings[rarest]) ? i : rarest;
    struct stfi_drawing *drawing = &document->drawings[rarest];
    const uint64_t weight = weight_of(drawing);
    document->dropped_launches += drawing->launches;
    free_drawing(drawing);
    memmove(drawing, drawing + 1, (--document->count - rarest) * sizeof *drawing);
    return weight;
}

/* It has neither a signature nor an outline yet. */
static struct stfi_drawing *add_drawing(struct stfi_document *document,
                                        const struct stfi_run *run) {
    const struct stfi_edges *edges = &run->job->plan->edges;
    const size_t edge_count = edges->start[edges->node_count];
    struct stfi_drawing made = {.timings = calloc(edges->node_count, sizeof *made.timings),
                                .first_epoch = run->number,
                                .task_count = run->epoch->task_count};
    if (!made.timings || !stfi_edges_init(&made.edges, edges->node_count, edge_count)) {
        free(made.timings);
        return NULL;
    }
    memcpy(made.edges.start, edges->start, (edges->node_count + (size_t)1) * sizeof *edges->start);
    memcpy(made.edges.from, edges->from, edge_count * sizeof *edges->from);
    if (document->count == STFI_MAX_DRAWINGS)
        made.head_start = drop_rarest(document);
    document->drawings[document->count] = made;
    return &document->drawings[document->count++];
}

static void add_times(struct stfi_drawing *drawing, const struct stfi_spans *spans) {
    drawing->whole.runs++;
    drawing->whole.ns += spans->length;
    for (const struct stfi_span *span = spans->spans; span < spans->spans + spans->count; span++) {
        drawing->timings[span->op].runs++;
        drawing->timings[span->op].ns += span->length;
    }
}

bool stfi_document_add(struct stfi_document *document, const struct stfi_run *run,
                       struct stfi_outline *outline, const struct stfi_spans *spans) {
    struct stfi_buffer signature = {0};
    const bool has_signature = sign(run, outline, &signature);
    struct stfi_drawing *drawing = has_signature ? find(document, &signature) : NULL;
    if (has_signature && !drawing)
        drawing = add_drawing(document, run);
    if (drawing && drawing->launches++ == 0) {
        drawing->signature = signature;
        drawing->outline = *outline;
        *outline = (struct stfi_outline){0};
    } else {
        stfi_buffer_free(&signature);
    }
    if (drawing && spans)
        add_times(drawing, spans);
    return drawing != NULL;
}

void stfi_document_clear(struct stfi_document *document) {
    while (document->count != 0)
        free_drawing(&document->drawings[--document->count]);
    document->dropped_launches = 0;
}
