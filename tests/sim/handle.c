#include "handle.h"

#include "call.h"
#include "heap.h"

/* A handle is its serial number, then PART_BITS that are 0 for the object itself. */
#define PART_BITS 28

static struct slot {
    enum sim_object kind;
    void *object; /* NULL once closed */
    void (*dispose)(void *);
} * slots;
static size_t slot_count, slot_capacity;
static uintptr_t first_serial = 1;
static size_t open_counts[SIM_OBJECT_KINDS];

static struct slot *open_slot(const void *handle) {
    uintptr_t serial = (uintptr_t)handle >> PART_BITS;
    uintptr_t index = serial - first_serial;
    if (serial << PART_BITS != (uintptr_t)handle || index >= slot_count)
        return NULL;
    return slots[index].object ? &slots[index] : NULL;
}

static void close_slot(struct slot *slot) {
    void *object = slot->object;
    slot->object = NULL;
    open_counts[slot->kind]--;
    if (slot->dispose)
        slot->dispose(object);
}

void *sim_handle_open(enum sim_object kind, void *object, void (*dispose)(void *)) {
    if (slot_count == slot_capacity) {
        slot_capacity = 2 * slot_capacity + 64;
        slots = heap_private_resize(slots, slot_capacity * sizeof *slots);
    }
    slots[slot_count] = (struct slot){kind, object, dispose};
    open_counts[kind]++;
    return sim_pointer((first_serial + slot_count++) << PART_BITS);
}

void sim_handle_close(const void *handle) {
    struct slot *slot = open_slot(handle);
    if (slot)
        close_slot(slot);
}

void *sim_handle_find(enum sim_object kind, const void *handle) {
    const struct slot *slot = open_slot(handle);
    return slot && slot->kind == kind ? slot->object : NULL;
}

void *sim_handle_get(enum sim_object kind, const void *handle) {
    static const char *const names[SIM_OBJECT_KINDS] = {
        "stream", "event", "pool", "library", "kernel", "graph", "executable", "condition"};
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
    return open_counts[kind];
}

void sim_reset_handles(void) {
    for (size_t i = slot_count; i-- != 0;)
        if (slots[i].object)
            close_slot(&slots[i]);
    first_serial += slot_count;
    slot_count = 0;
}
