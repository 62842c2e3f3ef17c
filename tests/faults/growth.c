/* The engine's buffers and its table of data double when they are full, so few of their uses ever
 * allocate. The linker routes them here, where under GROWTH_FAILURE they forget their spare room.
 * Every use can then fail, and under a sanitizer every use moves them. */
#include "sweep.h"

#include "lib/base/buffer.h"
#include "lib/data/table.h"

/* clang-format off */
DECLARE_DIVERSION(bool, stfi_buffer_reserve, (struct stfi_buffer *buffer, size_t extra));
DECLARE_DIVERSION(bool, stfi_buffer_append,
                  (struct stfi_buffer *buffer, const void *bytes, size_t size));
DECLARE_DIVERSION(struct stfi_datum *, stfi_table_add, (struct stfi_table *table));
/* clang-format on */

/* Room that an earlier call has promised stays. */
bool diverted_stfi_buffer_reserve(struct stfi_buffer *buffer, size_t extra) {
    const size_t capacity = buffer->capacity;
    const bool reserved = real_stfi_buffer_reserve(buffer, extra);
    if (is_armed_with(GROWTH_FAILURE) && buffer->capacity != capacity)
        buffer->capacity = buffer->size + extra + 1;
    return reserved;
}

bool diverted_stfi_buffer_append(struct stfi_buffer *buffer, const void *bytes, size_t size) {
    return diverted_stfi_buffer_reserve(buffer, size) &&
           real_stfi_buffer_append(buffer, bytes, size);
}

struct stfi_datum *diverted_stfi_table_add(struct stfi_table *table) {
    struct stfi_datum *datum = real_stfi_table_add(table);
    if (is_armed_with(GROWTH_FAILURE))
        table->capacity = table->count;
    return datum;
}
