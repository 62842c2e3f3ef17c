/* The player's steps that record tasks. */
#include "callbacks.h"
#include "player.h"
#include "support/places.h"

#include <stdalign.h>
#include <string.h>

/* One task, as the library and as the model get it. */
struct task {
    stf_arg args[1 + MIX_MAX_OPERANDS + MIX_MAX_CELLS];
    size_t arg_count;
    struct work work;
    size_t cell_count;
    struct model_task model;
    struct part parts[MAX_OPERANDS];
    stf_arg_kind modes[MAX_OPERANDS];
    size_t part_count;
    bool all_readable;
    bool overwrites; /* it has promised to write the whole of some part */
};

/* These two return false if the task has no room for another. */
static bool add_cell(struct player *player, struct task *task, unsigned cell, stf_arg_kind mode) {
    if (task->cell_count == MIX_MAX_CELLS)
        return false;
    size_t i = task->cell_count++;
    task->work.mix.cell_modes[i] = task->model.work.mix.cell_modes[i] = mode;
    task->work.mix.cells[i] = &player->cells[cell];
    task->model.work.mix.cells[i] = &player->model.cells[cell];
    return true;
}

static bool add_memory(struct task *task, const struct part *part, stf_arg_kind mode) {
    struct model_task *model = &task->model;
    if (model->data_count == MIX_MAX_OPERANDS)
        return false;
    size_t i = model->data_count++;
    task->work.mix.modes[i] = model->work.mix.modes[i] = mode;
    task->work.mix.layouts[i] = part->layout;
    model->work.mix.layouts[i] = part->model_layout;
    model->data[i] = part_contents(part);
    if (!part_is(part, part->datum->specified))
        model->specified[i] = part->datum->specified + part->model_offset;
    task->overwrites |= mode == STF_ARG_OUT;
    return true;
}

static void add_scratch(struct player *player, struct task *task, uint32_t size) {
    static alignas(256) unsigned char scratch[MIX_MAX_OPERANDS][MAX_SCRATCH_BYTES];
    struct model_task *model = &task->model;
    if (model->data_count == MIX_MAX_OPERANDS)
        return;
    size_t i = model->data_count++;
    task->work.mix.modes[i] = model->work.mix.modes[i] = STF_ARG_SCRATCH;
    task->work.mix.layouts[i] = model->work.mix.layouts[i] = mix_bytes_layout(size);
    model->data[i] = scratch[i];
    task->args[task->arg_count++] = stf_scratch(size);
    player->tally[TALLY_SCRATCH]++;
}

static void add_operand(struct player *player, struct task *task, const struct operand *operand) {
    struct part part = player_part(player, operand);
    stf_arg_kind mode = part_legal_mode(&part, operand->mode);
    if (mode == 0 ||
        !(part.datum->recipe.kind == STF_DATA_TOKEN ? add_cell(player, task, part.datum->cell, mode)
                                                    : add_memory(task, &part, mode)))
        return;
    player_trace_part(player, "   ", operand, &part, mode);
    task->args[task->arg_count++] = (stf_arg){.kind = mode, .as.data = part.handle};
    task->all_readable &= part_is(&part, part.datum->promised);
    task->modes[task->part_count] = mode;
    task->parts[task->part_count++] = part;
}

static bool is_packed(const struct part *part) {
    return !part->is_tile && part->datum->recipe.arrangement.style != STRIDED;
}

static bool can_copy(const struct part *target, const struct part *source) {
    const struct mix_layout *to = &target->layout;
    const struct mix_layout *from = &source->layout;
    if (parts_overlap(target, source) || source->datum->recipe.kind == STF_DATA_TOKEN ||
        !part_is(source, source->datum->promised) || to->element_size != from->element_size)
        return false;
    if (is_packed(target) && is_packed(source))
        return mix_count(to) == mix_count(from);
    return memcmp(to->extent, from->extent, sizeof to->extent) == 0;
}

static bool can_transfer(struct player *player, const struct step *step) {
    struct part target = player_part(player, &step->operands[0]);
    if (target.datum->recipe.kind == STF_DATA_TOKEN || !datum_is_writable(target.datum))
        return false;
    if (step->kind != STEP_COPY)
        return true;
    struct part source = player_part(player, &step->operands[1]);
    return can_copy(&target, &source);
}

static struct step legal_step(struct player *player, struct step step) {
    /* Work that may turn out to be none cannot promise to overwrite. */
    if (step.kind == STEP_STREAM && (step.style == WORK_IDLES || step.restless))
        for (unsigned i = 0; i < step.operand_count; i++)
            if (step.operands[i].mode == STF_ARG_OUT)
                step.operands[i].mode = STF_ARG_INOUT;
    if (step.kind < STEP_COPY)
        return step;
    step.operand_count = step.kind == STEP_COPY ? 2 : 1;
    step.scratch_count = 0;
    if (can_transfer(player, &step)) {
        step.operands[0].mode = STF_ARG_OUT;
        step.operands[1].mode = STF_ARG_IN;
    } else {
        step.kind = STEP_KERNEL;
    }
    return step;
}

static stf_status record_kernel(stf_context *ctx, const struct step *step, struct task *task) {
    stf_kernel_params params = {.function = mix_kernel(step->flavour, task->model.data_count),
                                .launch = step->launch,
                                .site = STF_HERE("mix")};
    /* An empty grid would leave a new datum's contents unspecified. */
    if (params.launch.grid.x == 0 && !task->all_readable)
        params.launch.grid.x = 1;
    task->model.runs = params.launch.grid.x != 0;
    task->model.identity = mix_identity(step->flavour, params.launch.grid.x, params.launch.block.x,
                                        params.launch.shared_bytes);
    return stf_record_kernel(ctx, &params, task->args, task->arg_count);
}

static stf_status record_host(stf_context *ctx, const struct step *step, struct task *task) {
    stf_host_params params = {.function = host_tasks[step->flavour],
                              .site = STF_HERE("mix on the host")};
    task->model.identity = HOST_IDENTITY(step->flavour);
    return stf_record_host(ctx, &params, task->args, task->arg_count);
}

static stf_status record_stream(stf_context *ctx, const struct step *step, struct task *task) {
    stf_stream_params params = {.function = stream_tasks[step->flavour],
                                .capture = step->capture,
                                .host = stream_tasks_on_host[step->flavour],
                                .site = STF_HERE("mix on a stream")};
    struct work *work = &task->work;
    work->capture = task->model.work.capture = step->capture;
    work->style = task->model.work.style = step->style;
    work->restless = task->model.work.restless = step->restless;
    work->may_idle = task->model.work.may_idle = !task->overwrites;
    memset(work->mix.layouts, 0, sizeof work->mix.layouts);
    task->model.identity = step->flavour;
    task->args[0] = stf_value_bytes(work, sizeof *work);
    return stf_record_stream(ctx, &params, task->args, task->arg_count);
}

static stf_status record_write(stf_context *ctx, const struct step *step, const struct task *task) {
    const struct part *target = &task->parts[0];
    static unsigned char bytes[MAX_DATUM_BYTES]; /* reused, as the library must allow */
    size_t size =
        step->kind == STEP_FILL ? target->layout.element_size : layout_bytes(&target->layout);
    transfer_bytes(bytes, size, step->salt);
    return step->kind == STEP_FILL ? stf_fill(ctx, target->handle, stf_value_bytes(bytes, size))
                                   : stf_upload(ctx, target->handle, bytes, size);
}

static stf_status record(stf_context *ctx, const struct step *step, struct task *task) {
    task->args[0] = stf_value_bytes(&task->work.mix, sizeof task->work.mix);
    switch (step->kind) {
    case STEP_KERNEL:
        return record_kernel(ctx, step, task);
    case STEP_HOST:
        return record_host(ctx, step, task);
    case STEP_STREAM:
        return record_stream(ctx, step, task);
    case STEP_COPY:
        return stf_copy(ctx, task->parts[0].handle, task->parts[1].handle);
    default:
        return record_write(ctx, step, task);
    }
}

static void note_uses(struct player *player, const struct task *task) {
    for (size_t i = 0; i < task->part_count; i++) {
        const struct part *part = &task->parts[i];
        struct datum *datum = part->datum;
        datum->used = true;
        datum->named_by |= player->open_recording;
        datum->tiles_named_by |= part->is_tile ? player->open_recording : 0;
        player->tally[TALLY_TILES] += part->is_tile;
        if (task->modes[i] != STF_ARG_IN) {
            datum->ever_written = true;
            part_mark(part, datum->promised);
        }
    }
}

static void trace_task(const struct player *player, const struct step *step, unsigned index) {
    static const char *const kinds[] = {"kernel", "host", "stream", "copy", "fill", "upload"};
    player_trace(player, "step %u: %s, %u scratch", index, kinds[step->kind], step->scratch_count);
    if (step->kind == STEP_KERNEL)
        player_trace(player, ", %zu blocks", step->launch.grid.x);
    if (step->kind == STEP_STREAM)
        player_trace(player, ", capture %d, style %u%s", (int)step->capture, step->style,
                     step->restless ? " or any" : "");
    player_trace(player, step->placed ? ", on stream %u\n" : "\n", step->stream);
}

/* The caller's streams are device 0's, and so is the one that a stream task may fork. A host
 * version would read the tide when it runs, and not when it is submitted. */
static unsigned allowed_places(const struct step *step) {
    if (step->placed ||
        (step->kind == STEP_STREAM && (step->restless || step->style == WORK_FORKS)))
        return 0;
    const bool reads_tide = step->kind == STEP_STREAM && step->capture != STF_CAPTURE_PURE;
    return MAY_BE_ELSEWHERE | MAY_BE_GRID | (step->flavour && !reads_tide ? MAY_BE_ON_HOST : 0);
}

void player_record(struct player *player, const struct step *drawn, unsigned index) {
    stf_context *ctx = player->f->ctx;
    struct step step = legal_step(player, *drawn);
    trace_task(player, &step, index);
    struct task task = {.arg_count = 1, .model = {.kind = step.kind, .runs = true}};
    task.all_readable = true;
    task.work.mix.salt = task.model.work.mix.salt = step.salt;
    task.work.mix.witness = &player->cells[index];
    task.model.work.mix.witness = &player->model.cells[index];

    if (step.placed) {
        add_cell(player, &task, FIRST_STREAM_CELL + step.stream, STF_ARG_INOUT);
        assert_ok(ctx, stf_next_task_on_stream(ctx, player->streams[step.stream]));
    }
    for (unsigned i = 0; i < step.operand_count; i++)
        add_operand(player, &task, &step.operands[i]);
    for (unsigned i = 0; i < step.scratch_count; i++)
        add_scratch(player, &task, step.scratch_bytes >> i);
    add_cell(player, &task, FIRST_INBOX_CELL + (step.stream + step.placed) % OUTSIDE_STREAMS,
             STF_ARG_IN);
    note_uses(player, &task);
    player->tally[TALLY_PLACED] += step.placed;
    player->tally[TALLY_STREAM_TASKS] += step.kind == STEP_STREAM;

    const unsigned allowed = allowed_places(&step);
    push_drawn_place(ctx, step.salt, allowed);
    if (step.kind != STEP_HOST && !(allowed & MAY_BE_ON_HOST))
        draw_data_places(task.args + 1, task.arg_count - 1, step.salt);
    assert_status(ctx, record(ctx, &step, &task), player->failure);
    pop_drawn_place(ctx);
    model_record(&player->model, &task.model);
    if (player->program->execution != STF_EXECUTE_DEFERRED && !player->open_recording &&
        player->failure == STF_OK)
        player_end_epoch(player);
}
