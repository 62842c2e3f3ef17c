#include "lib/record/task.h"

#include <string.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

struct stfi_name stfi_recorder_task_name(const struct stfi_recorder *recorder, stf_site site) {
    if (recorder->next_label.size != 0)
        site.name = recorder->next_label.bytes;
    return stfi_name("task", (size_t)recorder->epoch.task_count + 1, site);
}

void stfi_recorder_free(struct stfi_recorder *recorder) {
    stfi_epoch_free(&recorder->epoch);
    stfi_signatures_clear(&recorder->signatures);
    stfi_buffer_free(&recorder->next_label);
}

/* The rules that need checking only in the task that first uses the datum in this epoch: after it,
 * the datum has either been written or been found readable. */
static stf_status use_first(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            struct stfi_datum *datum, unsigned mode) {
    struct stfi_epoch *epoch = &recorder->epoch;
    if (datum->acquired)
        return stfi_fail(recorder->error, STF_ERROR_ACQUIRED, "%s is acquired; release it first",
                         stfi_datum_name(datum).text);
    if ((mode & STFI_READS) && datum->valid == 0 && datum->layout.span != 0)
        return stfi_fail(recorder->error, STF_ERROR_NEVER_WRITTEN,
                         "%s is read but was never written", stfi_datum_name(datum).text);
    if (datum->use == 0) {
        uint32_t *slot = stfi_buffer_extend(&epoch->used, sizeof *slot);
        if (!slot)
            return stfi_fail_host_memory(recorder->error, "recording");
        *slot = stfi_table_slot(recorder->table, datum);
        datum->use = stfi_epoch_datum_count(epoch);
        datum->first_task = epoch->task_count;
        datum->first_place = (uint8_t)stfi_kind_place(draft->kind);
        datum->places = 0;
        datum->needs_contents = draft->empty;
    }
    datum->needs_contents |= (mode & STFI_READS) != 0;
    return STF_OK;
}

/* Sets the argument's word, and its size as a parameter: 0 for a token. */
static inline stf_status add_access(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                                    const stf_arg *arg, uint32_t *word, size_t *size) {
    struct stfi_datum *datum = stfi_table_find(recorder->table, arg->as.data);
    if (UNLIKELY(!datum)) {
        stfi_table_explain(recorder->table, arg->as.data, recorder->error);
        return STF_ERROR_INVALID_HANDLE;
    }
    if (UNLIKELY(datum->read_only) && (arg->kind & STFI_WRITES))
        return stfi_fail(recorder->error, STF_ERROR_READ_ONLY, "%s is written but is read-only",
                         stfi_datum_name(datum).text);
    if (datum->use == 0 || datum->first_task == recorder->epoch.task_count) {
        const stf_status status = use_first(recorder, draft, datum, arg->kind);
        if (status != STF_OK)
            return status;
    }
    datum->places |= STFI_AT(stfi_kind_place(draft->kind));
    *word = stfi_arg_word(arg->kind, datum->use - 1);
    *size = datum->memory == STFI_MEMORY_TOKEN ? 0 : sizeof(void *);
    return STF_OK;
}

static inline stf_status add_value(struct stfi_recorder *recorder, const stf_arg *arg,
                                   uint32_t *word) {
    const void *bytes = arg->as.value.bytes;
    const size_t size = arg->as.value.size;
    if (UNLIKELY(!bytes || size == 0))
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the value has no bytes");
    if (UNLIKELY(size > STFI_MAX_VALUE_BYTES))
        return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE,
                         "the value has %zu bytes, and must be under 1 GiB", size);
    unsigned char *copy = stfi_buffer_extend(&recorder->epoch.values, stfi_padded(size));
    if (UNLIKELY(!copy))
        return stfi_fail_host_memory(recorder->error, "recording");

    /* Copies of a fixed size compile to one move. */
    memset(copy + stfi_padded(size) - 8, 0, 8);
    if (size == 4)
        memcpy(copy, bytes, 4);
    else if (size == 8)
        memcpy(copy, bytes, 8);
    else
        memcpy(copy, bytes, size);
    *word = stfi_arg_word(0, size);
    return STF_OK;
}

static inline stf_status match_param(struct stfi_error *error, const struct stfi_expected *expected,
                                     uint32_t param, bool is_value, size_t size) {
    if (UNLIKELY(param >= expected->count))
        return STF_OK; /* the count is compared at the end, when the message can give it */
    if (expected->sizes && UNLIKELY(size != expected->sizes[param]))
        return stfi_fail(error, STF_ERROR_SIGNATURE,
                         "it is %s of %zu bytes, but the kernel's parameter %u has %u",
                         is_value ? "a value" : "data, a pointer", size, param + 1,
                         expected->sizes[param]);
    if (!is_value && param < 64 && UNLIKELY(expected->non_pointers >> param & 1))
        return stfi_fail(error, STF_ERROR_SIGNATURE,
                         "it is data, but the kernel's parameter %u is not a pointer", param + 1);
    return STF_OK;
}

static stf_status add_args(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                           const stf_arg *args, size_t arg_count, uint32_t *words) {
    const struct stfi_expected expected = draft->expected;
    uint32_t param_count = 0;
    for (size_t i = 0; i < arg_count; i++) {
        const stf_arg *arg = &args[i];
        const bool is_value = arg->kind == STF_ARG_VALUE;
        size_t size = is_value ? arg->as.value.size : 0;
        stf_status status = STF_OK;
        if (UNLIKELY(arg->kind < STF_ARG_IN || arg->kind > STF_ARG_VALUE || arg->reserved != 0))
            status = stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT,
                               "it was not made by stf_in, stf_out, stf_inout or stf_value");
        else if (is_value)
            status = add_value(recorder, arg, &words[i]);
        else
            status = add_access(recorder, draft, arg, &words[i], &size);
        if (status == STF_OK && size != 0)
            status = match_param(recorder->error, &expected, param_count++, is_value, size);
        if (UNLIKELY(status != STF_OK)) {
            stfi_error_prefix(recorder->error, "argument %zu", i + 1);
            return status;
        }
    }
    if (UNLIKELY(param_count != expected.count) && expected.count != STFI_UNKNOWN_COUNT)
        return stfi_fail(recorder->error, STF_ERROR_SIGNATURE,
                         "the kernel has %u parameters, but is given %u arguments, tokens aside",
                         expected.count, param_count);
    return STF_OK;
}

static stf_status add_origin(struct stfi_recorder *recorder, const stf_site *site) {
    struct stfi_epoch *epoch = &recorder->epoch;
    struct stfi_origin *origin = stfi_buffer_extend(&epoch->origins, sizeof *origin);
    if (UNLIKELY(!origin))
        return stfi_fail_host_memory(recorder->error, "recording");
    *origin = (struct stfi_origin){site->name, site->file, site->line, 0};

    struct stfi_buffer *label = &recorder->next_label;
    if (label->size != 0) {
        origin->label = (uint32_t)epoch->labels.size + 1;
        char *copy = epoch->labels.size < UINT32_MAX
                         ? stfi_buffer_extend(&epoch->labels, label->size)
                         : NULL;
        if (!copy)
            return stfi_fail_host_memory(recorder->error, "its label");
        memcpy(copy, label->bytes, label->size);
        label->size = 0;
    }
    return STF_OK;
}

stf_status stfi_record_task(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            const stf_arg *args, size_t arg_count) {
    static const struct stfi_attributes plain = {0};
    struct stfi_epoch *epoch = &recorder->epoch;
    if (UNLIKELY(!args && arg_count != 0))
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the arguments are NULL");
    if (UNLIKELY(arg_count > STFI_MAX_ARGS ||
                 epoch->key.size / sizeof(uint32_t) + arg_count > STFI_MAX_KEY_WORDS))
        return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE,
                         "a task must have under 2^24 arguments, and an epoch under 2^29 tasks "
                         "and arguments together");

    const bool has_attributes = memcmp(&draft->attributes, &plain, sizeof plain) != 0;
    const size_t head_words = has_attributes ? 1 + STFI_ATTRIBUTE_WORDS : 1;
    uint32_t *words = stfi_buffer_extend(&epoch->key, (head_words + arg_count) * sizeof *words);
    if (UNLIKELY(!words))
        return stfi_fail_host_memory(recorder->error, "recording");
    words[0] = draft->kind | (draft->empty ? STFI_HEADER_EMPTY : 0) |
               (has_attributes ? STFI_HEADER_ATTRIBUTES : 0) |
               (uint32_t)arg_count << STFI_HEADER_COUNT_SHIFT;
    if (has_attributes)
        memcpy(words + 1, &draft->attributes, sizeof draft->attributes);

    stf_status status = add_args(recorder, draft, args, arg_count, words + head_words);
    if (status == STF_OK)
        status = add_origin(recorder, draft->site);
    epoch->task_count += status == STF_OK;
    return status;
}

stf_status stfi_record_host_call(struct stfi_recorder *recorder, stf_host_function function,
                                 const stf_site *site, const stf_arg *args, size_t arg_count) {
    struct stfi_call *call = stfi_record_call(recorder);
    if (!call)
        return STF_ERROR_OUT_OF_MEMORY;
    *call = (struct stfi_call){.function.host = function};
    const struct stfi_draft draft = {
        .kind = STFI_HOST_CALL, .expected = STFI_ANY_PARAMS, .site = site};
    return stfi_record_task(recorder, &draft, args, arg_count);
}

stf_status stfi_record_host(struct stfi_recorder *recorder, const stf_host_params *params,
                            const stf_arg *args, size_t arg_count) {
    if (!params->function)
        return stfi_fail(recorder->error, STF_ERROR_INVALID_ARGUMENT, "the function is NULL");
    return stfi_record_host_call(recorder, params->function, &params->site, args, arg_count);
}
