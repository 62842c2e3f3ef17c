#include "lib/place/costs.h"

#include <string.h>

/* A mean gives a new run at least this share, so that it forgets a cold start. */
enum { MEMORY_RUNS = 8 };

static struct stfi_task_cost identify(const char *name, size_t bytes) {
    struct stfi_task_cost cost = {.size_bits = bytes ? 64 - (uint32_t)__builtin_clzll(bytes) : 0};
    for (size_t i = 0; name && name[i] != '\0' && i + 1 < sizeof cost.name; i++) {
        cost.name[i] = name[i];
        if ((unsigned char)name[i] < ' ')
            cost.name[i] = '?';
    }
    return cost;
}

static int compare(const struct stfi_task_cost *a, const struct stfi_task_cost *b) {
    const int names = strcmp(a->name, b->name);
    return names != 0 ? names : (a->size_bits > b->size_bits) - (a->size_bits < b->size_bits);
}

/* The entry for the same task, or NULL. *position is where it is or belongs. */
static struct stfi_task_cost *search(const struct stfi_costs *costs,
                                     const struct stfi_task_cost *wanted, size_t *position) {
    struct stfi_task_cost *entries = costs->entries.bytes;
    size_t low = 0;
    for (size_t high = stfi_cost_count(costs); low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare(&entries[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *position = low;
    return low < stfi_cost_count(costs) && compare(&entries[low], wanted) == 0 ? &entries[low]
                                                                               : NULL;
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
        if (count == STFI_MAX_COSTS || !stfi_buffer_extend(&costs->entries, sizeof *entry))
            return false;
        entry = (struct stfi_task_cost *)costs->entries.bytes + position;
        memmove(entry + 1, entry, (count - position) * sizeof *entry);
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
