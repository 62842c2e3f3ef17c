#include "lib/record/epoch.h"

#include "lib/base/size.h"
#include "lib/data/replicas.h"
#include "lib/ir/encoding.h"

struct stfi_name stfi_epoch_task_name(const struct stfi_epoch *epoch, uint32_t task) {
    const struct stfi_job job = {.origins = epoch->origins.bytes, .labels = epoch->labels.bytes};
    return stfi_job_task_name(&job, task);
}

size_t stfi_op_footprint(const struct stfi_epoch *epoch, const struct stfi_table *table,
                         const struct stfi_dag *dag, const struct stfi_op *op) {
    const uint32_t *slots = epoch->used.bytes;
    size_t bytes = 0;
    STFI_FOR_DATA (operand, dag, op)
        if (bytes < STFI_MAX_BYTES)
            bytes += stfi_layout_bytes(&table->data[slots[operand->datum]].layout);
    return bytes;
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

static void note_work(struct stfi_datum *datum, uint64_t count, bool has_moved) {
    datum->busy_until = count;
    if (has_moved || (datum->use.ways & (STFI_WAYS_WRITING | STFI_WAYS_HOST)))
        datum->produced_at = count;
    if (datum->use.ways & STFI_WAYS_WRITING)
        datum->written_at = count;
}

void stfi_epoch_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                       const struct stfi_dag *plan, enum stfi_outcome outcome) {
    storage->queued += outcome != STFI_RAN_NOTHING;
    storage->spoils_pending = false;
    const bool is_multi_device = stfi_epoch_names_places(epoch);
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);

        const unsigned valid = datum->valid;
        if (outcome == STFI_RAN)
            apply_exit(datum, plan->data[i].exit);
        if (outcome != STFI_RAN_NOTHING) /* a copy between devices leaves `valid` as it is */
            note_work(datum, storage->queued,
                      datum->valid != valid || (is_multi_device && stfi_is_scattered(datum)));
        if (outcome == STFI_RAN_IN_PART && (datum->use.ways & STFI_WAYS_WRITING)) {
            datum->valid = 0;
            datum->spoilt = true;
        }
        datum->use = (struct stfi_use){0};
        if (datum->kept)
            datum->valid = 0;
        else if (!stfi_datum_is_live(datum) && datum->exports == 0)
            stfi_storage_retire(storage, datum);
    }
}

enum { LARGE_BYTES = 1 << 20, MOST_SHRINKINGS = 10 };

static size_t capacity_of(const struct stfi_epoch *epoch) {
    return epoch->key.capacity + epoch->values.capacity + epoch->origins.capacity +
           epoch->labels.capacity;
}

static size_t size_of(const struct stfi_epoch *epoch) {
    return epoch->key.size + epoch->values.size + epoch->origins.size + epoch->labels.size;
}

/* It waits twice as long each time, so that a program whose huge epochs recur comes to keep them.
 */
static bool should_shrink(struct stfi_epoch *epoch) {
    if (capacity_of(epoch) < LARGE_BYTES || size_of(epoch) >= capacity_of(epoch) / 8) {
        epoch->small_epochs = 0;
        return false;
    }
    if (++epoch->small_epochs < 1U << epoch->shrinkings)
        return false;
    epoch->shrinkings += epoch->shrinkings < MOST_SHRINKINGS;
    return true;
}

void stfi_epoch_trim(struct stfi_epoch *epoch) {
    if (size_of(epoch) + epoch->used.size == 0 && capacity_of(epoch) >= LARGE_BYTES)
        stfi_epoch_free(epoch);
}

void stfi_epoch_clear(struct stfi_epoch *epoch) {
    if (should_shrink(epoch))
        stfi_epoch_free(epoch);
    epoch->has_tiles = false;
    epoch->has_loops = false;
    epoch->comes_once = false;
    epoch->key.size = 0;
    epoch->values.size = 0;
    epoch->origins.size = 0;
    epoch->labels.size = 0;
    epoch->used.size = 0;
    epoch->placements.size = 0;
    epoch->arg_placements.size = 0;
    epoch->text_loops.size = 0;
    epoch->sections.size = 0;
    epoch->tasks_in_sections = 0;
    epoch->task_count = 0;
}

void stfi_epoch_free(struct stfi_epoch *epoch) {
    stfi_buffer_free(&epoch->key);
    stfi_buffer_free(&epoch->values);
    stfi_buffer_free(&epoch->origins);
    stfi_buffer_free(&epoch->labels);
    stfi_buffer_free(&epoch->used);
    stfi_buffer_free(&epoch->placements);
    stfi_buffer_free(&epoch->arg_placements);
    stfi_buffer_free(&epoch->bindings);
    stfi_buffer_free(&epoch->sections);
    stfi_buffer_free(&epoch->text_loops);
}

bool stfi_epoch_note_text_loop(struct stfi_epoch *epoch, uint64_t serial) {
    uint64_t *added = stfi_buffer_extend(&epoch->text_loops, sizeof *added);
    if (added)
        *added = serial;
    return added != NULL;
}

bool stfi_epoch_uses_text_loop(const struct stfi_epoch *epoch, uint64_t serial) {
    const uint64_t *serials = epoch->text_loops.bytes;
    for (size_t i = 0; i < epoch->text_loops.size / sizeof *serials; i++)
        if (serials[i] == serial)
            return true;
    return false;
}

/* Sealing: the part of the key, and the values, that come from the epoch's data. */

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
    return has_parent ? table->data[datum->family.parent].use.number - 1 : 0;
}

/* Copies that the epoch cannot touch are left out, so that they do not look like a change. */
static struct stfi_binding bind(const struct stfi_datum *datum, uint32_t state) {
    unsigned places = state & STFI_STATE_UNIFIED
                          ? STFI_AT_BOTH
                          : touched_places(datum) | (state & STFI_STATE_VALID);
    if (stfi_state_size_class(state) != 0) /* it may still have a copy from an earlier life */
        places &= state & STFI_STATE_UNIFIED ? 0 : STFI_AT(STFI_HOST);
    else if (datum->held.spills)
        places = STFI_AT(STFI_HOST);
    return (struct stfi_binding){
        .copies[STFI_HOST] = places & STFI_AT(STFI_HOST) ? datum->copies[STFI_HOST] : NULL,
        .copies[STFI_DEVICE] = places & STFI_AT(STFI_DEVICE) ? datum->copies[STFI_DEVICE] : NULL,
        .span = datum->layout.span,
    };
}

/* A tile, or a datum that something besides a kernel touches: another task, or a fetch. The host
 * back end runs kernels as host calls. */
static bool needs_detail(const struct stfi_datum *datum, uint32_t state, bool kernels_take_views) {
    return kernels_take_views || (datum->use.ways & ~(STFI_WAYS_KERNEL | STFI_WAY_TOKEN)) ||
           (state & (STFI_STATE_TILE | STFI_AT(STFI_HOST))) || datum->held.spills;
}

static stf_status fail_for_memory(const struct stfi_epoch *epoch, struct stfi_error *error) {
    if (epoch->task_count == 0) /* an export may have none */
        return stfi_fail_host_memory(error, "an epoch");
    return stfi_fail(error, STF_ERROR_OUT_OF_MEMORY, "%s: out of host memory for its epoch",
                     stfi_epoch_task_name(epoch, 0).text);
}

static stf_status describe_data(struct stfi_epoch *epoch, struct stfi_storage *storage,
                                uint32_t *states, struct stfi_job *job) {
    struct stfi_error *error = storage->backend->error;
    const bool kernels_take_views = storage->backend->kind == STF_HOST_BACKEND;
    const uint32_t count = stfi_epoch_datum_count(epoch);
    size_t detail_count = 0;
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
        if (needs_detail(datum, state, kernels_take_views)) {
            struct stfi_binding_detail *detail =
                stfi_buffer_extend(&epoch->bindings, sizeof *detail);
            if (!detail)
                return fail_for_memory(epoch, error);
            *detail = (struct stfi_binding_detail){datum->family.offset, datum->held.allocation,
                                                   datum->layout};
            if (stfi_datum_is_in_place(datum))
                job->copied_wraps |= stfi_table_bit(&storage->table, datum);
            binding.detail = ++detail_count;
        }
        ((struct stfi_binding *)epoch->bindings.bytes)[i] = binding;
        states[i] = state;
        if ((datum->use.ways & STFI_WAYS_WRITING) && stfi_datum_is_live(datum)) {
            const uint64_t slot = ((const uint32_t *)epoch->used.bytes)[i];
            job->written += (slot + 1) * (slot + 0x9e3779b9U);
        }
        if (epoch->has_tiles)
            states[count + i] = parent_number(&storage->table, datum);
    }
    return STF_OK;
}

static void describe_spills(const struct stfi_epoch *epoch, const struct stfi_storage *storage,
                            uint32_t *words) {
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++, words += STFI_RANGE_WORDS) {
        const struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);
        const struct stfi_datum *whole = stfi_table_whole(&storage->table, datum);
        const struct stfi_range range = datum->memory != STFI_MEMORY_SPLIT && whole->held.spills
                                            ? stfi_datum_range(datum, whole)
                                            : (struct stfi_range){0};
        const uint64_t numbers[] = {range.start, 2 * range.size + range.is_wider};
        memcpy(words, numbers, sizeof numbers);
    }
    memcpy(words, &epoch->window_limit, STFI_LIMIT_WORDS * sizeof *words);
}

stf_status stfi_epoch_seal(struct stfi_epoch *epoch, struct stfi_storage *storage,
                           const struct stfi_assignment *assignment, struct stfi_job *job) {
    const uint32_t count = stfi_epoch_datum_count(epoch);
    if (count > STFI_MAX_KEY_DATA)
        return stfi_fail(storage->backend->error, STF_ERROR_TOO_LARGE,
                         "an epoch must use under 2^28 data, splits and tiles together");
    const size_t spill_words = epoch->window_limit != 0 ? stfi_spill_words(count) : 0;
    const size_t state_words = ((size_t)count << epoch->has_tiles) + spill_words;
    epoch->bindings.size = 0;
    if (!stfi_buffer_reserve(&epoch->key, (state_words + 1) * sizeof(uint32_t)) ||
        !stfi_buffer_extend(&epoch->bindings, count * sizeof(struct stfi_binding)) ||
        !stfi_buffer_reserve(&epoch->values, 0))
        return fail_for_memory(epoch, storage->backend->error);

    const size_t task_words = epoch->key.size / sizeof(uint32_t);
    uint32_t *states = (uint32_t *)epoch->key.bytes + task_words;
    *job = (struct stfi_job){
        .task_count = epoch->task_count, .comes_once = epoch->comes_once, .assignment = assignment};
    const stf_status status = describe_data(epoch, storage, states, job);
    if (spill_words != 0)
        describe_spills(epoch, storage, states + state_words - spill_words);
    states[state_words] = count | (spill_words != 0 ? STFI_KEY_SPILLS : 0) |
                          (epoch->has_tiles ? STFI_KEY_HAS_TILES : 0) |
                          (assignment ? STFI_KEY_MULTI_DEVICE : 0);
    job->key = (struct stfi_key){epoch->key.bytes, task_words + state_words + 1};
    job->recorded = job->values = epoch->values.bytes;
    job->bindings = epoch->bindings.bytes;
    job->binding_size = epoch->bindings.size;
    job->origins = epoch->origins.bytes;
    job->labels = epoch->labels.bytes;
    return status;
}
