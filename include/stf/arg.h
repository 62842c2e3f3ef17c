/* Data handles, and the arguments that tasks are given. */
#ifndef STF_ARG_H
#define STF_ARG_H

#include <stf/type.h>

STF_BEGIN_C_

/* A handle to one datum of one context; see stf/data.h. Copy it freely. Its fields are private, and
 * all zero is the null handle. It is an error to use a null handle, a destroyed one, or one from
 * another context. */
typedef struct stf_data {
    uint64_t context_;
    uint64_t id_;
} stf_data;

typedef enum stf_arg_kind {
    STF_ARG_IN = 1,     /* the task reads the datum */
    STF_ARG_OUT = 2,    /* it writes every element and reads none; to write some, use INOUT */
    STF_ARG_INOUT = 3,  /* it reads and writes the datum */
    STF_ARG_VALUE = 4,  /* bytes, copied during the call */
    STF_ARG_SCRATCH = 5 /* as.value.size bytes of workspace; as.value.bytes is NULL */
} stf_arg_kind;

/* One argument of a task. Make it with stf_in, stf_value or another of the macros below.
 *
 * - A kernel receives a datum as a pointer to its first element. A host task receives an stf_view.
 * - A token only orders tasks. It is not passed on, so it matches no parameter.
 * - A task may name a datum several times. The access modes are then combined. */
typedef struct stf_arg {
    uint8_t kind; /* an stf_arg_kind */

    /* For a value: its size if it is stored in as.held, or 0 if as.value points to it. */
    uint8_t held;

    /* For a datum: what stf_placed asked for. `place` is the stf_place_kind plus one, or 0 for no
     * request. */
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

/* Describes a kernel's parameters. Bit i of non_pointers is set if parameter i is not a pointer. */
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

/* A value of up to 8 bytes has room for its type, which a fill checks. */
static inline stf_arg stf_typed_value_(const void *bytes, size_t size, stf_type type) {
    stf_arg arg = stf_value_(bytes, size);
    if (size <= sizeof(uint64_t))
        arg.as.held[sizeof arg.as.held - 1] = (unsigned char)type;
    return arg;
}

static inline stf_arg stf_scratch_(size_t size) {
    stf_arg arg = stf_blank_(STF_ARG_SCRATCH);
    arg.as.value.size = size;
    return arg;
}

STF_END_C_

/* The macros that make arguments.
 *
 * stf_in(data), stf_out(data) and stf_inout(data) pass a datum, and declare how the task accesses
 * it; see stf_arg_kind. stf derives the dependencies and the copies from these, and trusts them.
 *
 * stf_value(type, expression) passes the expression, converted to `type`. Recording a task copies
 * the value. Its size matters only if you store the stf_arg for later:
 *
 * - A value of up to 16 bytes is inside the stf_arg, which may be kept.
 * - The stf_arg only points to a larger value. In C, that value lasts until the end of the
 *   enclosing scope. In C++, it lasts as long as the object that stf_value returns.
 *
 * stf_value_bytes(pointer, size) passes a value whose type is not known at the call. The stf_arg
 * points to your bytes.
 *
 * stf_scratch(size) passes uninitialised workspace that only this task uses, aligned to 256 bytes.
 * The task receives it like a datum of `size` bytes, or as NULL if `size` is 0. Its memory is
 * shared as a temporary's is (see stf/data.h).
 *
 * stf_null() stands in for an optional datum. The task receives a NULL pointer. */
#define stf_null() stf_scratch(0)
#define stf_value_bytes(bytes, size) stf_value_bytes_((bytes), (size))

#ifndef __cplusplus

#define stf_in(data) stf_access_(STF_ARG_IN, (data))
#define stf_out(data) stf_access_(STF_ARG_OUT, (data))
#define stf_inout(data) stf_access_(STF_ARG_INOUT, (data))
#define stf_scratch(size) stf_scratch_(size)
#define stf_value(type, ...)                                                                       \
    stf_typed_value_((type[1]){__VA_ARGS__}, sizeof(type), STF_TYPE_OF(type))

/* STF_ARGS_ turns a list that ends in STF_END_ into two arguments: an array and its length. That
 * padding element lets C11 callers pass no arguments at all. It is a struct so that a bare number
 * before it fails to compile. If it were plain braces, the two would merge into one element. */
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
    operator stf_arg() const & { return stf_typed_value_(&copy, sizeof(T), STF_TYPE_OF(T)); }
    operator stf_arg() const && {
        static_assert(sizeof(T) <= sizeof(stf_arg::as.held),
                      "stf_value: keep a value of over 16 bytes in a variable while it is in use");
        return *this;
    }
};

/* The result is valid as long as `given` is. */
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
