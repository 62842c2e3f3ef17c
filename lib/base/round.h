/* Rounding sizes up, for alignment. */
#ifndef STF_LIB_BASE_ROUND_H
#define STF_LIB_BASE_ROUND_H

#include <stddef.h>

static inline size_t stfi_round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

#endif
