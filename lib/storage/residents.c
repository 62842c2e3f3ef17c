#include "lib/storage/residents.h"

#include "lib/data/replicas.h"

static bool holds_memory(const struct stfi_datum *datum) {
    for (unsigned store = 1; datum->replicas && store < STFI_STORES; store++)
        if (datum->replicas->copies[store])
            return true;
    return stfi_storage_owns_copy(datum, STFI_DEVICE) && !datum->unified;
}

/* Either may be STFI_NO_SLOT, for an end of the list. */
static void link_up(struct stfi_storage *storage, uint32_t earlier, uint32_t later) {
    struct stfi_datum *data = storage->table.data;
    *(earlier == STFI_NO_SLOT ? &storage->first_resident : &data[earlier].residents.later) = later;
    *(later == STFI_NO_SLOT ? &storage->last_resident : &data[later].residents.earlier) = earlier;
}

void stfi_residents_update(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (datum->is_resident == holds_memory(datum))
        return;
    datum->is_resident = !datum->is_resident;
    if (datum->is_resident) {
        const uint32_t slot = stfi_table_slot(&storage->table, datum);
        link_up(storage, storage->last_resident, slot);
        link_up(storage, slot, STFI_NO_SLOT);
    } else {
        link_up(storage, datum->residents.earlier, datum->residents.later);
    }
}
