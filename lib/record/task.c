#include "lib/record/task.h"

#include "lib/data/rules.h"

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

/* Gives the datum its number in the epoch. */
static stf_status enrol(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                        struct stfi_datum *datum) {
    struct stfi_epoch *epoch = &recorder->epoch;
    if (datum->use.number != 0)
        return STF_OK;
    uint32_t *slot = stfi_buffer_extend(&epoch->used, sizeof *slot);
    if (!slot)
        return stfi_fail_host_memory(recorder->error, "recording");
    *slot = stfi_table_slot(recorder->table, datum);
    datum->use = (struct stfi_use){
        .number = stfi_epoch_datum_count(epoch),
        .first_task = epoch->task_count,
        .first_place = (uint8_t)stfi_kind_place(draft->kind),
    };
    return STF_OK;
}

/* The rules that need checking only in the task that first uses the datum in this epoch: after it,
 * the datum has either been written or been found readable. A recording's reads are checked when it
 * is launched. */
static stf_status use_first(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            struct stfi_datum *whole, unsigned mode, bool partly) {
    const bool reads = mode & STFI_READS;
    stf_status status = stfi_check_available(whole, mode, recorder->error);
    if (status == STF_OK && reads && !recorder->keeping)
        status = stfi_check_written(whole, recorder->error);
    if (status == STF_OK)
        status = enrol(recorder, draft, whole);
    whole->use.reads_first |= reads;
    whole->use.needs_contents |= reads || partly || draft->empty;
    return status;
}

static inline stf_status use_whole(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                                   struct stfi_datum *whole, unsigned mode, bool partly) {
    stf_status status = STF_OK;
    if (whole->use.number == 0 || whole->use.first_task == recorder->epoch.task_count)
        status = use_first(recorder, draft, whole, mode, partly);
    else if ((mode & STFI_WRITES) && UNLIKELY(stfi_datum_is_unwritable(whole)))
        status = stfi_check_available(whole, mode, recorder->error);
    whole->use.places |= STFI_AT(stfi_kind_place(draft->kind));
    whole->use.modes |= mode;
    return status;
}

static stf_status use_tile(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                           struct stfi_datum *tile, unsigned mode) {
    struct stfi_datum *data = recorder->table->data;
    recorder->epoch.has_tiles = true;
    stf_status status = use_whole(recorder, draft, &data[tile->whole], mode, true);
    if (status == STF_OK)
        status = enrol(recorder, draft, &data[tile->parent]);
    return status == STF_OK ? enrol(recorder, draft, tile) : status;
}

/* Sets the argument's word, and its size as a parameter: 0 for a token. */
static inline stf_status add_access(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                                    const stf_arg *arg, uint32_t *word, size_t *size) {
    struct stfi_datum *datum = stfi_table_find(recorder->table, arg->as.data);
    if (UNLIKELY(!datum)) {
        stfi_table_explain(recorder->table, arg->as.data, recorder->error);
        return STF_ERROR_INVALID_HANDLE;
    }
    const stf_status status = datum->memory == STFI_MEMORY_TILE
                                  ? use_tile(recorder, draft, datum, arg->kind)
                                  : use_whole(recorder, draft, datum, arg->kind, false);
    *word = stfi_arg_word(arg->kind, datum->use.number - 1);
    *size = datum->memory == STFI_MEMORY_TOKEN ? 0 : sizeof(void *);
    return status;
}

/* Scratch is a datum that this task writes and that is destroyed at once. */
static stf_status add_scratch(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                              const stf_arg *arg, uint32_t *word) {
    struct stfi_datum *datum = stfi_table_add(recorder->table);
    if (!datum)
        return stfi_fail_host_memory(recorder->error, "recording");
    datum->memory = STFI_MEMORY_OWNED;
    datum->unified = recorder->backend->unified;
    datum->site.name = "scratch";
    const stf_shape shape = stf_shape_1d(arg->as.value.size, 1);
    stf_status status = stfi_layout_make(&shape, &datum->layout, recorder->error);
    if (status == STF_OK)
        status = use_whole(recorder, draft, datum, STFI_WRITES, false);
    if (status != STF_OK) {
        stfi_table_abandon(recorder->table, datum);
        return status;
    }
    stfi_table_end_handle(datum);
    *word = stfi_arg_word(STFI_WRITES, datum->use.number - 1);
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
        size_t size = is_value ? arg->as.value.size : sizeof(void *);
        stf_status status = STF_OK;
        if (UNLIKELY(arg->kind < STF_ARG_IN || arg->kind > STF_ARG_SCRATCH || arg->reserved != 0))
            status = stfi_fail(
                recorder->error, STF_ERROR_INVALID_ARGUMENT,
                "it was not made by stf_in, stf_out, stf_inout, stf_value or stf_scratch");
        else if (is_value)
            status = add_value(recorder, arg, &words[i]);
        else if (UNLIKELY(arg->kind == STF_ARG_SCRATCH))
            status = add_scratch(recorder, draft, arg, &words[i]);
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

static stf_status add_stream(struct stfi_recorder *recorder) {
    struct CUstream_st **stream = stfi_buffer_extend(&recorder->epoch.values, sizeof *stream);
    if (!stream)
        return stfi_fail_host_memory(recorder->error, "recording");
    *stream = recorder->next_stream;
    recorder->next_is_placed = false;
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
                         "a task must have under 2^24 arguments, and an epoch under 2^28 tasks "
                         "and arguments together");

    const bool has_attributes = memcmp(&draft->attributes, &plain, sizeof plain) != 0;
    const size_t head_words = has_attributes ? 1 + STFI_ATTRIBUTE_WORDS : 1;
    uint32_t *words = stfi_buffer_extend(&epoch->key, (head_words + arg_count) * sizeof *words);
    if (UNLIKELY(!words))
        return stfi_fail_host_memory(recorder->error, "recording");
    words[0] = draft->kind | (draft->empty ? STFI_HEADER_EMPTY : 0) |
               (has_attributes ? STFI_HEADER_ATTRIBUTES : 0) |
               (recorder->next_is_placed ? STFI_HEADER_PLACED : 0) |
               (uint32_t)arg_count << STFI_HEADER_COUNT_SHIFT;
    if (has_attributes)
        memcpy(words + 1, &draft->attributes, sizeof draft->attributes);

    stf_status status = add_args(recorder, draft, args, arg_count, words + head_words);
    if (status == STF_OK && UNLIKELY(recorder->next_is_placed))
        status = add_stream(recorder);
    if (status == STF_OK)
        status = add_origin(recorder, draft->site);
    epoch->task_count += status == STF_OK;
    return status;
}
