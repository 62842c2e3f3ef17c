/* Exporting the pending epoch, and launching its graph. */
#include "moves.h"

static void launch(struct caller *c, cudaGraph_t graph, struct statements statements) {
    cudaGraphExec_t instance = NULL;
    cudaError_t error = cudaGraphInstantiate(&instance, graph, 0);
    for (unsigned left = take_below(c->in, 3); left != 0 && error == cudaSuccess; left--) {
        error = cudaGraphLaunch(instance, c->side_stream);
        expect(statements);
    }
    if (instance)
        (void)cudaGraphExecDestroy(instance);
    (void)cudaGraphDestroy(graph);
    require(error == cudaSuccess || sim_has_faulted(), "cannot launch an exported graph");
}

/* `graph` is NULL if the call has failed, or the device has faulted. */
static void follow_export(struct caller *c, stf_status status, cudaGraph_t graph,
                          stf_export exported) {
    c->must_fail = c->open.regions != 0 || c->open.recording || c->epoch_has_refusal;
    const struct statements statements =
        status == STF_OK ? take_pending(c) : (struct statements){0};
    note_call(c, status, "an export");
    require((status == STF_OK) == (exported.context_ != 0), "an export has the wrong handle");
    if (status != STF_OK)
        return;
    if (graph)
        launch(c, graph, statements);
    release_export(c);
    c->held_export = exported;
    if (!take_one_in(c->in, 4))
        release_export(c);
}

void export_to_graph(struct caller *c) {
    cudaGraph_t graph = NULL;
    stf_export exported;
    const stf_status status = stf_submit_to_graph(c->ctx, &graph, &exported);
    require((status == STF_OK) == (graph != NULL), "an export has the wrong graph");
    follow_export(c, status, graph, exported);
}

void export_to_capture(struct caller *c) {
    cudaGraph_t graph = NULL;
    stf_export exported;
    const bool captures =
        !take_mistake(c->in) &&
        cudaStreamBeginCapture(c->side_stream, cudaStreamCaptureModeRelaxed) == cudaSuccess;
    const stf_status status = stf_submit_to_capture(c->ctx, c->side_stream, &exported);
    if (captures && cudaStreamEndCapture(c->side_stream, &graph) != cudaSuccess)
        graph = NULL;
    require(status != STF_OK || graph || sim_has_faulted(), "an export has no graph");
    if (status != STF_OK && graph)
        (void)cudaGraphDestroy(graph);
    follow_export(c, status, graph, exported);
}

void release_export(struct caller *c) {
    const stf_export exported = c->held_export;
    cudaStream_t stream = outside_stream(c) ? c->gpu_streams[c->ordinals[0]] : c->side_stream;
    if (stream != c->side_stream) /* which the graph was launched on */
        (void)cudaStreamSynchronize(c->side_stream);
    const stf_status status = CALL(c, stf_export_release(c->ctx, exported, stream));
    if (status != STF_OK && status != STF_ERROR_DEVICE_FAULT)
        return;
    c->held_export = (stf_export){0};
    c->must_fail = exported.context_ != 0 && take_mistake(c->in);
    if (c->must_fail)
        CALL(c, stf_export_release(c->ctx, exported, stream));
}
