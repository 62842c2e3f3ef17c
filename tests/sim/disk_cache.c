/* The simulation's cubins are not real, and its tests count compiles. So a program that links it
 * starts with no disk cache, whatever its environment says. A test that wants one names a folder
 * with stf_disk_cache_configure. */
#include <stdlib.h>

__attribute__((constructor(101))) static void turn_disk_cache_off(void) {
    if (setenv("STF_CACHE_DIR", "off", 1) != 0 || unsetenv("STF_CACHE_BYTES") != 0)
        abort();
}
