/* What every kind of task has in common: appending its words, values and origin. */
#ifndef STF_LIB_RECORD_TASK_H
#define STF_LIB_RECORD_TASK_H

#include "lib/data/datum.h"
#include "lib/ir/encoding.h"
#include "lib/record/recorder.h"

/* A task's arguments: checking them, and appending their words and values.
 *
 * Most arguments of a warm loop are a small value, or a datum that the epoch has already used in
 * the same way. stfi_add_args takes those inline. At the first that is anything else, or an error,
 * it hands over to stfi_add_rest, which knows all the rules. */

#define STFI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define STFI_INLINE static inline __attribute__((always_inline))

/* The parameters that a task's arguments must match. */
struct stfi_expected {
    uint32_t count;        /* or STFI_UNKNOWN_COUNT */
    const uint32_t *sizes; /* or NULL */
    uint64_t non_pointers; /* a bit for each of the first parameters */
};

#define STFI_ANY_PARAMS ((struct stfi_expected){.count = STFI_UNKNOWN_COUNT})

struct stfi_draft {
    enum stfi_kind kind;
    bool empty;
    struct stfi_attributes attributes;
    const struct stfi_loop_traits *loop; /* or NULL */
    struct stfi_expected expected;
    const stf_site *site;
};

static inline enum stfi_user stfi_kind_user(enum stfi_kind kind) {
    if (kind == STFI_KERNEL)
        return STFI_USER_KERNEL;
    return kind == STFI_HOST_CALL ? STFI_USER_HOST : STFI_USER_DEVICE;
}

static inline stf_status stfi_check_value(const stf_arg *value, struct stfi_error *error) {
    const size_t size = stfi_value_size(value);
    if (!stfi_value_bytes(value) || size == 0)
        return stfi_fail(error, STF_ERROR_INVALID_ARGUMENT, "the value has no bytes");
    if (size > STFI_MAX_VALUE_BYTES)
        return stfi_fail(error, STF_ERROR_TOO_LARGE,
                         "the value has %zu bytes, and must be under 1 GiB", size);
    return STF_OK;
}

/* Appends the arguments from `first` on. Those before it have each taken a parameter. */
stf_status stfi_add_rest(struct stfi_recorder *recorder, struct stfi_draft draft,
                         const stf_arg *args, size_t first, size_t count, uint32_t *words);

/* A new datum of `size` bytes, of the library's own. It may move the table's other data. */
stf_status stfi_add_workspace(struct stfi_recorder *recorder, size_t size, const char *name,
                              struct stfi_datum **datum);

/* Gives an unused datum its number in the epoch. Returns false when out of memory. */
STFI_INLINE bool stfi_enrol(struct stfi_epoch *epoch, struct stfi_datum *datum, uint32_t slot,
                            enum stfi_kind kind) {
    uint32_t *used = stfi_buffer_extend(&epoch->used, sizeof *used);
    if (!used)
        return false;
    *used = slot;
    datum->use.number = stfi_epoch_datum_count(epoch);
    datum->use.first_task = epoch->task_count;
    datum->use.first_place = (uint8_t)stfi_kind_place(kind);
    return true;
}

/* Notes a use that has been checked. `partly` says that a write does not cover the datum; nor does
 * one in a region, which may not run. */
STFI_INLINE void stfi_note_use(const struct stfi_epoch *epoch, struct stfi_datum *whole,
                               enum stfi_kind kind, unsigned mode, bool partly) {
    if (whole->use.first_task == epoch->task_count)
        whole->use.first_needs |= stfi_needs(mode, partly || epoch->open_regions != 0);
    whole->use.ways |= STFI_WAY(stfi_kind_user(kind), mode);
}

/* These two return the argument's word, or 0 if it is not a plain one. */

STFI_INLINE uint32_t stfi_plain_value(struct stfi_buffer *values, const stf_arg *arg, size_t size) {
    const void *bytes = arg->as.held;
    if (STFI_UNLIKELY(stfi_arg_head(arg) != (STF_ARG_VALUE | size << 8))) {
        if (stfi_arg_head(arg) != STF_ARG_VALUE || arg->as.value.size != size ||
            !arg->as.value.bytes)
            return 0;
        bytes = arg->as.value.bytes;
    }
    if (size != 4 && size != 8)
        return 0;
    void *copy = stfi_buffer_extend(values, 8);
    if (!copy)
        return 0;
    uint32_t half = 0;
    uint64_t whole = 0;
    if (size == 4)
        memcpy(&half, bytes, 4);
    else
        memcpy(&whole, bytes, 8);
    *(uint64_t *)copy = whole | half; /* CUDA's hosts are little-endian */
    return stfi_arg_word(0, size);
}

STFI_INLINE uint32_t stfi_plain_access(struct stfi_recorder *recorder,
                                       const struct stfi_draft *draft, const stf_arg *arg) {
    const unsigned mode = arg->kind;
    struct stfi_datum *datum = stfi_table_find(recorder->table, arg->as.data);
    if (!datum)
        return 0;
    const unsigned way = STFI_WAY(stfi_kind_user(draft->kind), mode);
    if ((datum->use.ways & (way | STFI_WAY_TOKEN)) != way) {
        if (datum->memory < STFI_MEMORY_OWNED || !stfi_is_plainly_usable(datum, mode))
            return 0;
        if (datum->use.number == 0 &&
            !stfi_enrol(&recorder->epoch, datum, (uint32_t)arg->as.data.id_, draft->kind))
            return 0;
        stfi_note_use(&recorder->epoch, datum, draft->kind, mode, draft->empty);
    }
    return stfi_arg_word(mode, datum->use.number - 1);
}

STFI_INLINE stf_status stfi_add_args(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                                     const stf_arg *args, size_t count, uint32_t *words) {
    const uint32_t *sizes = draft->expected.sizes;
    if (!sizes || count != draft->expected.count)
        return stfi_add_rest(recorder, *draft, args, 0, count, words);
    uint64_t non_pointers = draft->expected.non_pointers;
    for (size_t i = 0; i < count; i++, non_pointers >>= 1) {
        const stf_arg *arg = &args[i];
        uint32_t word = 0;
        if (stfi_is_plain_access(arg) && sizes[i] == sizeof(void *) && !(non_pointers & 1))
            word = stfi_plain_access(recorder, draft, arg);
        else
            word = stfi_plain_value(&recorder->epoch.values, arg, sizes[i]);
        if (STFI_UNLIKELY(word == 0))
            return stfi_add_rest(recorder, *draft, args, i, count, words);
        words[i] = word;
    }
    return STF_OK;
}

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
