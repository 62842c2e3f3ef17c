/* Data handles, and the arguments that tasks are given. */
#ifndef STF_ARG_H
#define STF_ARG_H

#include <stf/api.h>

STF_BEGIN_C_

/* Names one datum of one context. Copy it freely; its fields are private. All zero is the null
 * handle. Using a null or destroyed handle, or one from another context, is an error. */
typedef struct stf_data {
    uint64_t context_;
    uint64_t id_;
} stf_data;

typedef enum stf_arg_kind {
    STF_ARG_IN = 1,     /* reads the datum */
    STF_ARG_OUT = 2,    /* writes every element and reads none; to write only some, use INOUT */
    STF_ARG_INOUT = 3,  /* both */
    STF_ARG_VALUE = 4,  /* bytes, copied during the call */
    STF_ARG_SCRATCH = 5 /* as.value.size bytes of workspace; as.value.bytes is NULL */
} stf_arg_kind;

/* A datum reaches a kernel as a pointer to its first element, and a host task as a view. A token
 * reaches neither: it takes no argument slot. A task may name a datum several times; the modes
 * merge. */
typedef struct stf_arg {
    uint8_t kind; /* an stf_arg_kind */

    /* For a value: its size if it lies in as.held, or 0 if as.value points to it. */
    uint8_t held;

    /* For a datum: 0, or the stf_place_kind plus one and the device that stf_placed has asked for.
     */
    uint8_t place;
    uint8_t device;

    uint32_t reserved;
    union {
        stf_data data;
        struct {
            const void *bytes;
            size_t size;
        } value;
        unsigned char held[16];
    } as;
} stf_arg;

/* A kernel's parameters. Bit i of non_pointers is set if parameter i is not a pointer. */
typedef struct stf_signature_ {
    uint32_t count;
    const uint32_t *sizes;
    uint64_t non_pointers;
} stf_signature_;

static inline stf_arg stf_access_(stf_arg_kind kind, stf_data data) {
    stf_arg arg = {(uint8_t)kind, 0, 0, 0, 0, {data}};
    return arg;
}

static inline stf_arg stf_blank_(stf_arg_kind kind) {
    stf_data none = {0, 0};
    return stf_access_(kind, none);
}

static inline stf_arg stf_value_bytes_(const void *bytes, size_t size) {
    stf_arg arg = stf_blank_(STF_ARG_VALUE);
    arg.as.value.bytes = bytes;
    arg.as.value.size = size;
    return arg;
}

static inline stf_arg stf_value_(const void *bytes, size_t size) {
    stf_arg arg = stf_blank_(STF_ARG_VALUE);
    if (size > sizeof arg.as.held)
        return stf_value_bytes_(bytes, size);
    arg.held = (uint8_t)size;
    __builtin_memcpy(arg.as.held, bytes, size);
    return arg;
}

static inline stf_arg stf_scratch_(size_t size) {
    stf_arg arg = stf_blank_(STF_ARG_SCRATCH);
    arg.as.value.size = size;
    return arg;
}

STF_END_C_

/* stf_in(data), stf_out(data), stf_inout(data): access to a datum.
 * stf_null(): in place of a datum that a task can do without. It arrives as a NULL pointer.
 * stf_value(type, expression): the expression converted to `type`. The argument holds a value of up
 *     to 16 bytes, and may be kept. It points to a larger one, which lasts in C until the end of
 *     the enclosing block, and in C++ as long as what stf_value returns.
 * stf_value_bytes(pointer, size): a value whose type is not known here. The argument points to it.
 * stf_scratch(size): uninitialised workspace that is the task's alone, aligned to 256 bytes. It
 *     arrives as a datum of `size` bytes does, or as NULL for 0, and is planned as a temporary. */
#define stf_null() stf_scratch(0)
#define stf_value_bytes(bytes, size) stf_value_bytes_((bytes), (size))

#ifndef __cplusplus

#define stf_in(data) stf_access_(STF_ARG_IN, (data))
#define stf_out(data) stf_access_(STF_ARG_OUT, (data))
#define stf_inout(data) stf_access_(STF_ARG_INOUT, (data))
#define stf_scratch(size) stf_scratch_(size)
#define stf_value(type, ...) stf_value_((type[1]){__VA_ARGS__}, sizeof(type))

/* Two arguments, an array and its length, from a list that ends in the padding element STF_END_.
 * The padding lets C11 callers pass no arguments at all. It is a struct, so that a bare number
 * before it does not compile, where braces would make the two one element. */
#define STF_END_ ((stf_arg){0})
#define STF_ARGS_(...)                                                                             \
    (const stf_arg[]){__VA_ARGS__}, sizeof((const stf_arg[]){__VA_ARGS__}) / sizeof(stf_arg) - 1

#else

#include <type_traits>

/* C++ keeps each argument's type, so that stf_kernel can check it against the kernel's. */
namespace stf_detail {

struct access {
    stf_arg arg;
    operator stf_arg() const { return arg; }
};

template <class T> struct value {
    static_assert(std::is_trivially_copyable<T>::value, "stf_value: the type must be plain data");
    T copy;
    operator stf_arg() const & { return stf_value_(&copy, sizeof(T)); }
    operator stf_arg() const && {
        static_assert(sizeof(T) <= sizeof(stf_arg::as.held),
                      "stf_value: keep a value of over 16 bytes in a variable while it is in use");
        return *this;
    }
};

/* The result lasts as long as `given`. */
template <class Arg> inline stf_arg as_arg(const Arg &given) {
    static_assert(std::is_convertible<const Arg &, stf_arg>::value,
                  "stf: wrap each argument in stf_value, stf_in, stf_out or stf_inout");
    return given;
}

} // namespace stf_detail

#define stf_in(data) (stf_detail::access{stf_access_(STF_ARG_IN, (data))})
#define stf_out(data) (stf_detail::access{stf_access_(STF_ARG_OUT, (data))})
#define stf_inout(data) (stf_detail::access{stf_access_(STF_ARG_INOUT, (data))})
#define stf_scratch(size) (stf_detail::access{stf_scratch_(size)})
#define stf_value(type, ...) (stf_detail::value<type>{static_cast<type>(__VA_ARGS__)})

#endif

#endif
