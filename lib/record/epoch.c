#include "lib/record/epoch.h"

#include "lib/base/size_class.h"

struct stfi_name stfi_epoch_task_name(const struct stfi_epoch *epoch, uint32_t task) {
    const struct stfi_job job = {.origins = epoch->origins.bytes, .labels = epoch->labels.bytes};
    return stfi_job_task_name(&job, task);
}

/* An epoch keeps wrapped device memory current, wherever its tasks run. */
static unsigned touched_places(const struct stfi_datum *datum) {
    return datum->use.places | (datum->memory == STFI_MEMORY_DEVICE ? STFI_AT(STFI_DEVICE) : 0);
}

/* The valid copies that can make a difference to the epoch. Leaving the others out of the key lets
 * a loop hit from its second epoch on, and after the caller has read a result. */
static unsigned useful_copies(const struct stfi_datum *datum) {
    const unsigned valid = datum->valid & STFI_AT_BOTH;
    if (!datum->use.needs_contents || datum->unified)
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
static void bind(struct stfi_binding *binding, const struct stfi_datum *datum, uint32_t state) {
    unsigned places = touched_places(datum) | (state & STFI_STATE_VALID);
    if (state & STFI_STATE_UNIFIED)
        places = STFI_AT_BOTH;

    for (int place = 0; place < STFI_PLACES; place++)
        binding->copies[place] = places & STFI_AT(place) ? datum->copies[place] : NULL;
    binding->offset = datum->offset;
    binding->layout = datum->layout;
}

stf_status stfi_epoch_seal(struct stfi_epoch *epoch, struct stfi_storage *storage,
                           struct stfi_job *job) {
    struct stfi_error *error = storage->backend->error;
    const uint32_t count = stfi_epoch_datum_count(epoch);
    const size_t state_words = (size_t)count << epoch->has_tiles;
    if (!stfi_buffer_reserve(&epoch->key, (state_words + 1) * sizeof(uint32_t)) ||
        !stfi_buffer_reserve(&epoch->bindings, count * sizeof(struct stfi_binding)) ||
        !stfi_buffer_reserve(&epoch->values, 0)) {
        stfi_error_set(error, STF_ERROR_OUT_OF_MEMORY, "%s: out of host memory for its epoch",
                       stfi_epoch_task_name(epoch, 0).text);
        return error->status;
    }

    const size_t task_words = epoch->key.size / sizeof(uint32_t);
    uint32_t *states = (uint32_t *)epoch->key.bytes + task_words;
    struct stfi_binding *bindings = epoch->bindings.bytes;
    for (uint32_t i = 0; i < count; i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        const stf_status status = stfi_storage_prepare(storage, datum);
        if (status != STF_OK) {
            stfi_error_prefix(error, "%s: %s",
                              stfi_epoch_task_name(epoch, datum->use.first_task).text,
                              stfi_datum_name(datum).text);
            return status;
        }
        states[i] = entry_state(datum);
        bind(&bindings[i], datum, states[i]);
        if (epoch->has_tiles)
            states[count + i] = parent_number(&storage->table, datum);
    }
    states[state_words] = count | (epoch->has_tiles ? STFI_KEY_HAS_TILES : 0);

    *job = (struct stfi_job){
        .key = {epoch->key.bytes, task_words + state_words + 1},
        .values = epoch->values.bytes,
        .value_size = epoch->values.size,
        .bindings = bindings,
        .origins = epoch->origins.bytes,
        .labels = epoch->labels.bytes,
    };
    return STF_OK;
}

void stfi_epoch_unseal(const struct stfi_epoch *epoch, struct stfi_storage *storage) {
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++)
        stfi_storage_drop_invalid(storage, stfi_epoch_datum(epoch, storage, i));
}

static void apply_exit(struct stfi_datum *datum, struct stfi_exit exit) {
    if (!datum->unified && datum->layout.span != 0)
        datum->valid = exit.written ? exit.valid : datum->valid | exit.valid;
    else if (exit.written)
        datum->valid = STFI_AT_BOTH;
}

void stfi_epoch_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                       const struct stfi_plan *plan, enum stfi_outcome outcome) {
    storage->queued += outcome != STFI_RAN_NOTHING;
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        datum->use.number = 0;
        if (outcome != STFI_RAN_NOTHING)
            datum->busy_until = storage->queued;
        if (outcome == STFI_RAN)
            apply_exit(datum, plan->schedule.exits[i]);
        if (outcome == STFI_RAN_IN_PART && (datum->use.modes & STFI_WRITES)) {
            datum->valid = 0;
            datum->spoilt = true;
        }
        if (datum->kept)
            datum->valid = 0;
        else if (!stfi_datum_is_live(datum))
            stfi_storage_retire(storage, datum);
    }
}

void stfi_epoch_clear(struct stfi_epoch *epoch) {
    epoch->has_tiles = false;
    epoch->key.size = 0;
    epoch->values.size = 0;
    epoch->origins.size = 0;
    epoch->labels.size = 0;
    epoch->used.size = 0;
    epoch->task_count = 0;
}

void stfi_epoch_free(struct stfi_epoch *epoch) {
    stfi_buffer_free(&epoch->key);
    stfi_buffer_free(&epoch->values);
    stfi_buffer_free(&epoch->origins);
    stfi_buffer_free(&epoch->labels);
    stfi_buffer_free(&epoch->used);
    stfi_buffer_free(&epoch->bindings);
}
