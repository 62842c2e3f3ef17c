#include "callbacks.h"

#include "form.h"
#include "work.h"

static int host_task(const stf_host_call *call, unsigned flavour) {
    const struct mix *mix = stf_host_pointer(call, 0, const struct mix);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    size_t count = call->arg_count - 1;
    if (call->launch || call->stream || count > MIX_MAX_OPERANDS)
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

static int stream_task(const stf_host_call *call, unsigned flavour, bool on_host) {
    struct work work = stf_host_value(call, 0, struct work);
    unsigned char *data[MIX_MAX_OPERANDS] = {0};
    size_t count = call->arg_count - 1;
    if (call->launch || (on_host && call->stream) || count > MIX_MAX_OPERANDS)
        return -1;
    for (size_t i = 0; i < count; i++) {
        work.mix.layouts[i] = layout_of(&call->args[i + 1].shape);
        data[i] = call->args[i + 1].ptr;
    }
    if (!on_host)
        return (int)work_issue(&work, flavour, data, count, call->stream);
    work_here(&work, flavour, data, count);
    return 0;
}

#define FLAVOUR(name, flavour)                                                                     \
    static int host_task_##name(const stf_host_call *call) {                                       \
        return host_task(call, flavour);                                                           \
    }                                                                                              \
    static int stream_task_##name(const stf_host_call *call) {                                     \
        return stream_task(call, flavour, false);                                                  \
    }                                                                                              \
    static int stream_task_on_host_##name(const stf_host_call *call) {                             \
        return stream_task(call, flavour, true);                                                   \
    }

FLAVOUR(a, 0)
FLAVOUR(b, 1)

const stf_host_function host_tasks[2] = {host_task_a, host_task_b};
const stf_host_function stream_tasks[2] = {stream_task_a, stream_task_b};
const stf_host_function stream_tasks_on_host[2] = {stream_task_on_host_a, stream_task_on_host_b};
