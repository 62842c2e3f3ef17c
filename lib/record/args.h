/* A task's arguments: checking them, and appending their words and values.
 *
 * Most arguments of a warm loop are a small value, or a datum that the epoch has already used in
 * the same way. stfi_add_args takes those inline. At the first that is anything else, or an error,
 * it hands over to stfi_add_rest, which knows all the rules. */
#ifndef STF_LIB_RECORD_ARGS_H
#define STF_LIB_RECORD_ARGS_H

#include "lib/data/rules.h"
#include "lib/record/recorder.h"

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
 * one in a block, which may not run. */
STFI_INLINE void stfi_note_use(const struct stfi_epoch *epoch, struct stfi_datum *whole,
                               enum stfi_kind kind, unsigned mode, bool partly) {
    if (whole->use.first_task == epoch->task_count)
        whole->use.first_needs |= stfi_needs(mode, partly || epoch->open_blocks != 0);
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

#endif
