#include "wrapped.h"

#include <string.h>

enum { RELEASED = 0xA5 };

static void transfer(enum memory_kind kind, void *target, const void *source, size_t size) {
    if (kind == MEMORY_DEVICE)
        assert_cuda(cudaMemcpy(target, source, size, cudaMemcpyDefault));
    else
        memcpy(target, source, size);
}

static void check_released(enum memory_kind kind, const struct buffer *buffer) {
    unsigned char found[BUFFER_BYTES];
    if (buffer->size != 0)
        transfer(kind, found, buffer->start, buffer->size);
    for (size_t i = 0; i < buffer->size; i++)
        if (found[i] != RELEASED)
            fail_msg("byte %zu of memory that is no longer wrapped has changed", i);
}

void wrapped_claim(struct wrapped *wrapped, struct buffers *buffers, struct fixture *f,
                   struct dice *dice) {
    if (buffers) {
        struct buffer *buffer = buffers->of[wrapped->kind];
        if (!buffer->start) {
            unsigned char *all = fixture_alloc(f, wrapped->kind, BUFFER_COUNT * BUFFER_BYTES);
            for (size_t i = 0; i < BUFFER_COUNT; i++)
                buffer[i].start = all + i * BUFFER_BYTES;
        }
        /* One of the first two that are free, so that addresses both recur and change. */
        for (unsigned skip = dice_below(dice, 2); buffer->in_use || skip-- != 0;)
            buffer++;
        check_released(wrapped->kind, buffer);
        assert_true(wrapped->size <= BUFFER_BYTES);
        buffer->size = wrapped->size;
        buffer->in_use = true;
        wrapped->buffer = buffer;
    }
    wrapped->memory =
        buffers ? wrapped->buffer->start : fixture_alloc(f, wrapped->kind, wrapped->size);
    transfer(wrapped->kind, wrapped->memory, wrapped->image, wrapped->size);
}

void wrapped_repaint(const struct wrapped *wrapped, uint64_t seed) {
    unsigned char is_element[BUFFER_BYTES];
    unsigned char paint[BUFFER_BYTES];
    if (!wrapped->buffer || !is_on_host(wrapped))
        return;
    memset(is_element, false, wrapped->size);
    elements_mark(&(struct elements){NULL, is_element + wrapped->offset, wrapped->layout}, true);
    random_bytes(paint, wrapped->size, seed);
    for (size_t i = 0; i < wrapped->size; i++)
        if (!is_element[i])
            wrapped->memory[i] = wrapped->image[i] = paint[i];
}

void wrapped_check(const struct wrapped *wrapped, bool elements_too) {
    static const char *const kinds[] = {"pageable", "pinned", "device", "managed"};
    const struct mix_layout *layout = &wrapped->layout;
    const struct elements all = {wrapped->image, NULL, mix_bytes_layout((uint32_t)wrapped->size)};
    unsigned char *found = test_malloc(wrapped->size);
    transfer(wrapped->kind, found, wrapped->memory, wrapped->size);
    if (!elements_too)
        layout_copy(found + wrapped->offset, layout, wrapped->image + wrapped->offset, layout);
    const char *mismatch = elements_mismatch(&all, found, &all.layout);
    test_free(found);
    if (mismatch)
        fail_msg("wrapped %s memory, whose datum starts at byte %zu: %s", kinds[wrapped->kind],
                 wrapped->offset, mismatch);
}

void wrapped_release(const struct wrapped *wrapped) {
    unsigned char image[BUFFER_BYTES];
    if (!wrapped->buffer)
        return;
    memset(image, RELEASED, wrapped->size);
    transfer(wrapped->kind, wrapped->memory, image, wrapped->size);
    wrapped->buffer->in_use = false;
}

void buffers_check(const struct buffers *buffers) {
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
        for (size_t i = 0; i < BUFFER_COUNT; i++)
            check_released(kind, &buffers->of[kind][i]);
}
