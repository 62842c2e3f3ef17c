#include "lib/place/costs.h"

#include <string.h>

/* A mean gives a new run at least this share, so that it forgets a cold start. */
enum { MEMORY_RUNS = 8 };

_Static_assert(STFI_MAX_COSTS - 1 <= UINT16_MAX, "a position must fit in the order");

struct stfi_task_cost *stfi_cost_at(const struct stfi_costs *costs, size_t rank) {
    return (struct stfi_task_cost *)costs->entries.bytes + ((uint16_t *)costs->order.bytes)[rank];
}

bool stfi_costs_copy(const struct stfi_costs *costs, struct stfi_costs *copy) {
    *copy = (struct stfi_costs){0};
    if (stfi_buffer_append(&copy->entries, costs->entries.bytes, costs->entries.size) &&
        stfi_buffer_append(&copy->order, costs->order.bytes, costs->order.size))
        return true;
    stfi_costs_free(copy);
    return false;
}

void stfi_costs_free(struct stfi_costs *costs) {
    stfi_buffer_free(&costs->entries);
    stfi_buffer_free(&costs->order);
}

static struct stfi_task_cost identify(const char *name, size_t bytes) {
    struct stfi_task_cost cost = {.size_bits = bytes ? 64 - (uint32_t)__builtin_clzll(bytes) : 0};
    for (size_t i = 0; name && name[i] != '\0' && i + 1 < sizeof cost.name; i++) {
        cost.name[i] = name[i];
        if ((unsigned char)name[i] < ' ')
            cost.name[i] = '?';
    }
    /* A file cannot keep spaces at the end of a line, as editors add and remove them. */
    for (size_t length = strlen(cost.name); length > 0 && cost.name[length - 1] == ' ';)
        cost.name[--length] = '\0';
    return cost;
}

static int compare(const struct stfi_task_cost *a, const struct stfi_task_cost *b) {
    const int names = strcmp(a->name, b->name);
    return names != 0 ? names : (a->size_bits > b->size_bits) - (a->size_bits < b->size_bits);
}

/* The entry for the same task, or NULL. *position is where it is or belongs. */
static struct stfi_task_cost *search(const struct stfi_costs *costs,
                                     const struct stfi_task_cost *wanted, size_t *position) {
    size_t low = 0;
    for (size_t high = stfi_cost_count(costs); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare(stfi_cost_at(costs, middle), wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *position = low;
    struct stfi_task_cost *next = low < stfi_cost_count(costs) ? stfi_cost_at(costs, low) : NULL;
    return next && compare(next, wanted) == 0 ? next : NULL;
}

bool stfi_costs_find(const struct stfi_costs *costs, const char *name, size_t bytes, double *us) {
    const struct stfi_task_cost wanted = identify(name, bytes);
    size_t position = 0;
    const struct stfi_task_cost *found = search(costs, &wanted, &position);
    if (found)
        *us = (double)found->ns / 1000;
    return found != NULL;
}

bool stfi_costs_set(struct stfi_costs *costs, const struct stfi_task_cost *cost) {
    const size_t count = stfi_cost_count(costs);
    size_t position = 0;
    struct stfi_task_cost *entry = search(costs, cost, &position);
    if (!entry) {
        if (count == STFI_MAX_COSTS || !stfi_buffer_reserve(&costs->order, sizeof(uint16_t)))
            return false;
        entry = stfi_buffer_extend(&costs->entries, sizeof *entry);
        if (!entry)
            return false;
        uint16_t *place = (uint16_t *)costs->order.bytes + position;
        memmove(place + 1, place, (count - position) * sizeof *place);
        *place = (uint16_t)count;
        costs->order.size += sizeof *place;
    }
    *entry = *cost;
    return true;
}

bool stfi_costs_add_run(struct stfi_costs *costs, const char *name, size_t bytes, uint64_t ns) {
    struct stfi_task_cost cost = identify(name, bytes);
    size_t position = 0;
    const struct stfi_task_cost *known = search(costs, &cost, &position);
    if (known)
        cost = *known;
    const uint64_t share = cost.runs < MEMORY_RUNS ? cost.runs + 1 : MEMORY_RUNS;
    cost.ns = ns >= cost.ns ? cost.ns + (ns - cost.ns) / share : cost.ns - (cost.ns - ns) / share;
    cost.runs++;
    return stfi_costs_set(costs, &cost);
}
