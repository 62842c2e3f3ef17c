#include "model.h"

#include <string.h>

void transfer_bytes(unsigned char *bytes, size_t size, uint64_t salt) {
    random_bytes(bytes, size, salt);
    size_t period = salt % 8 < 4 ? (size_t)1 << salt % 8 : size;
    for (size_t i = period; i < size; i++)
        bytes[i] = bytes[i - period];
}

static void run(const struct model_task *task) {
    const struct mix_layout *target = &task->mix.layouts[0];
    switch (task->kind) {
    case STEP_COPY:
        memcpy(task->data[0], task->data[1], layout_bytes(target));
        break;
    case STEP_FILL:
        for (size_t at = 0; at < layout_bytes(target); at += target->element_size)
            transfer_bytes(task->data[0] + at, target->element_size, task->mix.salt);
        break;
    case STEP_UPLOAD:
        transfer_bytes(task->data[0], layout_bytes(target), task->mix.salt);
        break;
    default:
        mix_run(&task->mix, task->identity, task->data, task->data_count);
    }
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
