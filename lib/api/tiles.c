/* Splitting data into tiles. */
#include "lib/api/context.h"
#include "lib/storage/storage.h"

#include <stf/data.h>
#include <stf/tiles.h>

stf_tiles stf_data_split(stf_context *ctx, stf_data data, size_t n0, size_t n1, size_t n2,
                         size_t n3) {
    STFI_TAKE_TURN(ctx);
    stf_tiles tiles = {0};
    if (stfi_admit(ctx) != STF_OK)
        return tiles;
    struct stfi_table *table = &ctx->storage.table;
    const struct stfi_datum *whole = stfi_find_or_report(ctx, data, __func__);
    if (!whole) {
        if (!stf_data_is_null(data)) /* which keeps the cause that it was made with */
            stfi_report_null_handle(ctx);
        return tiles;
    }
    const uint32_t slot = stfi_table_slot(table, whole);
    uint32_t split = 0;
    if (stfi_split(table, slot, (const size_t[]){n0, n1, n2, n3}, &split, &ctx->error) != STF_OK) {
        stfi_error_prefix(&ctx->error, "splitting %s", stfi_datum_name(&table->data[slot]).text);
        stfi_report_null_handle(ctx);
        return tiles;
    }
    tiles.whole = data;
    tiles.id_ = stfi_table_handle(table, &table->data[split]).id_;
    for (unsigned d = 0; d < STF_MAX_RANK; d++)
        tiles.count[d] = stfi_split_count(&table->data[split], d);
    return tiles;
}

stf_data stf_tile(stf_context *ctx, stf_tiles tiles, size_t i, size_t j, size_t k, size_t l) {
    STFI_TAKE_TURN(ctx);
    if (stfi_admit(ctx) != STF_OK)
        return (stf_data){0};
    struct stfi_table *table = &ctx->storage.table;
    const stf_data handle = {tiles.whole.context_, tiles.id_};
    const struct stfi_datum *split = stfi_table_find(table, handle);
    if (!split || split->memory != STFI_MEMORY_SPLIT) {
        stfi_table_explain(table, handle, &ctx->error);
        stfi_error_prefix(&ctx->error, "%s", __func__);
        if (handle.context_ == 0) /* keeps the cause that the split failed with */
            (void)stfi_report(ctx, STF_ERROR_INVALID_HANDLE);
        else
            stfi_report_null_handle(ctx);
        return (stf_data){0};
    }
    const uint32_t whole = split->family.whole;
    uint32_t tile = 0;
    if (stfi_split_tile(table, stfi_table_slot(table, split), (const size_t[]){i, j, k, l}, &tile,
                        &ctx->error) != STF_OK) {
        stfi_error_prefix(&ctx->error, "a tile of %s", stfi_datum_name(&table->data[whole]).text);
        stfi_report_null_handle(ctx);
        return (stf_data){0};
    }
    return stfi_table_handle(table, &table->data[tile]);
}

stf_status stf_data_unsplit(stf_context *ctx, stf_data data) {
    STFI_TAKE_TURN(ctx);
    struct stfi_datum *whole = NULL;
    const stf_status status = stfi_admit_datum(ctx, data, __func__, &whole);
    if (status != STF_OK)
        return status;
    if (whole->memory == STFI_MEMORY_TILE)
        return stfi_report_invalid(ctx, "stf_data_unsplit: the handle is a tile's");
    stfi_unsplit(&ctx->storage, whole);
    return STF_OK;
}
