/* Sealing: the part of the key, and the values, that come from the epoch's data. */
#include "lib/base/size_class.h"
#include "lib/record/epoch.h"

/* An epoch keeps wrapped device memory current, wherever its tasks run. */
static unsigned touched_places(const struct stfi_datum *datum) {
    return stfi_use_places(datum->use) |
           (datum->memory == STFI_MEMORY_DEVICE ? STFI_AT(STFI_DEVICE) : 0);
}

/* The valid copies that can make a difference to the epoch. Leaving the others out of the key lets
 * a loop hit from its second epoch on, and after the caller has read a result. */
static unsigned useful_copies(const struct stfi_datum *datum) {
    const unsigned valid = datum->valid & STFI_AT_BOTH;
    if (!(datum->use.first_needs & STFI_NEEDS_CONTENTS) || datum->unified)
        return 0;
    return valid & touched_places(datum) ? valid & touched_places(datum) : valid;
}

static uint32_t entry_state(const struct stfi_datum *datum) {
    if (datum->layout.span == 0)
        return STFI_STATE_EMPTY | (datum->memory == STFI_MEMORY_TOKEN ? STFI_STATE_TOKEN : 0);

    uint32_t state = useful_copies(datum) | (datum->unified ? STFI_STATE_UNIFIED : 0);
    const uint32_t gaps = datum->layout.has_gaps ? STFI_STATE_GAPS : 0;
    if (datum->memory == STFI_MEMORY_TILE)
        state = STFI_STATE_TILE | gaps;
    else if (datum->memory == STFI_MEMORY_PINNED)
        state |= STFI_STATE_USERS_HOST | gaps;
    else if (datum->memory == STFI_MEMORY_DEVICE)
        state |= STFI_STATE_USERS_DEVICE | gaps;
    else if (stfi_datum_is_temporary(datum))
        state |= stfi_size_class(datum->layout.span) << STFI_STATE_CAPACITY_SHIFT;
    return state;
}

static uint32_t parent_number(const struct stfi_table *table, const struct stfi_datum *datum) {
    const bool has_parent = datum->memory == STFI_MEMORY_TILE || datum->memory == STFI_MEMORY_SPLIT;
    return has_parent ? table->data[datum->parent].use.number - 1 : 0;
}

/* Copies that the epoch cannot touch are left out, so that they do not look like a change. */
static struct stfi_binding bind(const struct stfi_datum *datum, uint32_t state) {
    unsigned places = state & STFI_STATE_UNIFIED
                          ? STFI_AT_BOTH
                          : touched_places(datum) | (state & STFI_STATE_VALID);
    if (stfi_state_size_class(state) != 0) /* it may still have a copy from an earlier life */
        places &= state & STFI_STATE_UNIFIED ? 0 : STFI_AT(STFI_HOST);
    return (struct stfi_binding){
        .copies[STFI_HOST] = places & STFI_AT(STFI_HOST) ? datum->copies[STFI_HOST] : NULL,
        .copies[STFI_DEVICE] = places & STFI_AT(STFI_DEVICE) ? datum->copies[STFI_DEVICE] : NULL,
        .span = datum->layout.span,
    };
}

/* A tile, or a datum that something besides a kernel touches: another task, or a fetch. The host
 * back end runs kernels as host calls. */
static bool needs_region(const struct stfi_datum *datum, uint32_t state, bool kernels_take_views) {
    return kernels_take_views || (datum->use.ways & ~(STFI_WAYS_KERNEL | STFI_WAY_TOKEN)) ||
           (state & (STFI_STATE_TILE | STFI_AT(STFI_HOST)));
}

static stf_status fail_for_memory(const struct stfi_epoch *epoch, struct stfi_error *error) {
    return stfi_fail(error, STF_ERROR_OUT_OF_MEMORY, "%s: out of host memory for its epoch",
                     stfi_epoch_task_name(epoch, 0).text);
}

static stf_status describe_data(struct stfi_epoch *epoch, struct stfi_storage *storage,
                                uint32_t *states, uint64_t *copied_wraps) {
    struct stfi_error *error = storage->backend->error;
    const bool kernels_take_views = storage->backend->kind == STF_HOST_BACKEND;
    const uint32_t count = stfi_epoch_datum_count(epoch);
    size_t region_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        if (!stfi_storage_is_prepared(datum) && stfi_storage_prepare(storage, datum) != STF_OK) {
            stfi_error_prefix(error, "%s: %s",
                              stfi_epoch_task_name(epoch, datum->use.first_task).text,
                              stfi_datum_name(datum).text);
            return error->status;
        }
        const uint32_t state = entry_state(datum);
        struct stfi_binding binding = bind(datum, state);
        if (needs_region(datum, state, kernels_take_views)) {
            struct stfi_region *region = stfi_buffer_extend(&epoch->bindings, sizeof *region);
            if (!region)
                return fail_for_memory(epoch, error);
            *region = (struct stfi_region){datum->offset, datum->allocation, datum->layout};
            if (stfi_datum_is_in_place(datum))
                *copied_wraps |= stfi_table_bit(&storage->table, datum);
            binding.region = ++region_count;
        }
        ((struct stfi_binding *)epoch->bindings.bytes)[i] = binding;
        states[i] = state;
        if (epoch->has_tiles)
            states[count + i] = parent_number(&storage->table, datum);
    }
    return STF_OK;
}

stf_status stfi_epoch_seal(struct stfi_epoch *epoch, struct stfi_storage *storage,
                           const struct stfi_spread *spread, struct stfi_job *job) {
    const uint32_t count = stfi_epoch_datum_count(epoch);
    if (count > STFI_MAX_KEY_DATA)
        return stfi_fail(storage->backend->error, STF_ERROR_TOO_LARGE,
                         "an epoch must use under 2^28 data, splits and tiles together");
    const size_t state_words = (size_t)count << epoch->has_tiles;
    epoch->bindings.size = 0;
    if (!stfi_buffer_reserve(&epoch->key, (state_words + 1) * sizeof(uint32_t)) ||
        !stfi_buffer_extend(&epoch->bindings, count * sizeof(struct stfi_binding)) ||
        !stfi_buffer_reserve(&epoch->values, 0))
        return fail_for_memory(epoch, storage->backend->error);

    const size_t task_words = epoch->key.size / sizeof(uint32_t);
    uint32_t *states = (uint32_t *)epoch->key.bytes + task_words;
    uint64_t copied_wraps = 0;
    const stf_status status = describe_data(epoch, storage, states, &copied_wraps);
    states[state_words] = count | (epoch->has_tiles ? STFI_KEY_HAS_TILES : 0) |
                          (epoch->has_blocks ? STFI_KEY_HAS_BLOCKS : 0) |
                          (epoch->has_loops ? STFI_KEY_HAS_LOOPS : 0) |
                          (spread ? STFI_KEY_IS_SPREAD : 0);
    *job = (struct stfi_job){
        .key = {epoch->key.bytes, task_words + state_words + 1},
        .states = states,
        .values = epoch->values.bytes,
        .value_size = epoch->values.size,
        .bindings = epoch->bindings.bytes,
        .binding_size = epoch->bindings.size,
        .origins = epoch->origins.bytes,
        .labels = epoch->labels.bytes,
        .spread = spread,
        .copied_wraps = copied_wraps,
    };
    return status;
}
