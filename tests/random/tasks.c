/* The player's steps that record tasks. */
#include "player.h"

#include <string.h>

/* Host tasks are told from kernels by an empty launch shape. */
#define HOST_IDENTITY(flavour) mix_identity((flavour), 0, 0, 0)

/* One task, as the library and as the model get it. */
struct task {
    stf_arg args[1 + MAX_OPERANDS];
    size_t arg_count;
    struct mix mix;
    size_t cell_count;
    struct model_task model;
    bool all_readable;
};

static int mix_on_host(const stf_host_call *call, unsigned flavour) {
    const struct mix *mix = stf_host_pointer(call, 0, const struct mix);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    size_t count = call->arg_count - 1;
    if (call->launch || count > MIX_MAX_OPERANDS)
        return 1;
    for (size_t i = 0; i < count; i++) {
        struct mix_layout layout = layout_of(&call->args[i + 1].shape);
        if (!layout_equal(&layout, &mix->layouts[i]))
            return 2;
        data[i] = call->args[i + 1].ptr;
    }
    mix_run(mix, HOST_IDENTITY(flavour), data, count);
    return 0;
}

static int mix_a_on_host(const stf_host_call *call) {
    return mix_on_host(call, 0);
}

static int mix_b_on_host(const stf_host_call *call) {
    return mix_on_host(call, 1);
}

static stf_arg_kind legal_mode(const struct datum *datum, stf_arg_kind wanted) {
    if (datum->recipe.read_only)
        return STF_ARG_IN;
    return datum->readable ? wanted : STF_ARG_OUT;
}

/* Returns false if the task has no room for another operand of that kind. */
static bool add_operand(struct player *player, struct task *task, struct datum *datum,
                        stf_arg_kind mode) {
    struct model_task *model = &task->model;
    if (datum->recipe.kind == STF_DATA_TOKEN) {
        if (task->cell_count == MIX_MAX_CELLS)
            return false;
        size_t i = task->cell_count++;
        task->mix.cell_modes[i] = model->mix.cell_modes[i] = mode;
        task->mix.cells[i] = &player->cells[datum->cell];
        model->mix.cells[i] = &player->model.cells[datum->cell];
    } else {
        if (model->data_count == MIX_MAX_OPERANDS)
            return false;
        size_t i = model->data_count++;
        task->mix.modes[i] = model->mix.modes[i] = mode;
        task->mix.layouts[i] = datum->layout;
        model->mix.layouts[i] = layout_packed(datum->layout);
        model->data[i] = datum->contents;
    }
    task->args[task->arg_count++] = (stf_arg){.kind = mode, .as.data = datum->handle};
    task->all_readable &= datum->readable;
    return true;
}

static bool can_copy(const struct datum *target, const struct datum *source) {
    const struct mix_layout *to = &target->layout;
    const struct mix_layout *from = &source->layout;
    if (target == source || source->recipe.kind == STF_DATA_TOKEN || !source->readable ||
        to->element_size != from->element_size)
        return false;
    if (target->recipe.arrangement.style != STRIDED && source->recipe.arrangement.style != STRIDED)
        return mix_count(to) == mix_count(from);
    return memcmp(to->extent, from->extent, sizeof to->extent) == 0;
}

/* A transfer that its data do not allow becomes a kernel. */
static struct step legal_step(struct player *player, struct step step) {
    if (step.kind == STEP_KERNEL || step.kind == STEP_HOST)
        return step;
    const struct datum *target = player_datum(player, step.operands[0].slot);
    step.operand_count = step.kind == STEP_COPY ? 2 : 1;
    if (target->recipe.kind == STF_DATA_TOKEN || target->recipe.read_only ||
        (step.kind == STEP_COPY &&
         !can_copy(target, player_datum(player, step.operands[1].slot)))) {
        step.kind = STEP_KERNEL;
    } else {
        step.operands[0].mode = STF_ARG_OUT;
        step.operands[1].mode = STF_ARG_IN;
    }
    return step;
}

static stf_status record_kernel(stf_context *ctx, const struct step *step, struct task *task) {
    static const stf_function *const kernels[2][1 + MIX_MAX_OPERANDS] = {
        {&k_mix_a0, &k_mix_a1, &k_mix_a2, &k_mix_a3, &k_mix_a4},
        {&k_mix_b0, &k_mix_b1, &k_mix_b2, &k_mix_b3, &k_mix_b4}};
    stf_kernel_params params = {.function = *kernels[step->flavour][task->model.data_count],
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
    stf_host_params params = {.function = step->flavour ? mix_b_on_host : mix_a_on_host,
                              .site = STF_HERE("mix on the host")};
    task->model.identity = HOST_IDENTITY(step->flavour);
    return stf_record_host(ctx, &params, task->args, task->arg_count);
}

static stf_status record_write(stf_context *ctx, const struct step *step, const struct task *task) {
    const struct mix_layout *layout = &task->mix.layouts[0];
    stf_data target = task->args[1].as.data;
    static unsigned char bytes[MAX_DATUM_BYTES]; /* reused, as the library must allow */
    size_t size = step->kind == STEP_FILL ? layout->element_size : layout_bytes(layout);
    transfer_bytes(bytes, size, step->salt);
    return step->kind == STEP_FILL ? stf_fill(ctx, target, stf_value_bytes(bytes, size))
                                   : stf_upload(ctx, target, bytes, size);
}

static stf_status record(stf_context *ctx, const struct step *step, struct task *task) {
    switch (step->kind) {
    case STEP_KERNEL:
        return record_kernel(ctx, step, task);
    case STEP_HOST:
        return record_host(ctx, step, task);
    case STEP_COPY:
        return stf_copy(ctx, task->args[1].as.data, task->args[2].as.data);
    default:
        return record_write(ctx, step, task);
    }
}

void player_record(struct player *player, const struct step *drawn, unsigned index) {
    static const char *const kinds[] = {"kernel", "host", "copy", "fill", "upload"};
    static const char *const modes[] = {"", "in", "out", "inout"};
    struct step step = legal_step(player, *drawn);
    struct task task = {.arg_count = 1, .model = {.kind = step.kind, .runs = true}};
    task.args[0] = stf_value_bytes(&task.mix, sizeof task.mix);
    task.all_readable = true;
    task.mix.salt = task.model.mix.salt = step.salt;
    task.mix.witness = &player->cells[index];
    task.model.mix.witness = &player->model.cells[index];

    size_t count = 0;
    for (unsigned i = 0; i < step.operand_count; i++) {
        struct operand operand = step.operands[i];
        struct datum *datum = player_datum(player, operand.slot);
        operand.mode = legal_mode(datum, operand.mode);
        if (add_operand(player, &task, datum, operand.mode))
            step.operands[count++] = operand;
    }
    player_trace(player, "step %u: %s", index, kinds[step.kind]);
    for (size_t i = 0; i < count; i++) {
        struct datum *datum = player->slots[step.operands[i].slot];
        player_trace(player, " %s #%u", modes[step.operands[i].mode], step.operands[i].slot);
        datum->used = datum->readable = true;
        datum->ever_written |= step.operands[i].mode != STF_ARG_IN;
    }
    stf_status status = record(player->f->ctx, &step, &task);
    player_trace(player, task.model.runs ? "\n" : ", with an empty grid\n");
    assert_status(player->f->ctx, status, player->failure);
    model_record(&player->model, &task.model);
}

void player_blunder(struct player *player, const struct step *step) {
    stf_context *ctx = player->f->ctx;
    /* Not every time, or the script would never run. */
    if (!dice_chance(player->dice, 40))
        return;
    const struct datum *datum = player_datum(player, step->operands[0].slot);
    stf_status expected = STF_OK;
    stf_status status = STF_OK;
    if (datum->recipe.read_only) {
        expected = STF_ERROR_READ_ONLY;
        status = stf_host(ctx, mix_a_on_host, stf_inout(datum->handle));
    } else if (!datum->readable && mix_count(&datum->layout) != 0) {
        expected = STF_ERROR_NEVER_WRITTEN;
        status = stf_host(ctx, mix_a_on_host, stf_in(datum->handle));
    } else if (step->flavour == 0) {
        expected = STF_ERROR_INVALID_HANDLE;
        status = stf_host(ctx, mix_a_on_host, stf_out(datum->handle), stf_in(player->stale));
    } else {
        expected = STF_ERROR_LAUNCH_SHAPE;
        status = stf_kernel(ctx, k_nothing, stf_grid(1, 0));
    }
    player_trace(player, "a task that is refused: %s\n", stf_status_text(expected));
    if (player->failure == STF_OK)
        player->failure = expected;
    assert_status(ctx, status, player->failure);
}
