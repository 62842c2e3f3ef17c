#include "lib/place/prepare.h"

#include "lib/base/ranking.h"
#include "lib/data/replicas.h"
#include "lib/ir/dependences.h"
#include "lib/record/recorder.h"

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
    double finish;
};

struct model {
    struct stfi_assignment *assignment;
    const struct stfi_dag *dag;
    const struct stfi_links *links;
    struct task_model *tasks;
    uint32_t *holders;                   /* by datum: devices */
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

/* Those that reach every operand that asks for a place. */
static uint32_t fit_devices(const struct model *model, uint32_t number) {
    uint32_t devices = STFI_IN_DEVICES;
    STFI_FOR_DATA (operand, model->dag, &model->dag->ops[number]) {
        const struct stfi_datum *whole = stfi_assigned_whole(model->assignment, operand);
        if (whole && operand->store != STFI_WITH_TASK)
            devices &= stfi_devices_that_reach(model->links, whole, operand->store);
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
        const size_t bytes = stfi_op_footprint(epoch, model->assignment->table, model->dag,
                                               &model->dag->ops[number]);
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
    const struct stfi_parts parts =
        stfi_parts_of(&whole->layout, datum->family.offset, &datum->layout);
    uint32_t holders = STFI_IN_DEVICES;
    for (unsigned i = 0; i < parts.count; i++)
        holders &= stfi_directory_holders(&whole->devices.replicas->directory, &parts.of[i]);
    return holders;
}

static double copy_time(const struct model *model, const struct stfi_operand *operand,
                        unsigned device) {
    const uint32_t holders = model->holders[operand->datum];
    if (!stfi_store_is_device(device) || !(operand->mode & STFI_READS) ||
        (holders & STFI_IN(device)) || !stfi_assigned_whole(model->assignment, operand))
        return 0;
    const size_t bytes =
        stfi_layout_bytes(&stfi_assigned_datum(model->assignment, operand->datum)->layout);
    return COPY_US +
           (double)bytes / (holders & model->links->peers[device] ? PEER_RATE : STAGED_RATE);
}

static double finish_time(const struct model *model, uint32_t number, unsigned device) {
    double ready = 0;
    STFI_FOR_PARENTS (parent, &model->dag->edges, number)
        ready = later(ready, model->tasks[*parent].finish);
    STFI_FOR_DATA (operand, model->dag, &model->dag->ops[number])
        ready += copy_time(model, operand, device);
    return later(ready, model->free_at[device]) + model->tasks[number].cost;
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

static void run_in_model(struct model *model, const struct stfi_op *op) {
    const bool on_host = op->kind == STFI_HOST_CALL;
    const unsigned device = on_host ? STF_MAX_DEVICES : op->device;
    model->tasks[op->task].finish = model->free_at[device] = finish_time(model, op->task, device);
    STFI_FOR_DATA (operand, model->dag, op) {
        uint32_t *holders = &model->holders[operand->datum];
        *holders |= STFI_IN(device);
        if (operand->mode & STFI_WRITES)
            *holders = on_host ? STFI_IN_DEVICES : STFI_IN(device);
    }
}

/* A task's urgency is the length of the longest chain that starts with it. */
static void schedule(struct model *model, struct stfi_ranked *order) {
    struct stfi_assignment *assignment = model->assignment;
    struct stfi_task_extras *extras = assignment->extras;
    for (uint32_t i = 0; i < model->dag->datum_count; i++)
        model->holders[i] = first_holders(assignment->table, stfi_assigned_datum(assignment, i));
    for (uint32_t task = model->dag->op_count; task-- > 0;) {
        extras[task].urgency += model->tasks[task].cost;
        order[task] = (struct stfi_ranked){extras[task].urgency, task};
        STFI_FOR_PARENTS (parent, &model->dag->edges, task)
            extras[*parent].urgency = later(extras[*parent].urgency, extras[task].urgency);
    }
    stfi_sort_ranked(order, model->dag->op_count);

    for (uint32_t i = 0; i < model->dag->op_count; i++) {
        struct stfi_op *op = &assignment->tasks.ops[order[i].index];
        const struct stfi_placement *placement = model->tasks[op->task].placement;
        if (placement && placement->kind == STF_PLACE_EARLIEST_FINISH)
            op->device = (uint8_t)earliest_member(model, placement);
        run_in_model(model, op);
    }
}

static bool choose_by_finish(struct model *model, const struct stfi_epoch *epoch,
                             const struct stfi_costs *costs) {
    const struct stfi_placement *placements = epoch->placements.bytes;
    struct stfi_ranked *order = calloc(epoch->task_count, sizeof *order);
    model->tasks = calloc(epoch->task_count, sizeof *model->tasks);
    model->holders = calloc((size_t)model->dag->datum_count + 1, sizeof *model->holders);
    const bool ok = order && model->tasks && model->holders &&
                    stfi_find_dependences(model->dag, &model->assignment->tasks.edges);
    if (ok) {
        for (size_t i = 0; i < epoch->placements.size / sizeof *placements; i++)
            model->tasks[placements[i].task].placement = &placements[i];
        find_costs(model, epoch, costs);
        schedule(model, order);
    }
    free(order);
    free(model->tasks);
    free(model->holders);
    return ok;
}

bool stfi_choose_devices(struct stfi_assignment *assignment, const struct stfi_epoch *epoch,
                         const struct stfi_links *links, const struct stfi_costs *costs) {
    struct model model = {.assignment = assignment, .dag = &assignment->tasks, .links = links};
    const struct stfi_placement *placements = epoch->placements.bytes;
    size_t turn = 0;
    for (size_t i = 0; i < epoch->placements.size / sizeof *placements; i++) {
        const struct stfi_placement *placement = &placements[i];
        assignment->extras[placement->task].is_generated = placement->is_generated;
        if (placement->kind == STF_PLACE_BLOCKED) {
            assignment->extras[placement->task].members = placement->members;
            assignment->extras[placement->task].member_count = placement->member_count;
        }
        assignment->tasks.ops[placement->task].device = placement->kind == STF_PLACE_ROUND_ROBIN
                                                            ? take_turn(&model, placement, turn++)
                                                            : placement->members[0];
        assignment->has_urgencies |= placement->kind == STF_PLACE_EARLIEST_FINISH;
    }
    return !assignment->has_urgencies || choose_by_finish(&model, epoch, costs);
}
