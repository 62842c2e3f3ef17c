#include <stf/api.h>

const char *stf_version(void) {
    return STF_VERSION_TEXT;
}
