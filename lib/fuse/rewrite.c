#include "lib/fuse/rewrite.h"

#include "lib/base/size_class.h"
#include "lib/fuse/source.h"

#include <stdlib.h>

/* Besides its loops' parameters, a kernel has its frames, a block's scalars, and scratch. */
_Static_assert(STFI_MAX_FUSED_PARAMS + 8 <= STFI_MAX_TRIED_PARAMS, "any kernel can be tried");

/* Running out of memory sets `failed`, which is checked once. */
struct writer {
    const struct stfi_fusion *fusion;
    struct stfi_backend *backend;
    struct stfi_rewrite *rewrite;
    uint32_t *states;
    bool has_blocks;
    bool failed;
    struct stfi_fused fused; /* the kernel in hand */
};

static void append(struct writer *w, struct stfi_buffer *buffer, const void *bytes, size_t size) {
    w->failed |= !stfi_buffer_append(buffer, bytes, size);
}

static void add_word(struct writer *w, uint32_t word) {
    append(w, &w->rewrite->key, &word, sizeof word);
}

static void add_piece(struct writer *w, size_t from, size_t size) {
    struct stfi_buffer *pieces = &w->rewrite->pieces;
    const struct stfi_piece piece = {from, w->rewrite->value_size, size};
    const size_t count = pieces->size / sizeof piece;
    struct stfi_piece *last = count != 0 ? (struct stfi_piece *)pieces->bytes + count - 1 : NULL;
    if (last && last->from + last->size == from && last->to + last->size == piece.to)
        last->size += size;
    else
        append(w, pieces, &piece, sizeof piece);
    w->rewrite->value_size += size;
}

static void keep_task(struct writer *w, const struct stfi_member *member) {
    const struct stfi_key key = w->fusion->key;
    const struct stfi_task task = stfi_key_task(key, member->start);
    append(w, &w->rewrite->key, key.words + member->start,
           (task.end - member->start) * sizeof *key.words);
    add_piece(w, member->value_start, member->value_size);
    w->has_blocks |= stfi_kind_marks(task.kind);
}

static void add_operands_and_values(struct writer *w) {
    const struct stfi_fused *fused = &w->fused;
    for (uint32_t k = 0; k < fused->operand_count; k++) {
        const struct stfi_operand *operand = &fused->operands[k];
        if (operand->home == STFI_IN_REGISTERS) {
            w->states[operand->datum] = STFI_STATE_EMPTY;
            w->rewrite->tally.register_temporaries++;
        } else {
            add_word(w, stfi_arg_word(operand->mode, operand->datum));
        }
    }
    for (const struct stfi_fused_use *use = fused->uses; use < fused->uses + fused->use_count;
         use++) {
        if (use->operand != STFI_NONE)
            continue;
        add_word(w, stfi_arg_word(0, use->param->size));
        add_piece(w, stfi_member_value_start(fused->loops[use->loop].member, use->position),
                  stfi_padded(use->param->size));
    }
}

static void add_frames(struct writer *w, struct stfi_fused_launch *launch) {
    const struct stfi_fused *fused = &w->fused;
    launch->heads_start = w->rewrite->value_size;
    launch->box_count = fused->box_count;
    for (uint32_t b = 0; b < fused->box_count; b++) {
        launch->boxes[b].rank = (uint8_t)fused->boxes[b].rank;
        launch->boxes[b].batch = (uint8_t)fused->boxes[b].batch;
        add_piece(w, stfi_member_frame_start(fused->loops[fused->boxes[b].loop].member),
                  sizeof(struct stfi_frame_head));
    }
    size_t next_at = 0;
    for (const struct stfi_fused_use *use = fused->uses; use < fused->uses + fused->use_count;
         use++) {
        if (use->position == 0)
            next_at = stfi_member_frame_start(fused->loops[use->loop].member) +
                      offsetof(struct stfi_frame, at);
        if (use->indexing != STFI_NONE)
            add_piece(w, next_at, sizeof(stf_indexing_));
        next_at += stfi_param_is_indexed(use->param->kind) ? sizeof(stf_indexing_) : 0;
    }
    add_word(w, stfi_arg_word(0, w->rewrite->value_size - launch->heads_start));
}

/* The first reducing loop's scratch grows to serve all, and the others' goes. */
static void add_scratch(struct writer *w, size_t blocks) {
    const struct stfi_fused *fused = &w->fused;
    size_t bytes = (fused->opening ? 2 : 1) * blocks * fused->sums_bytes;
    for (uint32_t l = 0; l < fused->loop_count; l++) {
        const struct stfi_member *member = fused->loops[l].member;
        if (member->traits.description->reduction_count == 0)
            continue;
        const uint32_t word = member->args[stfi_member_source(member)->param_count + 1];
        if (bytes != 0)
            add_word(w, word);
        w->states[stfi_arg_number(word)] =
            bytes != 0 ? stfi_size_class(bytes) << STFI_STATE_CAPACITY_SHIFT : STFI_STATE_EMPTY;
        bytes = 0;
    }
}

static void add_kernel(struct writer *w, struct stfi_fused_launch *launch) {
    struct stfi_rewrite *rewrite = w->rewrite;
    const struct stfi_fused *fused = &w->fused;
    const struct stfi_attributes attributes = {.cooperative = launch->resident,
                                               .awaits = !launch->resident};
    const size_t header = rewrite->key.size / sizeof(uint32_t);
    add_word(w, STFI_KERNEL | STFI_HEADER_ATTRIBUTES);
    append(w, &rewrite->key, &attributes, sizeof attributes);
    const size_t first_arg = rewrite->key.size / sizeof(uint32_t);

    launch->call_start = rewrite->value_size;
    rewrite->value_size += sizeof(struct stfi_call);
    add_operands_and_values(w);
    add_frames(w, launch);
    if (fused->opening) {
        add_word(w, stfi_arg_word(0, sizeof(int64_t)));
        add_piece(w, fused->opening->value_start, sizeof(int64_t));
    }
    add_scratch(w, launch->occupancy.blocks);
    append(w, &rewrite->launches, launch, sizeof *launch);
    if (!w->failed)
        ((uint32_t *)rewrite->key.bytes)[header] |=
            (uint32_t)(rewrite->key.size / sizeof(uint32_t) - first_arg) << STFI_HEADER_COUNT_SHIFT;

    rewrite->tally.resident_blocks += launch->resident;
    for (uint32_t l = 0; l < fused->loop_count; l++) {
        rewrite->tally.fused_loops += fused->loops[l].member->link == STFI_LINK_JOINS;
        rewrite->tally.folded_loops += fused->loops[l].member->link == STFI_LINK_FOLDS;
    }
}

static stf_status find_occupancy(struct stfi_backend *backend, const struct stfi_fused *fused,
                                 struct stfi_fused_launch *launch) {
    struct stfi_kernel_info info = {0};
    struct stfi_occupancy *occupancy = &launch->occupancy;
    stf_status status =
        backend->ops->inspect_kernel(backend, &(stf_function){.kernel = launch->kernel}, 0, &info);
    occupancy->threads = fused->opening && info.threads >= STFI_RESIDENT_THREADS
                             ? STFI_RESIDENT_THREADS
                             : stfi_loop_threads(info.threads);
    if (status == STF_OK)
        status = backend->ops->prepare_launch(backend, &info, occupancy->threads, 0,
                                              (struct stfi_attributes){0}, &occupancy->blocks);
    if (status == STF_OK && occupancy->blocks == 0)
        return stfi_fail(backend->error, STF_ERROR_COMPILE,
                         "the device cannot hold a block of a fused kernel");
    bool accepted = true;
    if (status == STF_OK && launch->resident)
        status = backend->ops->try_cooperative(backend, launch->kernel, occupancy->threads,
                                               occupancy->blocks, &accepted);
    if (status == STF_OK && !accepted)
        return stfi_fail(backend->error, STF_ERROR_LAUNCH_SHAPE,
                         "the driver refuses a resident kernel");
    return status;
}

static stf_status fuse_tasks(struct writer *w, uint32_t first, uint32_t end) {
    struct stfi_backend *backend = w->backend;
    (void)stfi_fused_lay_out(w->fusion, first, end, &w->fused); /* the fusion pass has tried it */
    struct stfi_fused_launch launch = {.resident = w->fused.opening != NULL,
                                       .compact = !w->fused.wide,
                                       .only_maps =
                                           w->fused.step_count == 1 && w->fused.sums_bytes == 0};
    struct stfi_text text = {0};
    struct stfi_program program;
    stf_status status = stfi_generate_fused(&w->fused, &text, &program, backend->error);
    if (status == STF_OK)
        status = backend->ops->load_program(backend, &program, &launch.kernel);
    stfi_buffer_free(&text.buffer);
    if (status == STF_OK)
        status = find_occupancy(backend, &w->fused, &launch);
    if (status == STF_OK)
        add_kernel(w, &launch);
    return status;
}

static void link_fused(struct writer *w) {
    const struct stfi_member *members = w->fusion->members;
    const uint32_t count = w->fusion->count;
    uint32_t *next = stfi_buffer_extend(&w->rewrite->next_fused, count * sizeof *next);
    for (uint32_t i = 0; next && i < count; i++)
        next[members[i].number] = i + 1 < count && members[i + 1].link != STFI_LINK_NONE
                                      ? members[i + 1].number
                                      : STFI_NONE;
    w->failed |= !next;
}

static stf_status write_key(struct writer *w) {
    const struct stfi_fusion *fusion = w->fusion;
    const uint32_t datum_count = stfi_key_datum_count(fusion->key);
    const bool has_tiles = stfi_key_has_tiles(fusion->key);
    const size_t state_bytes = ((size_t)datum_count << has_tiles) * sizeof *w->states;
    w->states = malloc(state_bytes + 1);
    w->failed = !w->states;
    if (w->failed)
        return STF_OK;
    memcpy(w->states, stfi_key_states(fusion->key), state_bytes);

    stf_status status = STF_OK;
    for (uint32_t first = 0, end = 0; first < fusion->count && status == STF_OK; first = end) {
        end = stfi_fusion_next(fusion, first);
        append(w, &w->rewrite->tasks, &fusion->members[first].number, sizeof(uint32_t));
        if (end == first + 1)
            keep_task(w, &fusion->members[first]);
        else
            status = fuse_tasks(w, first, end);
    }
    append(w, &w->rewrite->key, w->states, state_bytes);
    add_word(w, datum_count | (has_tiles ? STFI_KEY_HAS_TILES : 0) |
                    (w->has_blocks ? STFI_KEY_HAS_BLOCKS : 0));
    free(w->states);
    return status;
}

stf_status stfi_rewrite_make(const struct stfi_fusion *fusion, struct stfi_backend *backend,
                             struct stfi_rewrite *rewrite) {
    *rewrite = (struct stfi_rewrite){0};
    struct writer *w = calloc(1, sizeof *w);
    if (!w)
        return stfi_fail_host_memory(backend->error, "fusing loops");
    w->fusion = fusion;
    w->backend = backend;
    w->rewrite = rewrite;
    stf_status status = write_key(w);
    link_fused(w);
    rewrite->values = status == STF_OK && !w->failed ? malloc(rewrite->value_size + 1) : NULL;
    if (status == STF_OK && !rewrite->values)
        status = stfi_fail_host_memory(backend->error, "fusing loops");
    if (status != STF_OK)
        stfi_rewrite_free(rewrite);
    free(w);
    return status;
}

size_t stfi_rewrite_bytes(const struct stfi_rewrite *rewrite) {
    return rewrite->key.capacity + rewrite->tasks.capacity + rewrite->next_fused.capacity +
           rewrite->pieces.capacity + rewrite->launches.capacity + rewrite->value_size;
}

void stfi_rewrite_free(struct stfi_rewrite *rewrite) {
    stfi_buffer_free(&rewrite->key);
    stfi_buffer_free(&rewrite->tasks);
    stfi_buffer_free(&rewrite->next_fused);
    stfi_buffer_free(&rewrite->pieces);
    stfi_buffer_free(&rewrite->launches);
    free(rewrite->values);
    *rewrite = (struct stfi_rewrite){0};
}
