/* Reading an stf_arg: what kind it is, and where a value's bytes are. */
#ifndef STF_LIB_RECORD_ARG_KINDS_H
#define STF_LIB_RECORD_ARG_KINDS_H

#include <stf/arg.h>

#include <string.h>

/* An argument's fields before `as`, as one number, to tell the plain kinds by one comparison. */
static inline uint64_t stfi_arg_head(const stf_arg *arg) {
    uint64_t head = 0;
    memcpy(&head, arg, sizeof head); /* CUDA's hosts are little-endian */
    return head;
}

/* Whether it is stf_in, stf_out or stf_inout, with no place. */
static inline bool stfi_is_plain_access(const stf_arg *arg) {
    return stfi_arg_head(arg) - STF_ARG_IN < 3;
}

/* Whether it is one of those, with or without a place. */
static inline bool stfi_is_access(const stf_arg *arg) {
    return arg->kind >= STF_ARG_IN && arg->kind <= STF_ARG_INOUT && arg->held == 0 &&
           (arg->place != 0 || arg->device == 0) && arg->reserved == 0;
}

static inline bool stfi_is_value(const stf_arg *arg) {
    return arg->kind == STF_ARG_VALUE && arg->held <= sizeof arg->as.held &&
           (arg->place | arg->device | arg->reserved) == 0;
}

static inline const void *stfi_value_bytes(const stf_arg *value) {
    return value->held != 0 ? value->as.held : value->as.value.bytes;
}

static inline size_t stfi_value_size(const stf_arg *value) {
    return value->held != 0 ? value->held : value->as.value.size;
}

/* A write that keeps the elements it leaves alone. The plan sees it as reading and writing, but the
 * datum need not have been written. */
static inline stf_arg stfi_partly_out(stf_data data) {
    return (stf_arg){.kind = STF_ARG_OUT, .reserved = 1, .as.data = data};
}

#endif
