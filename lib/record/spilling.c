#include "lib/record/spilling.h"

#include "lib/base/hash.h"
#include "lib/exec/spill_space.h"
#include "lib/passes/residents.h"
#include "lib/storage/eviction.h"

#include <stdlib.h>

#define FOR_DATA(datum, i, epoch, storage)                                                         \
    for (uint32_t i = 0; (i) < stfi_epoch_datum_count(epoch); (i)++)                               \
        for (struct stfi_datum *datum = stfi_epoch_datum(epoch, storage, i); datum; (datum) = NULL)

/* Whether it is a whole that takes the library's device memory in this epoch. */
static bool takes_room(const struct stfi_datum *datum) {
    return (datum->use.ways & STFI_WAYS_DEVICE) && datum->memory >= STFI_MEMORY_OWNED &&
           datum->memory <= STFI_MEMORY_PINNED;
}

/* Every temporary does, since the spill pass knows of no arena. */
static bool can_spill(const struct stfi_datum *datum) {
    return takes_room(datum) && (stfi_datum_can_leave(datum) || stfi_datum_is_temporary(datum));
}

struct stfi_device_demand stfi_epoch_demand(const struct stfi_epoch *epoch,
                                            const struct stfi_storage *storage) {
    struct stfi_device_demand demand = {0};
    FOR_DATA (datum, i, epoch, storage) {
        const bool is_temporary = stfi_datum_is_temporary(datum);
        const size_t bytes = takes_room(datum) && !is_temporary ? datum->layout.span : 0;
        demand.has_temporaries |= is_temporary;
        demand.lasting = stfi_add_bytes(demand.lasting, bytes);
        demand.missing = stfi_add_bytes(demand.missing, datum->copies[STFI_DEVICE] ? 0 : bytes);
    }
    return demand;
}

/* Remembering. Any choice is right for any epoch with as many data, so a hash will do. */

static uint64_t hash_of(const struct stfi_epoch *epoch, const struct stfi_storage *storage) {
    uint64_t hash = stfi_hash_bytes(epoch->key.bytes, epoch->key.size);
    FOR_DATA (datum, i, epoch, storage) {
        const uint64_t facts[] = {hash, datum->layout.span, datum->family.offset,
                                  2U * can_spill(datum) + stfi_datum_is_temporary(datum)};
        hash = stfi_hash_bytes(facts, sizeof facts);
    }
    return hash;
}

/* Its position, or STFI_SPILL_CHOICES. */
static unsigned recall(const struct stfi_spill_choices *choices, uint64_t hash, uint32_t count) {
    unsigned i = 0;
    for (const struct stfi_spill_choice *all = choices->recent; i < STFI_SPILL_CHOICES; i++)
        if (all[i].spills && all[i].hash == hash && all[i].count == count)
            break;
    return i;
}

bool stfi_has_spilled(const struct stfi_spill_choices *choices, const struct stfi_epoch *epoch,
                      const struct stfi_storage *storage) {
    return choices->made != 0 && recall(choices, hash_of(epoch, storage),
                                        stfi_epoch_datum_count(epoch)) < STFI_SPILL_CHOICES;
}

void stfi_spill_choices_clear(struct stfi_spill_choices *choices) {
    for (unsigned i = 0; i < STFI_SPILL_CHOICES; i++)
        free(choices->recent[i].spills);
    *choices = (struct stfi_spill_choices){0};
}

/* Choosing. */

struct chooser {
    const struct stfi_epoch *epoch;
    const struct stfi_storage *storage;
    struct stfi_dag dag;
    struct stfi_footprints footprints;
    struct stfi_candidate *candidates;
    struct stfi_spill_choice choice;
};

/* As if all that can spill did. */
static void describe_data(struct chooser *c) {
    FOR_DATA (datum, i, c->epoch, c->storage) {
        const struct stfi_datum *whole = stfi_table_whole(&c->storage->table, datum);
        if (datum->memory == STFI_MEMORY_SPLIT || !can_spill(whole))
            continue;
        struct stfi_dag_datum *described = &c->dag.data[i];
        described->whole = whole->use.number - 1;
        described->spills = true;
        described->range = stfi_datum_range(datum, whole);
        if (stfi_datum_is_temporary(datum))
            described->size_class = (uint8_t)stfi_size_class(datum->layout.span);
    }
}

static stf_status refuse(const struct chooser *c, uint32_t task) {
    enum { MOST_NAMED = 3 };
    struct stfi_error *error = c->storage->backend->error;
    const struct stfi_footprints *f = &c->footprints;
    const size_t bytes = stfi_footprint_bytes(f, task);
    stfi_error_set(error, STF_ERROR_OUT_OF_MEMORY,
                   "%s: its data need %zu bytes of device memory at once, and %zu can be had%s",
                   stfi_epoch_task_name(c->epoch, task).text, c->choice.least_room, c->choice.room,
                   c->storage->backend->memory.cap != 0 ? " under the cap" : "");
    const uint32_t count = f->first_need[task + 1] - f->first_need[task];
    unsigned named = 0;
    STFI_FOR_NEEDS (need, f, task, task + 1)
        if (stfi_chunks_room(f, need->chunks) >= bytes / count / 2 && named++ < MOST_NAMED)
            stfi_error_append(error, "%s %zu for %s", named == 1 ? ". That includes" : ",",
                              stfi_chunks_bytes(f, need->chunks),
                              stfi_datum_name(stfi_epoch_datum(c->epoch, c->storage,
                                                               f->chunks[need->chunks.first].whole))
                                  .text);
    bool has_wider_range = false;
    STFI_FOR_DATA (operand, &c->dag, &c->dag.ops[task])
        has_wider_range |= c->dag.data[operand->datum].range.is_wider;
    stfi_error_append(
        error, has_wider_range ? ". A tile with gaps brings its neighbours along, so split only "
                                 "the slowest index"
                               : ". Divide the task, and give each part a tile or a smaller datum");
    return STF_ERROR_OUT_OF_MEMORY;
}

/* The scalars of the regions around a task stay on the device too. */
static stf_status check_tasks(struct chooser *c) {
    size_t around[STFI_MAX_DEPTH + 1] = {0};
    uint32_t largest = 0;
    for (uint32_t task = 0, depth = 0; task < c->dag.op_count; task++) {
        const enum stfi_kind kind = c->dag.ops[task].kind;
        depth -= kind == STFI_REGION_END && depth > 0;
        const size_t bytes =
            stfi_add_bytes(around[depth], stfi_footprint_bytes(&c->footprints, task));
        if (stfi_kind_opens_region(kind))
            around[++depth] = bytes;
        largest = bytes > c->choice.least_room ? task : largest;
        c->choice.least_room = stfi_larger(c->choice.least_room, bytes);
    }
    return c->choice.least_room > c->choice.room ? refuse(c, largest) : STF_OK;
}

static bool choose_residents(struct chooser *c) {
    const struct stfi_footprints *f = &c->footprints;
    uint32_t count = 0;
    FOR_DATA (datum, i, c->epoch, c->storage) {
        const enum stfi_tenure lasting =
            datum->copies[STFI_DEVICE] ? STFI_TENURE_LIKELY : STFI_TENURE_POSSIBLE;
        if (can_spill(datum))
            c->candidates[count++] = (struct stfi_candidate){
                f->of_datum[i], stfi_datum_is_temporary(datum) ? STFI_TENURE_NONE : lasting};
    }
    if (!stfi_choose_residents(f, 0, c->dag.op_count, c->choice.room, c->candidates, count))
        return false;
    c->choice.window_limit = c->choice.room;
    for (const struct stfi_candidate *each = c->candidates; each < c->candidates + count; each++) {
        if (each->tenure == STFI_TENURE_GRANTED)
            c->choice.window_limit -= stfi_chunks_bytes(f, each->chunks);
        else
            c->choice.spills[f->chunks[each->chunks.first].whole] = true;
    }
    return true;
}

/* The choice comes with its hash, count and room. A refusal still gives it its least room. */
static stf_status choose(const struct stfi_epoch *epoch, const struct stfi_storage *storage,
                         struct stfi_spill_choice *choice) {
    struct chooser c = {.epoch = epoch, .storage = storage, .choice = *choice};
    c.choice.spills = calloc(choice->count + (size_t)1, sizeof *c.choice.spills);
    c.candidates = calloc(choice->count + (size_t)1, sizeof *c.candidates);
    bool ok = c.choice.spills && c.candidates &&
              stfi_key_decode_tasks(stfi_epoch_tasks(epoch), choice->count, &c.dag);
    if (ok) {
        describe_data(&c);
        ok = stfi_footprints_find(&c.dag, &c.footprints);
    }
    stf_status status = ok ? check_tasks(&c) : STF_OK;
    if (status == STF_OK && !(ok && choose_residents(&c)))
        status = stfi_fail_host_memory(storage->backend->error, "choosing what to spill");
    if (status != STF_OK) {
        free(c.choice.spills);
        c.choice.spills = NULL;
    }
    *choice = c.choice;
    free(c.candidates);
    stfi_footprints_free(&c.footprints);
    stfi_dag_free(&c.dag);
    return status;
}

/* An earlier choice serves unless there is less room now, or much more. The list keeps owning it.
 */
static stf_status find_choice(struct stfi_spill_choices *choices, const struct stfi_epoch *epoch,
                              const struct stfi_storage *storage, size_t room,
                              struct stfi_spill_choice *choice) {
    *choice = (struct stfi_spill_choice){
        .hash = hash_of(epoch, storage), .room = room, .count = stfi_epoch_datum_count(epoch)};
    unsigned position = recall(choices, choice->hash, choice->count);
    if (position != STFI_SPILL_CHOICES && choices->recent[position].room <= room &&
        choices->recent[position].room >= room - room / 16) {
        *choice = choices->recent[position];
        return STF_OK;
    }
    const stf_status status = choose(epoch, storage, choice);
    if (status != STF_OK)
        return status;
    if (position == STFI_SPILL_CHOICES)
        position = choices->made++ % STFI_SPILL_CHOICES;
    free(choices->recent[position].spills);
    choices->recent[position] = *choice;
    return STF_OK;
}

/* Moving the data. */

/* The device memory that the context has, or that the epoch will add, and that cannot give way. */
static size_t fixed_bytes(const struct stfi_epoch *epoch, const struct stfi_storage *storage) {
    const struct stfi_backend *backend = storage->backend;
    size_t bytes = backend->memory.held - backend->spill_space[STFI_DEVICE].size -
                   stfi_evictable_bytes(storage);
    FOR_DATA (datum, i, epoch, storage) {
        if (can_spill(datum) && datum->copies[STFI_DEVICE])
            bytes -= datum->layout.span;
        else if (takes_room(datum) && !can_spill(datum) && !datum->copies[STFI_DEVICE])
            bytes = stfi_add_bytes(bytes, datum->layout.span);
    }
    return bytes;
}

static stf_status move_data(const struct stfi_spill_choice *choice, const struct stfi_epoch *epoch,
                            struct stfi_storage *storage) {
    size_t unpinned = 0;
    FOR_DATA (datum, i, epoch, storage) {
        const bool is_temporary = stfi_datum_is_temporary(datum);
        datum->held.spills = can_spill(datum) && (choice->spills[i] || is_temporary);
        if (datum->held.spills && !is_temporary && !datum->copies[STFI_HOST])
            unpinned = stfi_add_bytes(unpinned, stfi_pinned_size(datum->layout.span));
    }
    stf_status status = stfi_check_pinned_room(storage->backend, unpinned);
    if (status == STF_OK)
        status = stfi_evict_unused(storage, SIZE_MAX, 0);
    FOR_DATA (datum, i, epoch, storage)
        if (status == STF_OK && datum->held.spills)
            status = stfi_evict(storage, datum);
    if (status == STF_OK && storage->backend->spill_space[STFI_DEVICE].size > choice->window_limit)
        status = stfi_spill_space_release(storage->backend, STFI_DEVICE);
    return status;
}

stf_status stfi_spilling_begin(struct stfi_spill_choices *choices, struct stfi_epoch *epoch,
                               struct stfi_storage *storage, size_t budget, size_t *least) {
    const size_t fixed = fixed_bytes(epoch, storage);
    const size_t room = stfi_smaller(budget - stfi_smaller(budget, fixed), STFI_MAX_BYTES);
    struct stfi_spill_choice choice;
    stf_status status = find_choice(choices, epoch, storage, room, &choice);
    *least = choice.least_room != 0 ? stfi_add_bytes(fixed, choice.least_room) : SIZE_MAX;
    if (status != STF_OK)
        return status;
    status = move_data(&choice, epoch, storage);
    if (status != STF_OK) {
        stfi_error_prefix(storage->backend->error, "in the epoch that starts with %s",
                          stfi_epoch_task_name(epoch, 0).text);
        return status;
    }
    epoch->window_limit = stfi_larger(choice.window_limit, 1);
    return STF_OK;
}

void stfi_spilling_end(struct stfi_epoch *epoch, const struct stfi_storage *storage) {
    epoch->window_limit = 0;
    FOR_DATA (datum, i, epoch, storage)
        datum->held.spills = false;
}
