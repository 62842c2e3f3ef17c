/* stf: sequential task flow for CUDA graphs.
 *
 * Declare data, record tasks in program order with what each reads and writes, and call
 * stf_submit. The results are those of running the tasks one at a time in that order. */
#ifndef STF_STF_H
#define STF_STF_H

#include <stf/api.h>
#include <stf/arg.h>
#include <stf/box.h>
#include <stf/cache.h>
#include <stf/context.h>
#include <stf/control.h>
#include <stf/data.h>
#include <stf/host.h>
#include <stf/interop.h>
#include <stf/kernel.h>
#include <stf/launch.h>
#include <stf/loop.h>
#include <stf/memory.h>
#include <stf/optimiser.h>
#include <stf/place.h>
#include <stf/recording.h>
#include <stf/shape.h>
#include <stf/status.h>
#include <stf/stream.h>
#include <stf/tiles.h>
#include <stf/transfer.h>
#include <stf/watch.h>

#endif
