#include "handle.h"

#include "call.h"
#include "context.h"
#include "heap.h"

/* A handle is its serial number, then PART_BITS that are 0 for the object itself. */
#define PART_BITS 28

#define FIRST_LASTING_SERIAL ((uintptr_t)1 << 34)

struct slot {
    enum sim_object kind;
    void *object; /* NULL once closed */
    void (*dispose)(void *);
    const void *context;
};

static struct table {
    struct slot *slots;
    size_t count, capacity;
    uintptr_t first_serial;
    size_t open_counts[SIM_OBJECT_KINDS];
} passing = {.first_serial = 1}, lasting = {.first_serial = FIRST_LASTING_SERIAL};

static struct table *table_of(const void *handle) {
    return (uintptr_t)handle >> PART_BITS < FIRST_LASTING_SERIAL ? &passing : &lasting;
}

static struct slot *open_slot(const void *handle) {
    const struct table *table = table_of(handle);
    uintptr_t serial = (uintptr_t)handle >> PART_BITS;
    uintptr_t index = serial - table->first_serial;
    if (serial << PART_BITS != (uintptr_t)handle || index >= table->count)
        return NULL;
    return table->slots[index].object ? &table->slots[index] : NULL;
}

static void close_slot(struct table *table, struct slot *slot) {
    void *object = slot->object;
    slot->object = NULL;
    table->open_counts[slot->kind]--;
    if (slot->dispose)
        slot->dispose(object);
}

static void *add_slot(struct table *table, struct slot slot) {
    if (table->count == table->capacity) {
        table->capacity = 2 * table->capacity + 64;
        table->slots = heap_private_resize(table->slots, table->capacity * sizeof slot);
    }
    table->slots[table->count] = slot;
    table->open_counts[slot.kind]++;
    return sim_pointer((table->first_serial + table->count++) << PART_BITS);
}

void *sim_handle_open(enum sim_object kind, void *object, void (*dispose)(void *)) {
    return add_slot(&passing, (struct slot){kind, object, dispose, sim_current_context()});
}

void *sim_handle_open_lasting(enum sim_object kind, void *object, void (*dispose)(void *)) {
    return add_slot(&lasting, (struct slot){kind, object, dispose, NULL});
}

void sim_handle_close(const void *handle) {
    struct slot *slot = open_slot(handle);
    if (slot)
        close_slot(table_of(handle), slot);
}

void *sim_handle_find(enum sim_object kind, const void *handle) {
    const struct slot *slot = open_slot(handle);
    return slot && slot->kind == kind ? slot->object : NULL;
}

void *sim_handle_get(enum sim_object kind, const void *handle) {
    static const char *const names[SIM_OBJECT_KINDS] = {"stream",  "event",      "pool",
                                                        "library", "kernel",     "function",
                                                        "graph",   "executable", "condition"};
    void *object = sim_handle_find(kind, handle);
    if (!object)
        sim_violate(cudaErrorInvalidResourceHandle, "%p is not a live %s", handle, names[kind]);
    return object;
}

void *sim_handle_of_part(const void *whole, size_t part) {
    return sim_pointer((uintptr_t)whole + part + 1);
}

const void *sim_handle_whole(const void *part) {
    return sim_pointer((uintptr_t)part >> PART_BITS << PART_BITS);
}

size_t sim_handle_part(const void *whole, const void *handle) {
    uintptr_t part = (uintptr_t)handle - (uintptr_t)whole - 1;
    return part >> PART_BITS == 0 ? part : SIZE_MAX;
}

size_t sim_handle_count(enum sim_object kind) {
    return passing.open_counts[kind];
}

void sim_close_handles_of(const void *context) {
    for (size_t i = passing.count; i-- != 0;) {
        struct slot *slot = &passing.slots[i];
        if (slot->object && slot->context == context && slot->kind != SIM_KERNEL)
            close_slot(&passing, slot);
    }
}

void sim_reset_handles(void) {
    for (size_t i = passing.count; i-- != 0;)
        if (passing.slots[i].object)
            close_slot(&passing, &passing.slots[i]);
    passing.first_serial += passing.count;
    passing.count = 0;
}
