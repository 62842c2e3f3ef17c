/* The source of a host version, for a loop that was made from text. It is both C and C++. */
#ifndef STF_LIB_CODEGEN_HOST_UNIT_H
#define STF_LIB_CODEGEN_HOST_UNIT_H

#include "lib/base/buffer.h"
#include "lib/ir/loop.h"

/* The `const stf_loop *const` that the source exports. Only that loop's functions are of use. */
#define STFI_HOST_VERSION_SYMBOL "stf_host_version_"

/* What must come before a unit: the public headers, and host_prelude.h. It needs the macro
 * STF_CPP_MATH_, as 0 or 1. */
const char *stfi_host_headers(void);

void stfi_write_host_unit(struct stfi_text *text, const struct stfi_description *description);

#endif
