#include "cost.h"

#include "conditional.h"
#include "heap.h"
#include "kernel.h"
#include "sim.h"

#include <stdlib.h>
#include <string.h>

enum { NODE_COST = 1000, LANES = 16, MAX_PRICES = 16 };

static struct price {
    const char *kernel;
    uint64_t cost;
} prices[MAX_PRICES];
static size_t price_count;
static double (*pricer)(const struct sim_priced_launch *launch);

static struct price *find_price(const char *kernel) {
    for (size_t i = 0; i < price_count; i++)
        if (strcmp(prices[i].kernel, kernel) == 0)
            return &prices[i];
    return NULL;
}

void sim_set_kernel_cost(const char *kernel, double microseconds) {
    struct price *price = find_price(kernel);
    if (!price && price_count == MAX_PRICES)
        abort();
    *(price ? price : &prices[price_count++]) =
        (struct price){kernel, (uint64_t)(microseconds * 1000)};
}

void sim_price_kernels_by(double (*price)(const struct sim_priced_launch *launch)) {
    pricer = price;
}

void sim_reset_costs(void) {
    pricer = NULL;
    price_count = 0;
}

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static uint64_t kernel_cost(const struct sim_action *action) {
    const struct sim_priced_launch launch = {sim_kernel_name(action), action->as.kernel.launch.grid,
                                             action->as.kernel.launch.block, action->bytes,
                                             action->byte_count};
    const struct price *price = find_price(launch.kernel);
    if (price)
        return price->cost;
    return pricer ? (uint64_t)(pricer(&launch) * 1000) : NODE_COST;
}

uint64_t sim_launch_cost(const struct sim_snapshot *snapshot) {
    return snapshot->summary.roots > 1 ? 1000ULL * sim_settings()->branched_launch_us : 0;
}

// NOLINTBEGIN(misc-no-recursion): graphs nest

static uint64_t conditional_cost(const struct sim_conditional *conditional) {
    uint64_t cost = 0;
    for (unsigned i = 0; i < conditional->body_count; i++)
        cost = larger(cost, sim_snapshot_cost(conditional->bodies[i]));
    return cost;
}

uint64_t sim_action_cost(const struct sim_action *action) {
    switch (action->kind) {
    case SIM_ACTION_KERNEL:
        return kernel_cost(action);
    case SIM_ACTION_COPY:
    case SIM_ACTION_MEMSET:
    case SIM_ACTION_HOST:
        return NODE_COST;
    case SIM_ACTION_CHILD:
        return sim_snapshot_cost(action->as.child);
    case SIM_ACTION_CONDITIONAL:
        return conditional_cost(action->as.conditional);
    default:
        return 0;
    }
}

/* Nodes are numbered so that edges lead upwards. */
uint64_t sim_snapshot_cost(const struct sim_snapshot *snapshot) {
    const struct sim_topology *topology = snapshot->topology;
    struct {
        uint64_t start, depth; /* of node i */
        size_t width;          /* nodes at depth i */
    } *at = heap_private_alloc(topology->node_count * sizeof *at);
    uint64_t critical_path = 0;
    uint64_t crowded = 0;
    for (size_t i = 0; i < topology->node_count; i++) {
        const uint64_t end = at[i].start + sim_action_cost(snapshot->actions[i]);
        critical_path = larger(critical_path, end);
        crowded += ++at[at[i].depth].width > LANES;
        for (size_t k = topology->successor_starts[i]; k < topology->successor_starts[i + 1]; k++) {
            const size_t next = topology->successors[k];
            at[next].start = larger(at[next].start, end);
            at[next].depth = larger(at[next].depth, at[i].depth + 1);
        }
    }
    heap_private_free(at);
    return larger(larger(critical_path, crowded * sim_settings()->crowding_ns),
                  sim_launch_cost(snapshot));
}

// NOLINTEND(misc-no-recursion)
