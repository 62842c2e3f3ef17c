#include "lib/storage/tenants.h"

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
    *(earlier == STFI_NO_SLOT ? &storage->first_tenant : &data[earlier].tenants.later) = later;
    *(later == STFI_NO_SLOT ? &storage->last_tenant : &data[later].tenants.earlier) = earlier;
}

void stfi_tenants_update(struct stfi_storage *storage, struct stfi_datum *datum) {
    if (datum->is_tenant == holds_memory(datum))
        return;
    datum->is_tenant = !datum->is_tenant;
    if (datum->is_tenant) {
        const uint32_t slot = stfi_table_slot(&storage->table, datum);
        link_up(storage, storage->last_tenant, slot);
        link_up(storage, slot, STFI_NO_SLOT);
    } else {
        link_up(storage, datum->tenants.earlier, datum->tenants.later);
    }
}
