/* The arguments of host tasks that have been launched and have not run yet.
 *
 * Launches run in order, so a host node needs no patching: it knows only its position among its
 * graph's host nodes, and takes that call from the oldest unfinished launch. A launch whose calls
 * are the same as the one's before it shares its packet, so an unchanged epoch allocates nothing.
 */
#ifndef STF_GRAPH_HOST_QUEUE_H
#define STF_GRAPH_HOST_QUEUE_H

#include "graph/device.h"
#include "lib/backend/host_call.h"

struct stfi_packet;
struct stfi_flight;

struct stfi_host_queue {
    const struct stfi_device *device;
    struct stfi_host_failures *failures;
    unsigned capacity;

    struct stfi_flight *flights; /* a ring of `capacity`, made on first use */
    uint64_t launched;
    _Atomic uint64_t finished; /* the only field that CUDA's threads write */
    uint64_t retired;          /* finished, and no longer holding its packet */

    struct stfi_packet *latest;
    struct stfi_packet *spare; /* a list */
    struct stfi_buffer scratch;
    struct stfi_buffer tickets; /* chunks of what host nodes point to, which outlive any graph */
};

/* The parameters of the host node at this position among its graph's. */
stf_status stfi_host_queue_node(struct stfi_host_queue *queue, uint32_t position,
                                struct cudaHostNodeParams *params);

/* Launches an executable that has host nodes for these operations of the job. Blocks first if
 * `capacity` such launches are unfinished. */
stf_status stfi_host_queue_launch(struct stfi_host_queue *queue, cudaGraphExec_t executable,
                                  const struct stfi_job *job, const uint32_t *ops,
                                  uint32_t op_count);

/* Both follow a wait. Destroying keeps the first failure in *status. */
void stfi_host_queue_trim(struct stfi_host_queue *queue);
void stfi_host_queue_destroy(struct stfi_host_queue *queue, stf_status *status);

#endif
