/* What every kind of task has in common: appending its words, values and origin. */
#ifndef STF_LIB_RECORD_TASK_H
#define STF_LIB_RECORD_TASK_H

#include "lib/record/args.h"

/* For a kernel or a host call: room for its struct stfi_call, to be filled before the task is
 * appended. NULL, with the error set, when out of memory. */
static inline struct stfi_call *stfi_record_call(struct stfi_recorder *recorder) {
    struct stfi_call *call = stfi_buffer_extend(&recorder->epoch.values, sizeof *call);
    if (!call)
        (void)stfi_fail_host_memory(recorder->error, "recording");
    return call;
}

stf_status stfi_record_task(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            const stf_arg *args, size_t arg_count);

/* Applies the label and the stream that the caller has set for this task. */
stf_status stfi_add_extras(struct stfi_recorder *recorder, uint32_t *header,
                           struct stfi_origin *origin);

/* For a task that is too large by itself, or for what is left of its epoch. */
__attribute__((cold)) stf_status stfi_refuse_task_size(struct stfi_error *error, size_t arg_count);

/* stfi_record_task itself. Kernels take it inline, where their draft can stay in registers. */
STFI_INLINE stf_status stfi_record_task_inline(struct stfi_recorder *recorder,
                                               const struct stfi_draft *draft, const stf_arg *args,
                                               size_t arg_count) {
    struct stfi_epoch *epoch = &recorder->epoch;
    if (STFI_UNLIKELY(!args && arg_count != 0))
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the arguments are NULL");

    const struct stfi_attributes attributes = draft->attributes;
    const bool has_attributes =
        attributes.cluster[0] | attributes.cooperative | attributes.priority | attributes.awaits;
    const size_t head_words =
        1 + (has_attributes ? STFI_ATTRIBUTE_WORDS : 0) + (draft->loop ? STFI_LOOP_WORDS : 0);
    if (STFI_UNLIKELY(arg_count > STFI_MAX_ARGS ||
                      stfi_epoch_tasks(epoch).word_count + head_words + arg_count >
                          STFI_MAX_TASK_WORDS))
        return stfi_refuse_task_size(recorder->error, arg_count);
    uint32_t *words = stfi_buffer_extend(&epoch->key, (head_words + arg_count) * sizeof *words);
    struct stfi_origin *origin = stfi_buffer_extend(&epoch->origins, sizeof *origin);
    if (STFI_UNLIKELY(!words || !origin))
        return stfi_fail_host_memory(recorder->error, "recording");
    *origin = (struct stfi_origin){draft->site->name, draft->site->file, draft->site->line, 0};
    words[0] = draft->kind | (draft->empty ? STFI_HEADER_EMPTY : 0) |
               (has_attributes ? STFI_HEADER_ATTRIBUTES : 0) |
               (draft->loop ? STFI_HEADER_LOOP : 0) |
               (uint32_t)arg_count << STFI_HEADER_COUNT_SHIFT;
    if (has_attributes)
        memcpy(words + 1, &attributes, sizeof attributes);
    if (draft->loop) {
        memcpy(words + head_words - STFI_LOOP_WORDS, draft->loop, sizeof *draft->loop);
        epoch->has_loops = true;
    }

    stf_status status = stfi_add_args(recorder, draft, args, arg_count, words + head_words);
    if (STFI_UNLIKELY(recorder->next_is_placed || recorder->next_label.size != 0) &&
        status == STF_OK)
        status = stfi_add_extras(recorder, words, origin);
    epoch->task_count += status == STF_OK;
    return status;
}

/* For the message about a task that has no host version. */
struct stfi_host_reason {
    char text[400];
};
__attribute__((cold)) struct stfi_host_reason
stfi_why_on_host(const struct stfi_recorder *recorder);

/* Appends a host call or a stream task. */
stf_status stfi_record_function(struct stfi_recorder *recorder, enum stfi_kind kind,
                                stf_host_function function, const stf_site *site,
                                const stf_arg *args, size_t arg_count);

#endif
