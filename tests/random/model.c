#include "model.h"

#include <string.h>

void transfer_bytes(unsigned char *bytes, size_t size, uint64_t salt) {
    random_bytes(bytes, size, salt);
    size_t period = salt % 8 < 4 ? (size_t)1 << salt % 8 : size;
    for (size_t i = period; i < size; i++)
        bytes[i] = bytes[i - period];
}

static void run_transfer(const struct model_task *task) {
    const struct mix *mix = &task->work.mix;
    const struct mix_layout *target = &mix->layouts[0];
    unsigned char elements[MAX_DATUM_BYTES];
    if (task->kind == STEP_COPY)
        layout_gather(&mix->layouts[1], elements, task->data[1]);
    else if (task->kind == STEP_UPLOAD)
        transfer_bytes(elements, layout_bytes(target), mix->salt);
    else
        for (size_t at = 0; at < layout_bytes(target); at += target->element_size)
            transfer_bytes(elements + at, target->element_size, mix->salt);
    layout_scatter(target, task->data[0], elements);
}

static void run(struct model_task *task) {
    const struct mix *mix = &task->work.mix;
    if (task->kind == STEP_STREAM)
        work_here(&task->work, (unsigned)task->identity, task->data, task->data_count);
    else if (task->kind >= STEP_COPY)
        run_transfer(task);
    else
        mix_run(mix, task->identity, task->data, task->data_count);
    for (size_t i = 0; i < task->data_count; i++)
        if (task->specified[i] && (mix->modes[i] & STF_ARG_OUT))
            layout_set(&mix->layouts[i], task->specified[i], true);
}

void model_record(struct model *model, const struct model_task *task) {
    model->pending[model->pending_count++] = *task;
}

void model_submit(struct model *model, bool failed) {
    if (!failed && model->pending_count != 0) {
        for (size_t i = 0; i < model->pending_count; i++)
            if (model->pending[i].runs)
                run(&model->pending[i]);
        model->tasks += model->pending_count;
        model->epochs++;
    }
    model->pending_count = 0;
}
