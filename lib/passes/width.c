/* The width pass bounds how many operations are side by side. The driver's time to instantiate a
 * graph grows faster than the square of that, and each one takes 110 KB of device memory. */
#include "lib/passes/passes.h"

#include <stdlib.h>

/* Nodes are given as their number plus one, or 0 for none. */
struct node {
    uint32_t next;   /* in the same group */
    uint32_t before; /* the node that it is to follow */
    uint32_t after;  /* the node that is to follow it */
    uint32_t child;  /* the latest node that was found to be its child */
};

struct tier {
    uint32_t count;
    uint32_t latest;
    uint32_t oldest; /* of those that nothing follows yet */
};

/* Returns whether any group is too large. */
static bool pair_up(uint32_t count, const uint32_t *group_of, struct node *nodes,
                    struct tier *groups) {
    bool paired = false;
    for (uint32_t v = 0; v < count; v++) {
        struct tier *group = &groups[group_of[v]];
        *(group->latest ? &nodes[group->latest - 1].next : &group->oldest) = v + 1;
        group->latest = v + 1;
        if (++group->count <= STFI_MAX_WIDTH)
            continue;
        struct node *oldest = &nodes[group->oldest - 1];
        nodes[v].before = group->oldest;
        oldest->after = v + 1;
        group->oldest = oldest->next;
        paired = true;
    }
    return paired;
}

static void mark_parents(const struct stfi_edges *edges, uint32_t v, struct node *nodes) {
    for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++)
        nodes[edges->from[e]].child = v + 1;
}

/* A parent is implied if the node after it is a parent too, or if it is also a parent of the node
 * before v. Lists the rest and the node before v, and returns how many those are. The pruning pass
 * would miss most of these, as it follows far fewer chains: see lib/ir/edges.h. */
static uint32_t list_parents(const struct stfi_edges *edges, uint32_t v, struct node *nodes,
                             uint32_t *parents) {
    const uint32_t before = nodes[v].before;
    uint32_t count = 0;
    mark_parents(edges, v, nodes);
    if (before)
        mark_parents(edges, before - 1, nodes);
    for (uint32_t e = edges->start[v]; e < edges->start[v + 1]; e++) {
        const struct node *parent = &nodes[edges->from[e]];
        if (parent->child == v + 1 && !(parent->after && nodes[parent->after - 1].child == v + 1))
            parents[count++] = edges->from[e];
    }
    return before ? stfi_insert_parent(parents, count, before - 1) : count;
}

static bool add_edges(struct stfi_edges *edges, struct node *nodes) {
    const uint32_t count = edges->node_count;
    struct stfi_edges bounded;
    if (!stfi_edges_init(&bounded, count, (size_t)edges->start[count] + count))
        return false;
    for (uint32_t v = 0; v < count; v++)
        bounded.start[v + 1] =
            bounded.start[v] + list_parents(edges, v, nodes, bounded.from + bounded.start[v]);
    stfi_edges_free(edges);
    *edges = bounded;
    return true;
}

bool stfi_bound_width(struct stfi_edges *edges, const uint32_t *group_of, uint32_t group_count) {
    const uint32_t count = edges->node_count;
    struct node *nodes = calloc(count, sizeof *nodes);
    struct tier *groups = calloc(group_count, sizeof *groups);
    const bool ok =
        nodes && groups && (!pair_up(count, group_of, nodes, groups) || add_edges(edges, nodes));
    free(nodes);
    free(groups);
    return ok;
}

/* Only operations of one depth and one sort are chained, so that none on the device waits for an
 * unrelated host task, and no hurried one for an ordinary one. */
stf_status stfi_pass_width(struct stfi_dag *dag, const struct stfi_pass_options *options) {
    enum { ORDINARY, HURRIED, ON_HOST, SORTS };
    if (dag->op_count <= STFI_MAX_WIDTH)
        return STF_OK;
    uint32_t *groups = stfi_edges_depths(&dag->edges);
    for (uint32_t i = 0; groups && i < dag->op_count; i++) {
        const struct stfi_op *op = &dag->ops[i];
        const bool hurried = op->urgent || (op->kind == STFI_KERNEL && op->attributes.priority < 0);
        const uint32_t sort = hurried ? HURRIED : ORDINARY;
        groups[i] = groups[i] * SORTS + (op->kind == STFI_HOST_CALL ? ON_HOST : sort);
    }
    const bool ok =
        groups && stfi_bound_width(&dag->edges, groups, (groups[dag->op_count] + 1) * SORTS);
    free(groups);
    return stfi_pass_result(ok, options);
}
