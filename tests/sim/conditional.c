#include "conditional.h"

#include "call.h"
#include "handle.h"
#include "heap.h"
#include "kernel.h"

#include "graph/builtin/control.h"

#include <stdalign.h>
#include <string.h>

/* It lasts until a reset, since a launch may outlive both its graph and its executable. */
struct condition {
    cudaGraph_t graph;
    bool has_node;
    bool is_set;
    unsigned value;
};

static cudaError_t create_condition(cudaGraphConditionalHandle *handle, cudaGraph_t graph,
                                    unsigned flags) {
    if (!sim_handle_get(SIM_GRAPH, graph))
        return cudaErrorInvalidValue;
    if (flags != 0)
        return sim_violate(cudaErrorNotSupported, "a condition's default is not simulated");
    struct condition *condition = heap_private_alloc(sizeof *condition);
    condition->graph = graph;
    *handle = (uintptr_t)sim_handle_open(SIM_CONDITION, condition, heap_private_free);
    return cudaSuccess;
}

static struct sim_action *action_of(struct sim_conditional conditional) {
    struct sim_action *action = sim_action_new(SIM_ACTION_CONDITIONAL, 0);
    action->as.conditional = heap_private_alloc(sizeof conditional);
    *action->as.conditional = conditional;
    return action;
}

cudaError_t sim_conditional_add(cudaGraphNode_t *node, cudaGraph_t parent,
                                const cudaGraphNode_t *dependencies, size_t dependency_count,
                                struct cudaConditionalNodeParams *params) {
    struct condition *condition = sim_handle_get(SIM_CONDITION, sim_pointer(params->handle));
    const bool loops = params->type == cudaGraphCondTypeWhile;
    if (!condition)
        return cudaErrorInvalidValue;
    if (condition->has_node || condition->graph != parent)
        return sim_violate(cudaErrorInvalidValue, "a condition serves one node, of its own graph");
    if (!loops && params->type != cudaGraphCondTypeIf)
        return sim_violate(cudaErrorNotSupported, "only if and while nodes are simulated");
    if (params->size == 0 || params->size > (loops ? 1 : 2))
        return sim_violate(cudaErrorInvalidValue, "a while has one body, and an if one or two");

    struct sim_action *action = action_of((struct sim_conditional){
        .condition = sim_pointer(params->handle), .loops = loops, .body_count = params->size});
    cudaGraph_t *sources = action->as.conditional->sources;
    for (unsigned i = 0; i < params->size; i++) {
        sources[i] = sim_graph_open();
        ((struct sim_graph *)sim_handle_get(SIM_GRAPH, sources[i]))->is_child = true;
    }
    const cudaError_t error = sim_graph_add(node, parent, dependencies, dependency_count, action);
    condition->has_node = error == cudaSuccess;
    if (error == cudaSuccess)
        params->phGraph_out = sources;
    return error;
}

void sim_conditional_free(struct sim_conditional *conditional) {
    for (unsigned i = 0; i < conditional->body_count; i++) {
        if (conditional->bodies[i])
            sim_snapshot_free(conditional->bodies[i]);
        else
            sim_handle_close(conditional->sources[i]);
    }
    heap_private_free(conditional);
}

struct sim_graph_summary sim_conditional_summary(const struct sim_conditional *conditional) {
    struct sim_graph_summary total = {.conditionals = 1};
    for (unsigned i = 0; i < conditional->body_count; i++) {
        const struct sim_graph_summary body =
            sim_summarise(sim_handle_get(SIM_GRAPH, conditional->sources[i]));
        total.conditionals += body.conditionals;
        total.programmatic_edges += body.programmatic_edges;
        total.kernels += body.kernels;
        total.copies += body.copies;
        total.memsets += body.memsets;
        total.hosts += body.hosts;
        total.allocs += body.allocs;
        total.frees += body.frees;
    }
    return total;
}

struct sim_action *sim_conditional_freeze(const struct sim_conditional *conditional) {
    struct sim_conditional frozen = *conditional;
    for (unsigned i = 0; i < frozen.body_count; i++)
        frozen.bodies[i] = sim_snapshot_take(sim_handle_get(SIM_GRAPH, frozen.sources[i]));
    return action_of(frozen);
}

static unsigned body_count(const struct sim_action *action) {
    return action->kind == SIM_ACTION_CONDITIONAL ? action->as.conditional->body_count : 0;
}

/* A program cannot tell beforehand, so it is no violation. */
static cudaError_t refuse_dynamic(const struct sim_action *action) {
    return sim_kernel_is_dynamic(action) ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t sim_conditional_admit(const struct sim_snapshot *snapshot, size_t executable_count) {
    if (snapshot->summary.conditionals != 0 && executable_count != 0)
        return sim_violate(cudaErrorNotSupported,
                           "a graph with conditional nodes has one executable at a time");
    for (size_t node = 0; node < snapshot->summary.nodes; node++) {
        const struct sim_action *action = snapshot->actions[node];
        for (unsigned i = 0; i < body_count(action); i++) {
            const struct sim_graph_summary body = action->as.conditional->bodies[i]->summary;
            if (body.hosts != 0 || sim_has_memory_nodes(body))
                return sim_violate(cudaErrorInvalidValue, "a body holds a host or memory node");
            if (sim_snapshot_visit(action->as.conditional->bodies[i], refuse_dynamic) !=
                cudaSuccess)
                return cudaErrorInvalidValue;
        }
    }
    return cudaSuccess;
}

static struct sim_snapshot *copy_snapshot(const struct sim_snapshot *snapshot) {
    struct sim_snapshot *copy = heap_private_alloc(sizeof *copy);
    *copy = *snapshot;
    copy->topology->references++;
    copy->actions = heap_private_alloc(copy->summary.nodes * sizeof *copy->actions);
    for (size_t i = 0; i < copy->summary.nodes; i++)
        copy->actions[i] = sim_action_retain(snapshot->actions[i]);
    return copy;
}

static void unshare(struct sim_action **site) {
    struct sim_conditional copy = *(*site)->as.conditional;
    for (unsigned i = 0; i < copy.body_count; i++)
        copy.bodies[i] = copy_snapshot(copy.bodies[i]);
    sim_action_release(*site);
    *site = action_of(copy);
}

// NOLINTNEXTLINE(misc-no-recursion): bodies nest
struct sim_action **sim_conditional_site(struct sim_snapshot *snapshot, cudaGraphNode_t node) {
    struct sim_action **site = NULL;
    for (size_t n = 0; n < snapshot->summary.nodes && !site; n++) {
        if (body_count(snapshot->actions[n]) != 0 && snapshot->actions[n]->references > 1)
            unshare(&snapshot->actions[n]);
        for (unsigned i = 0; i < body_count(snapshot->actions[n]) && !site; i++) {
            const struct sim_conditional *conditional = snapshot->actions[n]->as.conditional;
            struct sim_snapshot *body = conditional->bodies[i];
            const size_t index = sim_handle_part(conditional->sources[i], node);
            site = index < body->summary.nodes ? &body->actions[index]
                                               : sim_conditional_site(body, node);
        }
    }
    return site;
}

/* The body that is to run, or NULL. */
static const struct sim_snapshot *test(const struct sim_conditional *conditional) {
    struct condition *condition = sim_handle_get(SIM_CONDITION, conditional->condition);
    if (!condition->is_set && !sim_has_faulted())
        sim_fault(sim_violate(cudaErrorLaunchFailure, "a condition is tested before it is set"));
    condition->is_set = false;
    return sim_has_faulted() ? NULL : conditional->bodies[condition->value == 0];
}

bool sim_conditional_advance(const struct sim_conditional *conditional, struct sim_run **body) {
    if (!*body) {
        const struct sim_snapshot *chosen = test(conditional);
        if (chosen)
            *body = sim_run_start(chosen->topology, chosen->actions);
        return !chosen;
    }
    if (!sim_run_is_over(*body)) {
        sim_run_step(*body, true);
        return false;
    }
    sim_run_destroy(*body);
    *body = NULL;
    return !conditional->loops;
}

static void *resolve(const struct sim_launch *launch, const void *address, size_t size) {
    if (address && (uintptr_t)address % size != 0)
        sim_fault(sim_violate(cudaErrorMisalignedAddress, "a block's scalar is misaligned"));
    return address ? sim_resolve(address, size, launch->device, "the control kernel") : NULL;
}

static void run_control(const struct sim_launch *launch, void *const *args) {
    struct stfi_control control;
    memcpy(&control, args[0], sizeof control);
    control.index = resolve(launch, control.index, sizeof *control.index);
    control.capped = resolve(launch, control.capped, sizeof *control.capped);
    control.condition = resolve(launch, control.condition, control.condition_size);
    if (sim_has_faulted())
        return;
    const unsigned runs = stfi_control_step(&control);
    struct condition *condition =
        control.steers ? sim_handle_get(SIM_CONDITION, sim_pointer(control.handle)) : NULL;
    if (condition) {
        condition->is_set = true;
        condition->value = runs;
    }
}

static const struct sim_param control_param = {sizeof(struct stfi_control),
                                               alignof(struct stfi_control), false};
const struct sim_stub sim_control_stub = {
    SIM_STUB_MAGIC, STFI_CONTROL_KERNEL_NAME, &control_param, 1, false, run_control};

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *pHandle_out,
                                             cudaGraph_t graph, unsigned int defaultLaunchValue,
                                             unsigned int flags) {
    (void)defaultLaunchValue;
    return SIM_CALL(create_condition(pHandle_out, graph, flags));
}
