#include "lib/record/epoch.h"

#include "lib/base/size_class.h"

static struct stfi_datum *used_datum(const struct stfi_epoch *epoch,
                                     const struct stfi_storage *storage, uint32_t number) {
    return &storage->table.data[((const uint32_t *)epoch->used.bytes)[number]];
}

struct stfi_name stfi_epoch_task_name(const struct stfi_epoch *epoch, uint32_t task) {
    const struct stfi_job job = {.origins = epoch->origins.bytes, .labels = epoch->labels.bytes};
    return stfi_job_task_name(&job, task);
}

/* The valid copies that can make a difference to the epoch. Leaving the others out of the key lets
 * a loop hit from its second epoch on, and after the caller has read a result. */
static unsigned useful_copies(const struct stfi_datum *datum) {
    const unsigned valid = datum->valid & STFI_AT_BOTH;
    if (!datum->needs_contents || datum->unified)
        return 0;
    return valid & datum->places ? valid & datum->places : valid;
}

static uint32_t entry_state(const struct stfi_datum *datum) {
    if (datum->layout.span == 0)
        return STFI_STATE_EMPTY | (datum->memory == STFI_MEMORY_TOKEN ? STFI_STATE_TOKEN : 0);

    uint32_t state = useful_copies(datum) | (datum->unified ? STFI_STATE_UNIFIED : 0);
    const uint32_t gaps = datum->layout.has_gaps ? STFI_STATE_USERS_GAPS : 0;
    if (datum->memory == STFI_MEMORY_PINNED)
        state |= STFI_STATE_USERS_HOST | gaps;
    else if (datum->memory == STFI_MEMORY_DEVICE)
        state |= STFI_STATE_USERS_DEVICE | gaps;
    else if (stfi_datum_is_temporary(datum))
        state |= stfi_size_class(datum->layout.span) << STFI_STATE_CAPACITY_SHIFT;
    return state;
}

/* Copies that the epoch cannot touch are left out, so that they do not look like a change. */
static void bind(struct stfi_binding *binding, const struct stfi_datum *datum, uint32_t state) {
    unsigned places = datum->places | (state & STFI_STATE_VALID);
    if (state & STFI_STATE_UNIFIED)
        places = STFI_AT_BOTH;
    if (state & STFI_STATE_USERS_DEVICE)
        places |= STFI_AT(STFI_DEVICE);
    for (int place = 0; place < STFI_PLACES; place++)
        binding->copies[place] = places & STFI_AT(place) ? datum->copies[place] : NULL;
    binding->layout = datum->layout;
}

stf_status stfi_epoch_seal(struct stfi_epoch *epoch, struct stfi_storage *storage,
                           struct stfi_job *job) {
    struct stfi_error *error = storage->backend->error;
    const uint32_t count = stfi_epoch_datum_count(epoch);
    if (!stfi_buffer_reserve(&epoch->key, ((size_t)count + 1) * sizeof(uint32_t)) ||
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
        struct stfi_datum *datum = used_datum(epoch, storage, i);
        const stf_status status = stfi_storage_prepare(storage, datum);
        if (status != STF_OK) {
            stfi_error_prefix(error, "%s: %s", stfi_epoch_task_name(epoch, datum->first_task).text,
                              stfi_datum_name(datum).text);
            return status;
        }
        states[i] = entry_state(datum);
        bind(&bindings[i], datum, states[i]);
    }
    states[count] = count;

    *job = (struct stfi_job){
        .key = {epoch->key.bytes, task_words + count + 1},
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
        stfi_storage_drop_invalid(storage, used_datum(epoch, storage, i));
}

static void apply_exit(struct stfi_datum *datum, struct stfi_exit exit) {
    if (!datum->unified && datum->layout.span != 0)
        datum->valid = exit.written ? exit.valid : datum->valid | exit.valid;
    else if (exit.written)
        datum->valid = STFI_AT_BOTH;
}

void stfi_epoch_end(struct stfi_epoch *epoch, struct stfi_storage *storage,
                    const struct stfi_plan *launched) {
    storage->queued += launched != NULL;
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = used_datum(epoch, storage, i);
        datum->use = 0;
        if (launched) {
            apply_exit(datum, launched->schedule.exits[i]);
            datum->busy_until = storage->queued;
        }
        if (!stfi_datum_is_live(datum))
            stfi_storage_retire(storage, datum);
    }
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
