#include "lib/record/epoch.h"

#include "lib/base/size_class.h"

struct stfi_name stfi_epoch_task_name(const struct stfi_epoch *epoch, uint32_t task) {
    const struct stfi_job job = {.origins = epoch->origins.bytes, .labels = epoch->labels.bytes};
    return stfi_job_task_name(&job, task);
}

size_t stfi_task_footprint(const struct stfi_epoch *epoch, const struct stfi_table *table,
                           const struct stfi_task *task) {
    const uint32_t *slots = epoch->used.bytes;
    size_t bytes = 0;
    for (uint32_t i = 0; i < task->arg_count && bytes < STFI_MAX_BYTES; i++)
        if (stfi_arg_mode(task->args[i]) != 0)
            bytes += stfi_layout_bytes(&table->data[slots[stfi_arg_number(task->args[i])]].layout);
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

void stfi_epoch_settle(const struct stfi_epoch *epoch, struct stfi_storage *storage,
                       const struct stfi_plan *plan, enum stfi_outcome outcome) {
    storage->queued += outcome != STFI_RAN_NOTHING;
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++) {
        struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i);

        if (outcome != STFI_RAN_NOTHING)
            datum->busy_until = storage->queued;
        if (outcome == STFI_RAN)
            apply_exit(datum, plan->schedule.exits[i]);
        if (outcome == STFI_RAN_IN_PART && (datum->use.ways & STFI_WAYS_WRITING)) {
            datum->valid = 0;
            datum->spoilt = true;
        }
        datum->use = (struct stfi_use){0};
        if (datum->kept)
            datum->valid = 0;
        else if (!stfi_datum_is_live(datum))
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
    epoch->has_blocks = false;
    epoch->has_loops = false;
    epoch->key.size = 0;
    epoch->values.size = 0;
    epoch->origins.size = 0;
    epoch->labels.size = 0;
    epoch->used.size = 0;
    epoch->placements.size = 0;
    epoch->arg_placements.size = 0;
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
}
