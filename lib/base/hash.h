/* Hashes that find candidates. Nothing takes an equal hash to mean equal contents. */
#ifndef STF_LIB_BASE_HASH_H
#define STF_LIB_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A bijection that spreads every input bit over the word. */
static inline uint64_t stfi_hash_word(uint64_t word) {
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 29) * 0xd1342543de82ef95U;
    return word ^ word >> 32;
}

static inline uint64_t stfi_hash_bytes(const void *bytes, size_t size) {
    const unsigned char *next = bytes;
    uint64_t hash = size;
    for (; size >= 8; size -= 8, next += 8) {
        uint64_t word;
        memcpy(&word, next, 8);
        hash = ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15U;
    }
    for (; size > 0; size--)
        hash = hash * 257 + *next++;
    return stfi_hash_word(hash);
}

#endif
