#include "lib/data/type.h"

#include <string.h>

static const struct {
    size_t size;
    const char *names[3];
} types[] = {
    [STF_UNTYPED] = {0, {"untyped"}},
    [STF_TYPE_BOOL] = {1, {"bool", "_Bool"}},
    [STF_TYPE_INT8] = {1, {"int8_t", "signed char"}},
    [STF_TYPE_UINT8] = {1, {"uint8_t", "unsigned char"}},
    [STF_TYPE_INT16] = {2, {"int16_t", "short"}},
    [STF_TYPE_UINT16] = {2, {"uint16_t", "unsigned short"}},
    [STF_TYPE_INT32] = {4, {"int32_t", "int"}},
    [STF_TYPE_UINT32] = {4, {"uint32_t", "unsigned", "unsigned int"}},
    [STF_TYPE_INT64] = {8, {"int64_t", "long", "long long"}},
    [STF_TYPE_UINT64] = {8, {"uint64_t", "unsigned long", "size_t"}},
    [STF_TYPE_HALF] = {2, {"stf_half"}},
    [STF_TYPE_BFLOAT16] = {2, {"stf_bfloat16"}},
    [STF_TYPE_FLOAT] = {4, {"float"}},
    [STF_TYPE_DOUBLE] = {8, {"double"}},
    [STF_TYPE_DOUBLE_COMPLEX] = {16, {"stf_complex"}},
};

const char *stfi_type_name(stf_type type) {
    return types[type].names[0];
}

size_t stfi_type_size(stf_type type) {
    return types[type].size;
}

stf_type stfi_type_named(const char *text) {
    for (stf_type type = STF_TYPE_BOOL; stfi_type_exists(type); type++)
        for (size_t n = 0; n < 3 && types[type].names[n]; n++)
            if (strcmp(text, types[type].names[n]) == 0)
                return type;
    return STF_UNTYPED;
}

stf_status stfi_check_type(const struct stfi_datum *whole, stf_type type, const char *what,
                           stf_status status, struct stfi_error *error) {
    if (whole->type == STF_UNTYPED || type == STF_UNTYPED || whole->type == type)
        return STF_OK;
    return stfi_fail(error, status, "%s has elements of type %s, but %s has the type %s",
                     stfi_datum_name(whole).text, stfi_type_name(whole->type), what,
                     stfi_type_name(type));
}
