#include "lib/key/key.h"

uint32_t stfi_key_task_count(struct stfi_key key) {
    uint32_t count = 0;
    for (size_t start = 0; start < stfi_key_task_words(key); start = stfi_key_task(key, start).end)
        count++;
    return count;
}

size_t stfi_task_value_size(const struct stfi_task *task) {
    const bool calls = !stfi_kind_moves(task->kind) && !stfi_kind_marks(task->kind);
    size_t size = (calls ? sizeof(struct stfi_call) : 0) + (task->placed ? sizeof(void *) : 0);
    for (uint32_t i = 0; i < task->arg_count; i++)
        if (stfi_arg_mode(task->args[i]) == 0)
            size += stfi_padded(stfi_arg_number(task->args[i]));
    return size;
}
