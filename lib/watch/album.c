#include "lib/watch/album.h"

#include "lib/backend/spread.h"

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
        const uintptr_t site[] = {(uintptr_t)origin->name, (uintptr_t)origin->file,
                                  (uintptr_t)origin->line,
                                  job->spread ? job->spread->tasks[task].device : 0};
        ok = stfi_buffer_append(signature, site, sizeof site);
    }
    for (uint32_t i = 0; ok && i < outline->item_count; i++)
        ok = stfi_buffer_append(signature, &outline->items[i].scope, sizeof(uint32_t));
    for (uint32_t i = 0; ok && i < stfi_outline_scope_count(outline); i++)
        ok = stfi_buffer_append(signature, &stfi_outline_scope(outline, i)->parent,
                                sizeof(uint32_t));
    return ok;
}

static struct stfi_picture *find(struct stfi_album *album, const struct stfi_buffer *signature) {
    for (uint32_t i = album->count; i-- > 0;) {
        const struct stfi_buffer *known = &album->pictures[i].signature;
        if (known->size == signature->size &&
            memcmp(known->bytes, signature->bytes, known->size) == 0)
            return &album->pictures[i];
    }
    return NULL;
}

static void free_picture(struct stfi_picture *picture) {
    stfi_buffer_free(&picture->signature);
    stfi_outline_free(&picture->outline);
    stfi_edges_free(&picture->edges);
    free(picture->timings);
}

static uint64_t weight_of(const struct stfi_picture *picture) {
    return picture->head_start + picture->launches;
}

/* Returns its weight. */
static uint64_t drop_rarest(struct stfi_album *album) {
    uint32_t rarest = 0;
    for (uint32_t i = 1; i < album->count; i++)
        rarest = weight_of(&album->pictures[i]) < weight_of(&album->pictures[rarest]) ? i : rarest;
    struct stfi_picture *picture = &album->pictures[rarest];
    const uint64_t weight = weight_of(picture);
    album->dropped_launches += picture->launches;
    free_picture(picture);
    memmove(picture, picture + 1, (--album->count - rarest) * sizeof *picture);
    return weight;
}

/* It has neither a signature nor an outline yet. */
static struct stfi_picture *add_picture(struct stfi_album *album, const struct stfi_run *run) {
    const struct stfi_edges *edges = &run->job->plan->edges;
    const size_t edge_count = edges->start[edges->node_count];
    struct stfi_picture made = {.timings = calloc(edges->node_count, sizeof *made.timings),
                                .first_epoch = run->number,
                                .task_count = run->epoch->task_count};
    if (!made.timings || !stfi_edges_init(&made.edges, edges->node_count, edge_count)) {
        free(made.timings);
        return NULL;
    }
    memcpy(made.edges.start, edges->start, (edges->node_count + (size_t)1) * sizeof *edges->start);
    memcpy(made.edges.from, edges->from, edge_count * sizeof *edges->from);
    if (album->count == STFI_MAX_PICTURES)
        made.head_start = drop_rarest(album);
    album->pictures[album->count] = made;
    return &album->pictures[album->count++];
}

static void add_times(struct stfi_picture *picture, const struct stfi_spans *spans) {
    picture->whole.runs++;
    picture->whole.ns += spans->length;
    for (const struct stfi_span *span = spans->spans; span < spans->spans + spans->count; span++) {
        picture->timings[span->op].runs++;
        picture->timings[span->op].ns += span->length;
    }
}

bool stfi_album_add(struct stfi_album *album, const struct stfi_run *run,
                    struct stfi_outline *outline, const struct stfi_spans *spans) {
    struct stfi_buffer signature = {0};
    const bool has_signature = sign(run, outline, &signature);
    struct stfi_picture *picture = has_signature ? find(album, &signature) : NULL;
    if (has_signature && !picture)
        picture = add_picture(album, run);
    if (picture && picture->launches++ == 0) {
        picture->signature = signature;
        picture->outline = *outline;
        *outline = (struct stfi_outline){0};
    } else {
        stfi_buffer_free(&signature);
    }
    if (picture && spans)
        add_times(picture, spans);
    return picture != NULL;
}

void stfi_album_clear(struct stfi_album *album) {
    while (album->count != 0)
        free_picture(&album->pictures[--album->count]);
    album->dropped_launches = 0;
}
