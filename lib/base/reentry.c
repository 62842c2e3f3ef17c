#include "lib/base/reentry.h"

_Thread_local bool stfi_in_callback;
