#include "lib/key/key.h"

#include <string.h>

struct stfi_task stfi_key_task(struct stfi_key key, size_t start) {
    const uint32_t header = key.words[start++];
    struct stfi_task task = {
        .kind = (enum stfi_kind)(header & STFI_HEADER_KIND),
        .empty = header & STFI_HEADER_EMPTY,
        .placed = header & STFI_HEADER_PLACED,
        .arg_count = header >> STFI_HEADER_COUNT_SHIFT,
    };
    if (header & STFI_HEADER_ATTRIBUTES) {
        memcpy(&task.attributes, key.words + start, sizeof task.attributes);
        start += STFI_ATTRIBUTE_WORDS;
    }
    task.args = key.words + start;
    task.end = start + task.arg_count;
    return task;
}

size_t stfi_task_value_size(const struct stfi_task *task) {
    const bool calls = !stfi_kind_moves(task->kind);
    size_t size = (calls ? sizeof(struct stfi_call) : 0) + (task->placed ? sizeof(void *) : 0);
    for (uint32_t i = 0; i < task->arg_count; i++)
        if (stfi_arg_mode(task->args[i]) == 0)
            size += stfi_padded(stfi_arg_number(task->args[i]));
    return size;
}
