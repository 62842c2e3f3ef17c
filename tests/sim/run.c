#include "run.h"

#include "chance.h"
#include "conditional.h"
#include "heap.h"
#include "snapshot.h"

struct candidate {
    uint64_t urgency;
    size_t node;
};

struct node {
    struct sim_action *action;
    size_t waiting_for;
    struct sim_run *child; /* once a child node has begun */
};

struct sim_run {
    struct sim_topology *topology;
    struct node *nodes;
    enum sim_order order;
    struct candidate *ready; /* a binary heap, the most urgent first */
    size_t ready_count;
    uint32_t readied; /* how many nodes have been ready so far */
};

void sim_topology_release(struct sim_topology *topology) {
    if (--topology->references != 0)
        return;
    heap_private_free(topology->predecessor_counts);
    heap_private_free(topology->successor_starts);
    heap_private_free(topology->successors);
    heap_private_free(topology);
}

static uint32_t rank_in_order(const struct sim_run *run, size_t node) {
    switch (run->order) {
    case SIM_ORDER_LAST_ADDED:
        return (uint32_t)node;
    case SIM_ORDER_FIRST_ADDED:
        return UINT32_MAX - (uint32_t)node;
    case SIM_ORDER_LAST_READY:
        return run->readied;
    default:
        return sim_random();
    }
}

static void push_ready(struct sim_run *run, size_t node) {
    uint64_t is_fast = !run->nodes[node].action->slow;
    struct candidate added = {is_fast << 32 | rank_in_order(run, node), node};
    run->readied++;
    size_t i = run->ready_count++;
    for (; i != 0 && run->ready[(i - 1) / 2].urgency < added.urgency; i = (i - 1) / 2)
        run->ready[i] = run->ready[(i - 1) / 2];
    run->ready[i] = added;
}

static void pop_ready(struct sim_run *run) {
    struct candidate last = run->ready[--run->ready_count];
    size_t i = 0;
    for (size_t child = 1; child < run->ready_count; child = 2 * i + 1) {
        if (child + 1 < run->ready_count &&
            run->ready[child + 1].urgency > run->ready[child].urgency)
            child++;
        if (run->ready[child].urgency <= last.urgency)
            break;
        run->ready[i] = run->ready[child];
        i = child;
    }
    run->ready[i] = last;
}

struct sim_run *sim_run_start(struct sim_topology *topology, struct sim_action *const *actions) {
    struct sim_run *run = heap_private_alloc(sizeof *run);
    run->topology = topology;
    topology->references++;
    run->nodes = heap_private_alloc(topology->node_count * sizeof *run->nodes);
    run->ready = heap_private_alloc(topology->node_count * sizeof *run->ready);
    run->order = sim_settings()->order;
    if (run->order == SIM_ORDER_MIXED)
        run->order = (enum sim_order)(SIM_ORDER_RANDOM + sim_random() % SIM_ORDER_FIRST_ADDED);
    for (size_t i = 0; i < topology->node_count; i++) {
        run->nodes[i].action = sim_action_retain(actions[i]);
        run->nodes[i].waiting_for = topology->predecessor_counts[i];
        if (run->nodes[i].waiting_for == 0)
            push_ready(run, i);
    }
    return run;
}

bool sim_run_is_over(const struct sim_run *run) {
    return run->ready_count == 0;
}

// NOLINTBEGIN(misc-no-recursion): graphs nest

/* Returns whether the node is done. A child's nodes go one by one, so others can come between. */
static bool advance(struct node *node) {
    if (node->action->kind == SIM_ACTION_CONDITIONAL)
        return sim_conditional_advance(node->action->as.conditional, &node->child);
    if (node->action->kind != SIM_ACTION_CHILD) {
        sim_action_run(node->action);
        return true;
    }
    const struct sim_snapshot *child = node->action->as.child;
    if (!node->child)
        node->child = sim_run_start(child->topology, child->actions);
    if (!sim_run_is_over(node->child))
        sim_run_step(node->child, true);
    return sim_run_is_over(node->child);
}

bool sim_run_step(struct sim_run *run, bool even_slow) {
    size_t node = run->ready[0].node;
    if (run->nodes[node].action->slow && !even_slow)
        return false;
    pop_ready(run);
    if (!advance(&run->nodes[node])) {
        push_ready(run, node);
        return true;
    }
    const struct sim_topology *topology = run->topology;
    for (size_t i = topology->successor_starts[node]; i < topology->successor_starts[node + 1]; i++)
        if (--run->nodes[topology->successors[i]].waiting_for == 0)
            push_ready(run, topology->successors[i]);
    return true;
}

void sim_run_destroy(struct sim_run *run) {
    for (size_t i = 0; i < run->topology->node_count; i++) {
        if (run->nodes[i].child)
            sim_run_destroy(run->nodes[i].child);
        sim_action_release(run->nodes[i].action);
    }
    sim_topology_release(run->topology);
    heap_private_free(run->nodes);
    heap_private_free(run->ready);
    heap_private_free(run);
}

// NOLINTEND(misc-no-recursion)
