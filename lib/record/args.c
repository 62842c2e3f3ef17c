#include "lib/record/task.h"

#include "lib/base/size.h"
#include "lib/record/recorder.h"

static stf_status enrol(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                        struct stfi_datum *datum) {
    if (datum->use.number != 0 ||
        stfi_enrol(&recorder->epoch, datum, stfi_table_slot(recorder->table, datum), draft->kind))
        return STF_OK;
    return stfi_fail_host_memory(recorder->error, "recording");
}

/* Only the task that first uses a datum in the epoch can read it unwritten: after that one, it has
 * either been written or been found readable. A recording's reads are checked when it is launched.
 */
static stf_status use_whole(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                            struct stfi_datum *whole, unsigned mode, bool partly) {
    const bool first =
        whole->use.number == 0 || whole->use.first_task == recorder->epoch.task_count;
    stf_status status = stfi_check_available(whole, mode, recorder->error);
    if (status == STF_OK && first && !recorder->keeping)
        status = stfi_check_written(
            whole, stfi_needs(mode, partly || draft->empty || recorder->epoch.open_regions != 0),
            recorder->error);
    if (status == STF_OK)
        status = enrol(recorder, draft, whole);
    if (status != STF_OK)
        return status;
    stfi_note_use(&recorder->epoch, whole, draft->kind, mode, partly || draft->empty);
    if (whole->memory == STFI_MEMORY_TOKEN)
        whole->use.ways |= STFI_WAY_TOKEN;
    return STF_OK;
}

static stf_status use_tile(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                           struct stfi_datum *tile, unsigned mode, bool partly) {
    struct stfi_datum *data = recorder->table->data;
    recorder->epoch.has_tiles = true;
    stf_status status = use_whole(recorder, draft, &data[tile->family.whole], mode,
                                  partly || !data[tile->family.parent].family.overwrites);
    if (status == STF_OK)
        status = enrol(recorder, draft, &data[tile->family.parent]);
    if (status == STF_OK)
        status = enrol(recorder, draft, tile);
    if (status == STF_OK)
        tile->use.ways |= STFI_WAY(stfi_kind_user(draft->kind), mode);
    return status;
}

/* Sets the argument's word, and its size as a parameter: 0 for a token. */
static stf_status add_access(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                             const stf_arg *arg, size_t position, uint32_t *word, size_t *size) {
    struct stfi_datum *datum = stfi_table_find(recorder->table, arg->as.data);
    if (!datum) {
        stfi_table_explain(recorder->table, arg->as.data, recorder->error);
        return STF_ERROR_INVALID_HANDLE;
    }
    if (arg->place != 0 && stfi_place_arg(recorder, draft->kind, arg, position) != STF_OK)
        return recorder->error->status;
    const bool partly = arg->reserved != 0;
    const stf_status status = datum->memory == STFI_MEMORY_TILE
                                  ? use_tile(recorder, draft, datum, arg->kind, partly)
                                  : use_whole(recorder, draft, datum, arg->kind, partly);
    *word = stfi_arg_word(arg->kind | (partly ? STFI_READS : 0), datum->use.number - 1);
    *size = datum->memory == STFI_MEMORY_TOKEN ? 0 : sizeof(void *);
    return status;
}

stf_status stfi_add_workspace(struct stfi_recorder *recorder, size_t size, const char *name,
                              struct stfi_datum **datum) {
    if (size > STFI_MAX_BYTES)
        return stfi_fail(recorder->error, STF_ERROR_TOO_LARGE,
                         "its size overflows: the limit is 2^60 bytes");
    *datum = stfi_table_add(recorder->table);
    if (!*datum)
        return stfi_fail_host_memory(recorder->error, "recording");
    (*datum)->memory = STFI_MEMORY_OWNED;
    (*datum)->unified = recorder->backend->unified;
    (*datum)->layout = (struct stfi_layout){.rank = 1,
                                            .packed = true,
                                            .span = size,
                                            .element_size = 1,
                                            .extent = {size, 1, 1, 1},
                                            .stride = {1, size, size, size}};
    (*datum)->site.name = name;
    (*datum)->unlisted = true;
    return STF_OK;
}

/* Scratch is a datum that this task writes and that is destroyed at once. */
static stf_status add_scratch(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                              const stf_arg *arg, uint32_t *word) {
    struct stfi_datum *datum = NULL;
    stf_status status = stfi_add_workspace(recorder, arg->as.value.size, "scratch", &datum);
    if (status != STF_OK)
        return status;
    status = use_whole(recorder, draft, datum, STFI_WRITES, false);
    if (status != STF_OK) {
        stfi_table_abandon(recorder->table, datum);
        return status;
    }
    stfi_table_end_handle(datum);
    *word = stfi_arg_word(STFI_WRITES, datum->use.number - 1);
    return STF_OK;
}

static stf_status add_value(struct stfi_recorder *recorder, const stf_arg *arg, uint32_t *word) {
    const stf_status status = stfi_check_value(arg, recorder->error);
    if (status != STF_OK)
        return status;
    const void *bytes = stfi_value_bytes(arg);
    const size_t size = stfi_value_size(arg);
    unsigned char *copy = stfi_buffer_extend(&recorder->epoch.values, stfi_padded(size));
    if (!copy)
        return stfi_fail_host_memory(recorder->error, "recording");

    memset(copy + stfi_padded(size) - 8, 0, 8);
    memcpy(copy, bytes, size);
    *word = stfi_arg_word(0, size);
    return STF_OK;
}

static stf_status match_param(struct stfi_error *error, const struct stfi_expected *expected,
                              uint32_t param, bool is_value, size_t size) {
    if (param >= expected->count)
        return STF_OK; /* the count is compared at the end, when the message can give it */
    if (expected->sizes && size != expected->sizes[param])
        return stfi_fail(error, STF_ERROR_SIGNATURE,
                         "it is %s of %zu bytes, but the kernel's parameter %u has %u",
                         is_value ? "a value" : "data, a pointer", size, param + 1,
                         expected->sizes[param]);
    if (!is_value && param < 64 && expected->non_pointers >> param & 1)
        return stfi_fail(error, STF_ERROR_SIGNATURE,
                         "it is data, but the kernel's parameter %u is not a pointer", param + 1);
    return STF_OK;
}

/* The short way for a task with no parameters to match; 0 if the argument is not a plain one. */
static inline uint32_t plain_word(struct stfi_recorder *recorder, const struct stfi_draft *draft,
                                  const stf_arg *arg) {
    return stfi_is_plain_access(arg)
               ? stfi_plain_access(recorder, draft, arg)
               : stfi_plain_value(&recorder->epoch.values, arg, stfi_value_size(arg));
}

static bool is_well_formed(const struct stfi_recorder *recorder, const stf_arg *arg) {
    return stfi_is_access(arg) || stfi_is_value(arg) || stfi_arg_head(arg) == STF_ARG_SCRATCH ||
           (recorder->takes_partly_out && arg->kind == STF_ARG_OUT);
}

stf_status stfi_add_rest(struct stfi_recorder *recorder, struct stfi_draft draft,
                         const stf_arg *args, size_t first, size_t count, uint32_t *words) {
    const struct stfi_expected expected = draft.expected;
    uint32_t param_count = (uint32_t)first;
    for (size_t i = first; i < count; i++) {
        const stf_arg *arg = &args[i];
        words[i] = expected.count == STFI_UNKNOWN_COUNT ? plain_word(recorder, &draft, arg) : 0;
        if (words[i] != 0)
            continue;
        const bool is_value = arg->kind == STF_ARG_VALUE;
        size_t size = is_value ? stfi_value_size(arg) : sizeof(void *);
        stf_status status = STF_OK;
        if (!is_well_formed(recorder, arg))
            status = stfi_fail(
                recorder->error, STF_ERROR_INVALID_ARGUMENT,
                "it was not made by stf_in, stf_out, stf_inout, stf_value or stf_scratch");
        else if (is_value)
            status = add_value(recorder, arg, &words[i]);
        else if (arg->kind == STF_ARG_SCRATCH)
            status = add_scratch(recorder, &draft, arg, &words[i]);
        else
            status = add_access(recorder, &draft, arg, i, &words[i], &size);
        if (status == STF_OK && size != 0)
            status = match_param(recorder->error, &expected, param_count++, is_value, size);
        if (status != STF_OK) {
            stfi_error_prefix(recorder->error, "argument %zu", i + 1);
            return status;
        }
    }
    if (param_count != expected.count && expected.count != STFI_UNKNOWN_COUNT)
        return stfi_fail(recorder->error, STF_ERROR_SIGNATURE,
                         "the kernel has %u parameters, but is given %u arguments, tokens aside",
                         expected.count, param_count);
    return STF_OK;
}
