#include "lib/key/key.h"

size_t stfi_task_value_size(const struct stfi_task *task) {
    const bool calls = !stfi_kind_moves(task->kind) && !stfi_kind_marks(task->kind);
    size_t size = (calls ? sizeof(struct stfi_call) : 0) + (task->placed ? sizeof(void *) : 0);
    for (uint32_t i = 0; i < task->arg_count; i++)
        if (stfi_arg_mode(task->args[i]) == 0)
            size += stfi_padded(stfi_arg_number(task->args[i]));
    return size;
}
