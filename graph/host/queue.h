/* The arguments of host tasks that have been launched and have not run yet.
 *
 * Launches run in order, so a host node needs no patching: it knows only its position among its
 * graph's host nodes, and takes that call from the oldest unfinished launch. A launch whose calls
 * are the same as the one's before it shares its packet, so an unchanged epoch allocates nothing.
 */
#ifndef STF_GRAPH_HOST_QUEUE_H
#define STF_GRAPH_HOST_QUEUE_H

#include "graph/host/poller.h"
#include "lib/exec/host_call.h"

struct stfi_packet;
struct stfi_flight;

struct stfi_host_queue {
    const struct stfi_device *device;
    struct stfi_host_failures *failures;
    unsigned capacity;
    const bool *polls;
    _Atomic(struct stfi_poller *) poller; /* NULL until a call is polled */

    struct stfi_flight *flights; /* a ring of `capacity`, made on first use */
    uint64_t launched;
    _Atomic uint64_t finished; /* CUDA's threads write this */
    atomic_uint running;       /* and this: the calls that are in progress */
    uint64_t retired;          /* finished, and no longer holding its packet */

    struct stfi_packet *latest;
    struct stfi_packet *spare; /* a list */
    struct stfi_buffer scratch;
    struct stfi_buffer slots; /* chunks of what host nodes point to, which outlive any graph */
};

/* A host node, or the kernel that stands in for it. It must not be copied. */
struct stfi_host_node {
    bool is_polled;
    struct cudaHostNodeParams host;
    struct stfi_ring_launch kernel;
};

/* For the call at this position among its graph's. Once it has succeeded, it does for every earlier
 * position. */
stf_status stfi_host_queue_node(struct stfi_host_queue *queue, uint32_t position,
                                struct stfi_host_node *node);

/* The operations of one launch that are host calls. */
struct stfi_host_ops {
    const uint32_t *ops;
    uint32_t count;
};

/* Lists those from `first` up to `end` in `storage`. */
struct stfi_host_ops stfi_host_ops_list(const struct stfi_dag *plan, uint32_t first, uint32_t end,
                                        uint32_t *storage);

/* Opening comes before a launch: it copies the calls, and blocks first if `capacity` launches are
 * unfinished. Closing follows once all of the launch is queued and joined on the context's stream.
 * Both do nothing for a launch with no host calls. */
stf_status stfi_host_queue_open(struct stfi_host_queue *queue, const struct stfi_job *job,
                                struct stfi_host_ops hosts);
void stfi_host_queue_close(struct stfi_host_queue *queue, struct stfi_host_ops hosts);

/* In place of closing, where only part of a launch was queued. Follows a wait for the device. */
void stfi_host_queue_reset(struct stfi_host_queue *queue);

/* Follows each wait for the device. */
void stfi_host_queue_note_idle(struct stfi_host_queue *queue);

/* Waits for the calls that have begun. After a device fault a wait for the stream may not. */
void stfi_host_queue_outlast(struct stfi_host_queue *queue);

/* Both follow a wait. Destroying keeps the first failure in *status. */
void stfi_host_queue_trim(struct stfi_host_queue *queue);
void stfi_host_queue_destroy(struct stfi_host_queue *queue, stf_status *status);

#endif
