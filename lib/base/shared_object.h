/* Loading a shared object from memory. */
#ifndef STF_LIB_BASE_SHARED_OBJECT_H
#define STF_LIB_BASE_SHARED_OBJECT_H

#include "lib/base/buffer.h"

/* Sets *address to that of the symbol. The object then stays until the process ends, and holds no
 * file or descriptor. */
stf_status stfi_shared_object_load(const struct stfi_buffer *object, const char *symbol,
                                   const void **address, struct stfi_error *error);

#endif
