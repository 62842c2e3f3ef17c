#include "lib/place/scheduler.h"

#include "lib/base/ranking.h"
#include "lib/data/replicas.h"
#include "lib/record/placement.h"

#include <stdlib.h>

/* Orders of magnitude for current hardware, in microseconds and bytes a microsecond. */
#define LAUNCH_US 5.0
#define MEMORY_RATE 1e6
#define COPY_US 10.0
#define PEER_RATE 5e4
#define STAGED_RATE 1e4

struct task_model {
    const struct stfi_placement *placement; /* or NULL */
    double cost;
};

struct datum_model {
    double chain_from_use; /* the longest, of the tasks after the one in hand */
    double chain_from_write;
    double written_at;
    double used_until;
    uint32_t holders;
};

struct model {
    struct stfi_spread *spread;
    struct stfi_key key;
    const struct stfi_links *links;
    struct task_model *tasks;
    struct datum_model *data;
    double free_at[STF_MAX_DEVICES + 1]; /* the last is the host */
};

static double later(double a, double b) {
    return a > b ? a : b;
}

uint32_t stfi_devices_that_reach(const struct stfi_links *links, const struct stfi_datum *whole,
                                 unsigned store) {
    if (!stfi_store_is_device(store))
        return STFI_IN_DEVICES;
    return store == 0 && whole->memory == STFI_MEMORY_DEVICE ? links->same[0] : links->reach[store];
}

static struct stfi_task task_of(const struct model *model, uint32_t number) {
    return stfi_key_task(model->key, model->spread->tasks[number].start);
}

/* Those that reach every argument that asks for a place. */
static uint32_t fit_devices(const struct model *model, uint32_t number) {
    const struct stfi_task task = task_of(model, number);
    const uint8_t *stores = model->spread->stores + task.end - task.arg_count;
    uint32_t devices = STFI_IN_DEVICES;
    for (uint32_t i = 0; i < task.arg_count; i++) {
        const struct stfi_datum *whole = stfi_spread_whole(model->spread, task.args[i]);
        if (whole && stores[i] != STFI_WITH_TASK)
            devices &= stfi_devices_that_reach(model->links, whole, stores[i]);
    }
    return devices;
}

static unsigned take_turn(const struct model *model, const struct stfi_placement *placement,
                          size_t turn) {
    const uint32_t fit = fit_devices(model, placement->task);
    for (unsigned i = 0; i < placement->member_count; i++) {
        const unsigned device = placement->members[(turn + i) % placement->member_count];
        if (fit & STFI_IN(device))
            return device;
    }
    return placement->members[0]; /* where the task is then refused */
}

static void find_costs(struct model *model, const struct stfi_epoch *epoch,
                       const struct stfi_costs *costs) {
    const struct stfi_origin *origins = epoch->origins.bytes;
    for (uint32_t number = 0; number < epoch->task_count; number++) {
        struct task_model *modelled = &model->tasks[number];
        const struct stfi_task task = task_of(model, number);
        const size_t bytes = stfi_task_footprint(epoch, model->spread->table, &task);
        const char *name = stfi_origin_site(&origins[number], epoch->labels.bytes).name;
        if (modelled->placement && modelled->placement->cost_us != 0)
            modelled->cost = modelled->placement->cost_us;
        else if (!stfi_costs_find(costs, name, bytes, &modelled->cost))
            modelled->cost = LAUNCH_US + (double)bytes / MEMORY_RATE;
    }
}

/* One that is on no device yet is as far from each, and so counts as being on all. */
static uint32_t first_holders(const struct stfi_table *table, const struct stfi_datum *datum) {
    const struct stfi_datum *whole = stfi_table_whole(table, datum);
    if (!stfi_is_scattered(whole))
        return whole->valid & STFI_AT(STFI_DEVICE) ? STFI_IN(0) : STFI_IN_DEVICES;
    const struct stfi_parts parts = stfi_parts_of(&whole->layout, datum->offset, &datum->layout);
    uint32_t holders = STFI_IN_DEVICES;
    for (unsigned i = 0; i < parts.count; i++)
        holders &= stfi_directory_holders(&whole->replicas->directory, &parts.of[i]);
    return holders;
}

static double measure_chain(struct model *model, uint32_t number) {
    const struct stfi_task task = task_of(model, number);
    double chain = 0;
    for (const uint32_t *arg = task.args; arg < task.args + task.arg_count; arg++) {
        if (stfi_arg_mode(*arg) == 0)
            continue;
        const struct datum_model *datum = &model->data[stfi_arg_number(*arg)];
        chain = later(chain, *arg & STFI_WRITES ? datum->chain_from_use : datum->chain_from_write);
    }
    chain += model->tasks[number].cost;
    for (const uint32_t *arg = task.args; arg < task.args + task.arg_count; arg++) {
        if (stfi_arg_mode(*arg) == 0)
            continue;
        struct datum_model *datum = &model->data[stfi_arg_number(*arg)];
        datum->chain_from_use = later(datum->chain_from_use, chain);
        if (*arg & STFI_WRITES)
            datum->chain_from_write = chain;
    }
    return chain;
}

static double copy_time(const struct model *model, uint32_t word, unsigned device) {
    const uint32_t holders = model->data[stfi_arg_number(word)].holders;
    if (!stfi_store_is_device(device) || !(word & STFI_READS) || (holders & STFI_IN(device)) ||
        !stfi_spread_whole(model->spread, word))
        return 0;
    const size_t bytes =
        stfi_layout_bytes(&stfi_spread_datum(model->spread, stfi_arg_number(word))->layout);
    return COPY_US +
           (double)bytes / (holders & model->links->peers[device] ? PEER_RATE : STAGED_RATE);
}

static double finish_time(const struct model *model, uint32_t number, unsigned device) {
    const struct stfi_task task = task_of(model, number);
    double ready = 0;
    double copying = 0;
    for (const uint32_t *arg = task.args; arg < task.args + task.arg_count; arg++) {
        if (stfi_arg_mode(*arg) == 0)
            continue;
        const struct datum_model *datum = &model->data[stfi_arg_number(*arg)];
        ready = later(ready, *arg & STFI_WRITES ? datum->used_until : datum->written_at);
        copying += copy_time(model, *arg, device);
    }
    return later(ready + copying, model->free_at[device]) + model->tasks[number].cost;
}

static unsigned earliest_member(const struct model *model, const struct stfi_placement *placement) {
    const uint32_t fit = fit_devices(model, placement->task);
    unsigned best = placement->members[0];
    double best_time = -1;
    for (unsigned i = 0; i < placement->member_count; i++) {
        const unsigned device = placement->members[i];
        const double time = finish_time(model, placement->task, device);
        if ((fit & STFI_IN(device)) && (best_time < 0 || time < best_time)) {
            best = device;
            best_time = time;
        }
    }
    return best;
}

static void run_in_model(struct model *model, uint32_t number) {
    const struct stfi_task task = task_of(model, number);
    const bool on_host = task.kind == STFI_HOST_CALL;
    const unsigned device = on_host ? STF_MAX_DEVICES : model->spread->tasks[number].device;
    const double finish = model->free_at[device] = finish_time(model, number, device);
    for (const uint32_t *arg = task.args; arg < task.args + task.arg_count; arg++) {
        if (stfi_arg_mode(*arg) == 0)
            continue;
        struct datum_model *datum = &model->data[stfi_arg_number(*arg)];
        datum->used_until = later(datum->used_until, finish);
        datum->holders |= STFI_IN(device);
        if (*arg & STFI_WRITES) {
            datum->written_at = finish;
            datum->holders = on_host ? STFI_IN_DEVICES : STFI_IN(device);
        }
    }
}

static void schedule(struct model *model, const struct stfi_epoch *epoch,
                     struct stfi_ranked *order) {
    struct stfi_spread *spread = model->spread;
    for (uint32_t i = 0; i < stfi_epoch_datum_count(epoch); i++)
        model->data[i].holders = first_holders(spread->table, stfi_spread_datum(spread, i));
    for (uint32_t task = epoch->task_count; task-- > 0;) {
        spread->tasks[task].urgency = measure_chain(model, task);
        order[task] = (struct stfi_ranked){spread->tasks[task].urgency, task};
    }
    stfi_sort_ranked(order, epoch->task_count);
    for (uint32_t i = 0; i < epoch->task_count; i++) {
        const uint32_t task = order[i].index;
        const struct stfi_placement *placement = model->tasks[task].placement;
        if (placement && placement->kind == STF_PLACE_EARLIEST_FINISH)
            spread->tasks[task].device = earliest_member(model, placement);
        run_in_model(model, task);
    }
}

static bool choose_by_finish(struct model *model, const struct stfi_epoch *epoch,
                             const struct stfi_costs *costs) {
    const struct stfi_placement *placements = epoch->placements.bytes;
    struct stfi_ranked *order = calloc(epoch->task_count, sizeof *order);
    model->tasks = calloc(epoch->task_count, sizeof *model->tasks);
    model->data = calloc((size_t)stfi_epoch_datum_count(epoch) + 1, sizeof *model->data);
    const bool ok = order && model->tasks && model->data;
    if (ok) {
        for (size_t i = 0; i < epoch->placements.size / sizeof *placements; i++)
            model->tasks[placements[i].task].placement = &placements[i];
        find_costs(model, epoch, costs);
        schedule(model, epoch, order);
    }
    free(order);
    free(model->tasks);
    free(model->data);
    return ok;
}

bool stfi_choose_devices(struct stfi_spread *spread, const struct stfi_epoch *epoch,
                         const struct stfi_links *links, const struct stfi_costs *costs) {
    struct model model = {.spread = spread, .key = stfi_epoch_tasks(epoch), .links = links};
    const struct stfi_placement *placements = epoch->placements.bytes;
    size_t turn = 0;
    for (size_t i = 0; i < epoch->placements.size / sizeof *placements; i++) {
        const struct stfi_placement *placement = &placements[i];
        struct stfi_spread_task *task = &spread->tasks[placement->task];
        task->tickets = placement->tickets;
        task->device = placement->kind == STF_PLACE_ROUND_ROBIN
                           ? take_turn(&model, placement, turn++)
                           : placement->members[0];
        spread->has_urgencies |= placement->kind == STF_PLACE_EARLIEST_FINISH;
    }
    return !spread->has_urgencies || choose_by_finish(&model, epoch, costs);
}
