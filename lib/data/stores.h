/* Stores: the memories that device tasks work on. They are the context's devices, by position, and
 * two kinds that every device can reach. A set of them is a bit for each. */
#ifndef STF_LIB_DATA_STORES_H
#define STF_LIB_DATA_STORES_H

#include <stf/place.h>

enum { STFI_STORE_PINNED = STF_MAX_DEVICES, STFI_STORE_MANAGED, STFI_STORES };

#define STFI_IN(store) (1U << (store))
#define STFI_IN_DEVICES (STFI_IN(STF_MAX_DEVICES) - 1)

static inline bool stfi_store_is_device(unsigned store) {
    return store < STF_MAX_DEVICES;
}

/* The set must not be empty. */
static inline unsigned stfi_first_store(uint32_t stores) {
    return (unsigned)__builtin_ctz(stores);
}

/* How a context's devices are linked. Each set holds the one before it, and is symmetric. */
struct stfi_links {
    unsigned count;
    uint32_t same[STF_MAX_DEVICES];  /* they are one GPU, and may share wrapped memory too */
    uint32_t reach[STF_MAX_DEVICES]; /* kernels can touch the library's memory there */
    uint32_t peers[STF_MAX_DEVICES]; /* runs of bytes are copied without the host */
};

#endif
