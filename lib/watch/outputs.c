#include "lib/watch/outputs.h"

#include "lib/base/hash.h"
#include "lib/watch/wording.h"

#include <inttypes.h>

enum { BYTES_PER_LINE = 32 };

/* Each element is one little-endian number, so that an integer reads as itself. */
static void write_elements(struct stfi_file *file, const struct stfi_buffer *elements,
                           size_t size) {
    const unsigned char *bytes = elements->bytes;
    const size_t count = elements->size / size;
    const size_t per_line = size < BYTES_PER_LINE ? BYTES_PER_LINE / size : 1;
    for (size_t i = 0; i < count; i++) {
        if (i % per_line == 0)
            stfi_file_print(file, "%10zu:", i);
        stfi_file_write(file, " ", 1);
        for (size_t b = size; b-- > 0;)
            stfi_file_print(file, "%02x", bytes[i * size + b]);
        if ((i + 1) % per_line == 0 || i + 1 == count)
            stfi_file_write(file, "\n", 1);
    }
}

static bool is_listed(const struct stfi_turn *turn, uint32_t arg) {
    const uint32_t datum = stfi_arg_number(turn->task.args[arg]);
    return stfi_turn_uses(turn, arg, STFI_WRITES) && !stfi_run_datum(turn->run, datum)->unlisted &&
           !stfi_run_whole(turn->run, datum)->unlisted;
}

stf_status stfi_outputs_write(struct stfi_file *file, bool dump, struct stfi_backend *backend,
                              const struct stfi_turn *turn, struct stfi_buffer *elements) {
    for (uint32_t arg = 0; arg < turn->task.arg_count; arg++) {
        if (!is_listed(turn, arg))
            continue;
        const struct stfi_contents contents = stfi_turn_contents(turn, arg);
        elements->size = 0;
        const stf_status status = stfi_contents_read(backend, contents, elements);
        if (status != STF_OK)
            return status;
        stfi_file_print(file, "%016" PRIx64 " epoch %" PRIu64 ", ",
                        stfi_hash_bytes(elements->bytes, elements->size), turn->run->number);
        stfi_write_escaped(file, STFI_IN_LINE, stfi_turn_name(turn, arg).text);
        stfi_file_write(file, "\n", 1);
        if (dump)
            write_elements(file, elements, contents.layout->element_size);
    }
    return STF_OK;
}
