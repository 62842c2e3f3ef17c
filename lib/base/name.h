/* How tasks and data are named in messages. */
#ifndef STF_LIB_BASE_NAME_H
#define STF_LIB_BASE_NAME_H

#include <stf/api.h>

/* Returned by value, so that `stfi_name(...).text` can be a printf argument. */
struct stfi_name {
    char text[288];
};

/* "task 14 'halo' (heat.c:52)". A number of 0, a NULL name and a NULL file are left out. */
__attribute__((cold)) struct stfi_name stfi_name(const char *noun, size_t number, stf_site site);

#endif
